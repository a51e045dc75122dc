"""Tests of VaR and ES forecasts against what happened, and comparisons between forecasters.

Everything takes plain arrays, a value per day, so the forecasts may come from any system. P&L is
positive for a gain; VaR and ES are positive for a loss. Every statistic is defined when there are
no breaches, and when there are only breaches.
"""

from volfit.risk.backtests.coverage import (
    conditional_coverage,
    duration,
    dynamic_quantile,
    independence,
    kupiec,
    traffic_light,
)
from volfit.risk.backtests.scoring import (
    diebold_mariano,
    model_confidence_set,
    qlike,
    quantile_loss,
)
from volfit.risk.backtests.shortfall import acerbi_szekely, du_escanciano, du_escanciano_conditional
from volfit.risk.backtests.table import TITLES, backtest_table
