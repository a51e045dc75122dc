"""From records as lenders keep them to spells at risk.

`layout` says which kind of table it is. `durations`, `loans`, `histories` (with tapes) and `counts`
each read one kind, and the other modules hold what they share.
"""
