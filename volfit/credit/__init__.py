"""Default rates under a constant hazard: events over time at risk.

Durations, loan records and rating histories are each reduced to spells at risk (`spells`,
`ratings`), which are then totalled by group (`estimation`) into the results (`rates`, `migration`).
"""

from volfit.credit.estimation import default_rate, default_rate_job
from volfit.credit.rates import DefaultRate
from volfit.options.credit import DefaultRateOptions
