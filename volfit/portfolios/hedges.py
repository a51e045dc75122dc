"""The trades in given series that leave a portfolio the least volatility.

VaR is read from a few scenarios, so the trade that made it lowest would be fitted to their noise.
Each effect is that of the what-if itself.
"""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from volfit.errors import InputError, SettingError
from volfit.portfolios.measures import PortfolioRisk
from volfit.portfolios.positions import Exposures

if TYPE_CHECKING:
    from volfit.portfolios.result import Portfolio

MOST_HEDGES = 50
_FIGURES = "var", "es", "volatility"


def best_hedges(
    portfolio: "Portfolio", series: Collection[Any], risk: Callable[["Portfolio"], PortfolioRisk]
) -> pd.DataFrame:
    names = [series] if isinstance(series, str) else list(dict.fromkeys(series))
    if not 0 < len(names) <= MOST_HEDGES:
        raise SettingError(f"Give from 1 to {MOST_HEDGES} series to hedge with.")
    now = risk(portfolio)

    def hedged(names: list[Any]) -> tuple[list[float], list[float]]:
        units = portfolio._market.valuer.positions(dict.fromkeys(names, 1.0))
        if still := [unit.name for unit in units if not unit.instrument.series]:
            raise InputError(f"{still[0]!r} does not move, so it can hedge nothing.")
        # A trade of next to nothing brings in the scenarios that the what-if will have.
        joined = portfolio.what_if(dict.fromkeys(names, 1e-9))
        spec = joined._spec(now.level, now.horizon, now.es_level, now.method, None, None)
        scenarios = joined._book.joint.scenarios(spec, spec.path_count)
        pnl = np.vstack([portfolio._book.held.total(scenarios), Exposures(units).pnl(scenarios)])
        pnl -= pnl.mean(axis=1, keepdims=True)
        sizes = pnl[1:].std(axis=1)
        amounts = (np.linalg.lstsq(pnl[1:].T / sizes, -pnl[0], rcond=1e-6)[0] / sizes).tolist()
        after = risk(portfolio.what_if(dict(zip(names, amounts, strict=True))))
        return amounts, [getattr(after, figure) for figure in _FIGURES]

    alone = [hedged([name]) for name in names]
    index = pd.Index(names, name="series", tupleize_cols=False)
    table = pd.DataFrame([[*amount, *after] for amount, after in alone], index, ["amount", *_FIGURES])
    table["var_change"] = table["var"] - now.var
    table["amount_together"], together = hedged(names) if len(names) > 1 else alone[0]
    table[[f"{figure}_together" for figure in _FIGURES]] = together
    return table.sort_values("volatility", kind="stable")
