"""VaR and ES from plain arrays; positive numbers are losses.

A `RiskSpec` says which figure is wanted and turns outcomes (log returns, or changes in a level)
into losses. The functions here answer it from standardised residuals, a quantile function or
simulated paths. Nothing here knows a model, and importing it loads only numpy. The tests of such
figures are in `volfit.risk.backtests`.
"""

from volfit.risk.empirical import empirical_cdf, empirical_var_es, supports
from volfit.risk.measures import (
    draw_shocks,
    one_day_risk,
    quantile_risk,
    simulated_risk,
    window_risk,
)
from volfit.risk.pareto import ParetoTail, fit_pareto_tail
from volfit.risk.sampling import generator
from volfit.risk.spec import SIDES, Risk, RiskSpec, pnl, side_of
