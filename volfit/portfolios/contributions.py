"""A portfolio's VaR and ES, and each position's share of them, from scenarios of P&L.

A contribution is Euler's: the position's expected loss given that the portfolio loses its VaR, or
more than its ES's quantile. Contributions sum to the total.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.risk import Risk, empirical

_FEWEST_NEIGHBOURS = 10  # on each side of the VaR scenario


@dataclass(frozen=True, kw_only=True, eq=False)
class PortfolioRisk(Risk):
    """VaR and ES in money, with each position's part in them. A hedge's is negative."""

    contributions: pd.DataFrame  # a row per position: amount, var, es, and the share filled
    filled: float  # the share of the scenarios' residuals that were filled, weighted by risk

    def __str__(self) -> str:
        return f"{super().__str__()}\n\n{self.contributions.to_string()}"


def contributions(
    risk: Risk, pnl_in: Callable[[Array], Array], total: Array
) -> tuple[Array, Array]:
    """To the VaR and to the ES, from the P&L in chosen scenarios, with a row per part.

    They are linear in each row, so rows for a size of 1 give the contributions of a size of 1.
    """
    if np.isnan(risk.var):
        return (withheld := np.full(len(pnl_in(np.arange(1))), np.nan)), withheld
    order = np.argsort(total, kind="stable")
    var_rank, es_rank = (
        empirical.tail_size(level, total.size) for level in (risk.level, risk.es_level)
    )
    # The single scenario at the VaR would be mostly noise, so its neighbours are used as well.
    reach = max(_FEWEST_NEIGHBOURS, int(var_rank / 2))
    near = order[max(0, int(var_rank) - reach) : int(var_rank) + reach]
    var = _expected_given_total(-pnl_in(near), -total[near], risk.var)
    if risk.method == "gpd":
        tail = order[: max(2 * _FEWEST_NEIGHBOURS, int(es_rank))]
        return var, _expected_given_total(-pnl_in(tail), -total[tail], risk.es)
    return var, empirical.mean_to(-pnl_in(order[: int(es_rank) + 1]), es_rank)


def _expected_given_total(losses: Array, sums: Array, total: float) -> Array:
    """Each row's line on the sums, read at `total`. The slopes sum to 1, so these add up."""
    means = losses.mean(axis=1)
    deviations = sums - sums.mean()
    if np.ptp(sums) <= 1e-12 * np.abs(sums).max():  # equal scenarios, or a perfect hedge
        return means
    slopes = (losses - means[:, None]) @ deviations / (deviations @ deviations)
    return means + slopes * (total - sums.mean())
