"""A portfolio's VaR and ES, and each position's share of them, from scenarios of P&L.

A contribution is Euler's: the position's expected loss given that the portfolio loses its VaR, or
more than its ES's quantile. Contributions sum to the total.
"""

from dataclasses import dataclass, replace

import numpy as np

from volfit.arrays import Array
from volfit.risk import empirical
from volfit.risk.measures import one_day_risk, simulated_risk, uses_pareto
from volfit.risk.spec import Risk, RiskSpec

_FEWEST_NEIGHBOURS = 10  # on each side of the VaR scenario


@dataclass(frozen=True)
class PortfolioRisk:
    total: Risk
    var_contributions: Array  # a hedge's is negative
    es_contributions: Array


def portfolio_risk(spec: RiskSpec, pnl: Array) -> PortfolioRisk:
    """From P&L in money, a row per position and a column per scenario of `portfolio_days`."""
    one_day = spec.horizon == 1
    method = "gpd" if one_day and spec.method == "gpd" else "fhs"
    spec = replace(spec, side="long", amount=None, method=method)
    total = pnl.sum(axis=0)
    risk = one_day_risk(spec, total) if one_day else simulated_risk(spec, total)

    order = np.argsort(total, kind="stable")
    var_rank, es_rank = (empirical.tail_size(level, total.size) for level in spec.levels)
    # The single scenario at the VaR would be mostly noise, so its neighbours are used as well.
    reach = max(_FEWEST_NEIGHBOURS, int(var_rank / 2))
    near = order[max(0, int(var_rank) - reach) : int(var_rank) + reach]
    var = _expected_given_total(-pnl[:, near], risk.var)
    if uses_pareto(spec, total.size):
        tail = order[: max(2 * _FEWEST_NEIGHBOURS, int(es_rank))]
        return PortfolioRisk(risk, var, _expected_given_total(-pnl[:, tail], risk.es))
    return PortfolioRisk(risk, var, empirical.mean_to(-pnl[:, order[: int(es_rank) + 1]], es_rank))


def _expected_given_total(losses: Array, total: float) -> Array:
    """Each row's line on the rows' sum, read at `total`. The slopes sum to 1, so these add up."""
    means = losses.mean(axis=1)
    sums = losses.sum(axis=0)
    deviations = sums - sums.mean()
    if np.ptp(sums) <= 1e-12 * np.abs(losses).max():  # equal scenarios, or a perfect hedge
        return means
    slopes = (losses - means[:, None]) @ deviations / (deviations @ deviations)
    return means + slopes * (total - sums.mean())
