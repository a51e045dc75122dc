"""Default rates: events over time at risk, and the default probabilities that follow.

    records -> Spells -> Book -> DefaultRate
         reading   estimating   result

Every layout of records is reduced to spells at risk, and nothing after that knows the layout.
"""

from volfit.credit.entry import default_rate, default_rate_job
from volfit.credit.result import DefaultRate
from volfit.options.credit import DefaultRateOptions
