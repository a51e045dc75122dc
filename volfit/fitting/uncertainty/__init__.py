"""How far the estimates can be trusted: errors, intervals and the cross-check against arch."""
