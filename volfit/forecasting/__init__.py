"""What a fitted model says of the days to come.

Risk, backtests and portfolios know a model only as a `Forecaster`. `sources` decides which model
that is when the estimate will not do, and `paths` runs an equation forward.
"""

from volfit.forecasting.forecaster import Bounds, Forecaster, Shocks, Simulation
from volfit.forecasting.risk import RiskMeter
from volfit.forecasting.snapshot import Snapshot
from volfit.forecasting.sources import Defect, Source
