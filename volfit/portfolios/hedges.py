"""The trades in given series that leave a portfolio the least volatility.

VaR is read from a few scenarios, so the trade that made it lowest would be fitted to their noise.
Each effect is that of the what-if itself, and a trade that would not lower the VaR is not made.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from volfit.errors import InputError, SettingError
from volfit.portfolios.book import Book
from volfit.portfolios.market import Market
from volfit.portfolios.positions import Exposures
from volfit.risk import RiskSpec

MOST_HEDGES = 50
_FIGURES = "var", "es", "volatility"


def best_hedges(
    book: Book, market: Market, series: Collection[Any], spec: RiskSpec
) -> pd.DataFrame:
    names = [series] if isinstance(series, str) else list(dict.fromkeys(series))
    if not 0 < len(names) <= MOST_HEDGES:
        raise SettingError(f"Give from 1 to {MOST_HEDGES} series to hedge with.")
    now = book.measured(spec)

    def hedged(names: list[Any]) -> tuple[list[float], list[float]]:
        units = market.valuer.positions(dict.fromkeys(names, 1.0))
        if still := [unit.name for unit in units if not unit.instrument.series]:
            raise InputError(f"{still[0]!r} does not move, so it can hedge nothing.")
        joint = market.joint({*book.joint.factors, *Exposures(units).series})  # the what-if's
        scenarios = joint.scenarios(spec, spec.path_count)
        pnl = np.vstack([book.held.total(scenarios), Exposures(units).pnl(scenarios)])
        pnl -= pnl.mean(axis=1, keepdims=True)
        sizes = pnl[1:].std(axis=1) + 1e-300
        amounts = (np.linalg.lstsq(pnl[1:].T / sizes, -pnl[0], rcond=1e-6)[0] / sizes).tolist()
        after = market.traded(book, dict(zip(names, amounts, strict=True))).measured(spec)
        if not after.risk.var < now.risk.var:
            amounts, after = [0.0] * len(names), now
        return amounts, [after.risk.var, after.risk.es, float(after.pnl.std())]

    alone = [hedged([name]) for name in names]
    index = pd.Index(names, name="series", tupleize_cols=False)
    table = pd.DataFrame(
        [[*amount, *after] for amount, after in alone], index, ["amount", *_FIGURES]
    )
    table["var_change"] = table["var"] - now.risk.var
    table["amount_together"], together = hedged(names) if len(names) > 1 else alone[0]
    table[[f"{figure}_together" for figure in _FIGURES]] = together
    return table.sort_values("volatility", kind="stable")
