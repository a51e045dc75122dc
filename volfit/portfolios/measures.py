"""VaR and ES from scenarios of P&L, by each method, and each position's share of them.

A contribution is Euler's: the position's expected loss given that the portfolio loses its VaR, or
more than its ES's quantile. Contributions sum to the total.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from volfit.arrays import Array
from volfit.display import Summary, bars, first_rows
from volfit.errors import listing
from volfit.flags import Flag
from volfit.portfolios.positions import Exposures, Position
from volfit.portfolios.tags import summed_by
from volfit.risk import Risk, RiskSpec, empirical, one_day_risk, window_risk

if TYPE_CHECKING:
    from matplotlib.axes import Axes
_REACH = 10  # times the VaR's rank: the scenarios that its contributions are read from
_FEWEST = 20  # scenarios, behind any contribution that is estimated


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PortfolioRisk(Risk):
    """VaR and ES in money, with each position's part in them. A hedge's is negative."""

    volatility: float  # the standard deviation of the P&L over the horizon
    contributions: pd.DataFrame  # a row per position: amount, var, es, and the share filled
    filled: float  # the share of the scenarios' residuals that were filled, weighted by risk
    nav: float | None = None
    _positions: Sequence[Position] = field(default=(), repr=False)

    @property
    def var_of_nav(self) -> float | None:
        """The VaR as a share of the net asset value, if there is one."""
        return self.nav and self.var / self.nav

    def by(self, tag: str) -> pd.DataFrame:
        """The contributions, summed by a tag, or by `currency`, `type`, `series` or `book`.

        Each group also has its `net` and `gross` exposure, and its `share` of the VaR.
        """
        table = summed_by(tag, self._positions, self.contributions[["var", "es"]])
        return table.assign(share=table["var"] / (self.var or np.nan))

    def summary(self) -> Summary:
        own = super().summary()
        fund = f"; the VaR is {self.var_of_nav:.2%} of NAV" if self.nav else ""
        title = f"{own.title}; volatility {self.volatility:,.0f}{fund}"
        return Summary(title, [*own.parts, largest_first(self.contributions, "var")])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The largest contributions to the VaR."""
        return bars(self.contributions["var"], ax, super().summary().title, "part of the VaR")


def largest_first(table: pd.DataFrame, column: str) -> pd.DataFrame:
    return first_rows(table.sort_values(column, key=abs, ascending=False, kind="stable"))


def by_delta_alone(held: Exposures, spec: RiskSpec) -> Iterator[Flag]:
    """A bond's convexity is slight, and an option's may be all of its risk."""
    if spec.method == "parametric" and held.has_terms:
        terms = ((p.name, p.unit.terms) for p in held.positions if p.size and p.unit.terms)
        curved = (n for n, t in terms if t.gamma or t.type not in ("", "future", "forward", "bond"))
        if names := listing([*dict.fromkeys(map(str, curved))]):
            yield Flag(
                "delta_only",
                f"The parametric method leaves out the gamma and the time decay of the positions "
                f"on {names}, so it may be far too low. Any other method revalues them in full.",
            )


def risk_of(spec: RiskSpec, pnl: Array) -> Risk:
    """From the P&L in each scenario."""
    if spec.method == "parametric" or (pnl.size and not pnl.any()):
        var, _, es = _normal(spec) * pnl.std()
        return spec.answer(var, es)
    return one_day_risk(spec, pnl)


def backtest_figures(spec: RiskSpec, pnl: Array, realised: Array) -> Array:
    """The same figures as the rows of `window_risk`, for `pnl[book, scenario]`."""
    if spec.method == "parametric":
        volatility = pnl.std(axis=1)
        chance = ndtr(realised / np.maximum(volatility, 1e-300))
        return np.vstack([np.outer(_normal(spec), volatility), chance])
    return window_risk(spec, pnl, realised)


def _normal(spec: RiskSpec) -> Array:
    """The VaR, the VaR at the ES's level, and the ES, in standard deviations."""
    var, es_var = ndtri(spec.levels)
    return np.array(
        [var, es_var, np.exp(-(es_var**2) / 2) / np.sqrt(2 * np.pi) / (1 - spec.levels[1])]
    )


def euler_weights(risk: Risk, pnl: Array) -> Array:
    """Two rows of weights on the scenarios, under which a position's P&L sums to its contributions.

    The one scenario at the VaR would be mostly noise. So a position's share of the VaR is its mean
    share of the losses well to either side, under weights that let a scenario enter gradually.
    """
    size, mean = pnl.size, -pnl.mean()
    excess = -pnl - mean
    if risk.method == "parametric":
        kernels = np.array([excess, excess])
    else:
        var_rank, es_rank = (empirical.tail_size(x, size) for x in (risk.level, risk.es_level))
        reach = min(max(_REACH * var_rank, _FEWEST), max(size / 2, var_rank))
        es_rank = max(es_rank, _FEWEST) if risk.method == "gpd" else es_rank
        ranks, kernels = np.arange(size), np.empty((2, size))
        kernels[:, pnl.argsort()] = np.maximum(1 - ranks / reach, 0), np.clip(es_rank - ranks, 0, 1)
        kernels[0] /= np.fmax(excess, abs(risk.var - mean)) + 1e-100  # a jump counts only once
    # Of a perfect hedge, all that can be split is the mean.
    spans = kernels @ excess
    scales = np.array([risk.var, risk.es]) - mean
    scales = np.divide(scales, spans, out=0 * scales, where=spans > 0)
    return -1 / size - scales[:, None] * (kernels - kernels.mean(axis=1, keepdims=True))
