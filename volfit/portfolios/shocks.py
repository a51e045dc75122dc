"""One scenario's P&L: a past episode replayed, or shocks to a few series.

Under a shock, the other series take their expected moves by today's covariance. That is an
exponentially weighted one of the returns. Betas made from each series' own GARCH volatility and
the residuals' correlations fall in a crisis, and miss a quarter of the loss on its worst days.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.errors import InputError, SettingError
from volfit.flags import Flag
from volfit.multivariate.directions import over_days
from volfit.options.stress import STRESSED_HORIZON, StressOptions
from volfit.portfolios.book import Book
from volfit.portfolios.calendar import Daily, require_one_frequency
from volfit.portfolios.history import History
from volfit.portfolios.market import Market
from volfit.portfolios.positions import Exposures
from volfit.portfolios.scenarios import Scenarios
from volfit.portfolios.stress import BookHistory, Stress, stressed_risk
from volfit.portfolios.tags import by_series

_DECAY, _DAYS = 0.99, 1000  # of the covariance
_FAR = 100  # daily deviations, at which the error in a beta is worth several days' moves

IsPrice = Callable[[Any], bool]  # of a series, which is otherwise a level


def stress_test(
    book: Book, market: Market, asked: StressOptions, history: Callable[[], BookHistory]
) -> Stress:
    if asked.shocks:
        # A tag moves the same series whichever book is tested.
        shocks = by_series(asked.shocks, (book.whole or book).held, market.valuer.marks)
        returns = {n: market.returns(n) for n in (*book.joint.factors, *sorted(shocks, key=str))}
        return shocked(book.held, returns, replace(asked, shocks=shocks), market.is_price)
    if asked.replay:
        return replayed(history(), asked.replay, market.is_price)
    return stressed_risk(history(), asked)


def replayed(book: BookHistory, span: str, is_price: IsPrice) -> Stress:
    """The positions are held from the close before the first day to that of the last."""
    past, names = book.past, list(book.past.rows)
    days = past.within(span)
    whole: Array = np.asarray(past.known[:, days].all(axis=1))
    if not whole.any():
        raise InputError(f"No series that is held has a history all through {span}: shorten it.")
    actual = past.returns[:, days].cumsum(axis=1)
    implied = past.expected[:, days].cumsum(axis=1) - actual
    prices = np.array([*map(is_price, names)])
    # Past a doubling and the episode's own largest rise, an implied one is no longer compounded.
    highest = np.expm1(actual[whole & prices].max(axis=0, initial=np.log(2)))
    implied[prices] = _capped(implied[prices], np.maximum(implied[prices], highest))
    path = Scenarios.of(names, actual + implied, np.arange(1, actual.shape[1] + 1))
    ends = np.column_stack([actual[:, -1] + implied[:, -1], actual[:, -1]])
    lacking = {name: not whole[past.rows[name]] for name in book.held.series}
    return Stress(
        *_priced(book.held, Scenarios.of(names, ends, path.size), lacking, is_price),
        tuple(book.flags(days, span, "are only what the others' moves imply")),
        past.day(days.start),
        past.day(days.stop - 1),
        pd.Series(book.held.total(path), past.index[days], name="pnl"),
        book.filled(days),
    )


def shocked(
    held: Exposures, returns: Mapping[Any, Daily], asked: StressOptions, is_price: IsPrice
) -> Stress:
    """`returns` are of the shocked series, and of all that the desk holds."""
    names, shocks, flags = list(returns), asked.shocks, []
    is_given, moves = np.array([name in shocks for name in names]), np.zeros((len(names), 2))
    moves[is_given] = [
        [_return_of(name, shocks[name], is_price(name))] for name in names if name in shocks
    ]
    is_implied = ~is_given & (asked.others == "implied")
    if is_implied.any():
        prices = np.array([*map(is_price, names)])
        sizes = moves[is_given, 0]
        betas, distance = _betas(returns, np.flatnonzero(is_given), sizes)
        implied, simple = (
            betas @ sizes,
            betas @ np.expm1(sizes, where=prices[is_given], out=+sizes),
        )
        moves[is_implied, 0] = np.where(prices, _capped(implied, simple), implied)[is_implied]
        if distance > _FAR:
            message = (
                f"The shocks are over {_FAR} times the usual daily moves, as when a peg breaks or "
                "two close series are pulled apart, so the moves that they imply are mostly noise. "
                "Give the other series shocks of their own, set `others: fixed`, or replay an "
                "episode."
            )
            flags.append(Flag("far_shocks", message))
    every = dict(zip(names, is_implied.tolist(), strict=True))
    shown = {name: every[name] for name in (*held.series, *sorted(shocks, key=str))}
    return Stress(*_priced(held, Scenarios.of(names, moves, 0), shown, is_price), tuple(flags))


def _return_of(name: Any, shock: float | str, is_price: bool) -> float:
    if not is_price:
        if isinstance(shock, str):
            raise SettingError(
                f"{name} is a level, so give its shock in its own unit, without %: 0.5 raises a "
                "yield that is quoted in percent by 50 basis points."
            )
        return shock
    size = float(shock[:-1]) / 100 if isinstance(shock, str) else shock
    if size <= -1:
        raise SettingError(
            f"A shock of {size:.0%} leaves {name} no price. A fall of a fifth is -0.2 or -20%."
        )
    return float(np.log1p(size))


def _betas(returns: Mapping[Any, Daily], given: Array, sizes: Array) -> tuple[Array, float]:
    """`[series, given series]`, and how many daily deviations out the given moves are."""
    recent = {name: own.part(slice(-_DAYS, None)) for name, own in returns.items()}
    require_one_frequency(recent)
    past = History.of(recent)
    # A market that closes at another hour makes part of its move on the day before or after.
    residuals = past.filled / past.volatility
    settled = (over_days(residuals, STRESSED_HORIZON)(residuals) * past.volatility)[:, -_DAYS:]
    weights = _DECAY ** np.arange(settled.shape[1])[::-1]
    weights /= weights.sum()
    weighted = (settled - (settled @ weights)[:, None]) * np.sqrt(weights)
    deviations = np.linalg.norm(weighted[given], axis=1)
    deviations[deviations == 0] = np.inf  # what has not moved implies nothing
    z, scaled = weighted[given] / deviations[:, None], sizes / deviations
    precision = np.linalg.pinv(z @ z.T, 1e-10)  # two names for one series make it singular
    return weighted @ z.T @ precision / deviations, float(np.sqrt(abs(scaled @ precision @ scaled)))


def _capped(implied: Array, simple: Array) -> Array:
    """Implied log returns, with no rise beyond these simple returns.

    A beta from ordinary days, carried far out and compounded, gives absurd rises: the VIX would
    gain 5,000% when stocks fell by 40%. Falls need no cap, as they cannot pass 100%.
    """
    return np.minimum(implied, np.log1p(np.maximum(simple, 0)))


def _priced(
    held: Exposures, both: Scenarios, is_implied: Mapping[Any, bool], is_price: IsPrice
) -> tuple[float, float, pd.DataFrame, pd.DataFrame]:
    """From two scenarios: with the implied moves, and without them."""
    with np.errstate(all="ignore"):
        losses = 0.0 - held.pnl(both)
    if not np.isfinite(losses).all():
        raise InputError("These moves are too large to value. Check their units.")
    moves = [np.expm1(both[n][0]) if is_price(n) else both[n][0] for n in is_implied]
    index = pd.Index(list(is_implied), name="series", tupleize_cols=False)
    table = pd.DataFrame({"move": moves, "implied": list(is_implied.values())}, index)
    loss, direct = losses.sum(axis=0).tolist()
    return loss, direct, pd.DataFrame({"loss": losses[:, 0]}, held.index), table
