"""A portfolio's risk, split among the user's factors and a specific remainder.

Today's positions are revalued under each past day's returns, and that P&L is regressed on the
factors. The exposures take the whole window. The shares are of the P&L's variance, with the latest
days weighing most, as they do in the VaR.
"""

from typing import Any

import numpy as np
import pandas as pd

from volfit.columns import is_table
from volfit.errors import InputError, SettingError
from volfit.fitting.panel import as_frame
from volfit.fitting.specification.series import as_series
from volfit.portfolios.book import Book
from volfit.portfolios.calendar import Daily, aligned, require_one_frequency
from volfit.portfolios.joint import FEWEST_DATES
from volfit.portfolios.market import Market
from volfit.risk import RiskSpec

SPECIFIC = "specific"
_DECAY = 0.99
_DAYS_A_FACTOR = 10


def by_factor(book: Book, market: Market, given: Any, spec: RiskSpec) -> pd.DataFrame:
    factors = _returns(given, market)
    if not book.held.series:
        raise InputError("There is no risk to split: every amount is zero.")
    scenarios = book.scenarios(RiskSpec(method="historical"))
    assert scenarios.days is not None
    own = Daily(scenarios.days, book.held.total(scenarios), book.joint.dated)
    require_one_frequency({"the portfolio": own, **factors})
    # Summed between the days that all have, so that a holiday's catching up meets its own P&L.
    days = own.days
    for factor in factors.values():
        days = np.intersect1d(days, factor.days)
    if days.size <= (needed := max(FEWEST_DATES, _DAYS_A_FACTOR * len(factors))):
        raise InputError(
            f"The factors share {days.size:,} dates with the portfolio's window, and need over "
            f"{needed:,}. Check their dates, or give fewer factors."
        )
    sums = aligned([own, *factors.values()], days)[0][:, 1:]
    sums -= sums.mean(axis=1, keepdims=True)
    pnl, returns, sizes = sums[0], sums[1:], sums[1:].std(axis=1)
    sizes[sizes == 0] = np.inf  # what never moves explains nothing
    exposures = np.linalg.lstsq(returns.T / sizes, pnl, rcond=1e-8)[0] / sizes
    weighted = pnl * _DECAY ** np.arange(pnl.size)[::-1]
    shares = exposures * (returns @ weighted) / (pnl @ weighted or np.inf)
    risk, _, coming = book.measured(spec)
    shares *= 1 - min(_own_news(book, spec.horizon) / (coming.var() or np.inf), 1)
    shares = np.append(shares, 1 - shares.sum())
    table = {"exposure": np.append(exposures, np.nan), "var": shares * risk.var}
    table |= {"es": shares * risk.es, "share": shares}
    return pd.DataFrame(table, pd.Index([*factors, SPECIFIC], name="factor", tupleize_cols=False))


def _own_news(book: Book, horizon: int) -> float:
    """The variance of the series' own coming events, which no past day shows."""
    variance = 0.0
    for name, delta in zip(book.held.series, book.held.deltas, strict=True):
        factor = book.joint.factors[name]
        if factor.own and factor.past_volatility is not None:
            own = factor.own(horizon)
            variance += (delta * factor.past_volatility[-1]) ** 2 * (own / (1 - own)).sum()
    return variance


def _returns(given: Any, market: Market) -> dict[Any, Daily]:
    if is_table(given) or isinstance(given, pd.Series | dict):
        table = given.to_frame() if isinstance(given, pd.Series) else as_frame(given)
        found = {name: Daily.of(as_series(own).dropna()) for name, own in table.items()}
    else:
        found = {n: market.returns(n) for n in ([given] if isinstance(given, str) else given)}
    if not found or SPECIFIC in found:
        raise SettingError(f"Give at least one factor, and none with the name {SPECIFIC}.")
    if faulty := [name for name, own in found.items() if not np.isfinite(own.values).all()]:
        raise InputError(f"The factor {faulty[0]!r} has a return that is not finite.")
    return found
