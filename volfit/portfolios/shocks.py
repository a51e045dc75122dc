"""One scenario's P&L: a past episode replayed, or shocks to a few series.

Series whose moves are not given take their expected ones, by today's covariance. That is an
exponentially weighted one of the returns. Betas made from each series' own GARCH volatility and
the residuals' correlations fall in a crisis, and miss a quarter of the loss on its worst days.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.display import Shown, Summary
from volfit.errors import InputError, SettingError
from volfit.flags import Flag
from volfit.portfolios.closeness import betas_then
from volfit.portfolios.factors import require_one_frequency, return_days
from volfit.portfolios.past import Exposure, Past, changes
from volfit.portfolios.stress import period_flags

_DECAY, _DAYS = 0.99, 1000  # of the covariance
_SETTLING = 5  # days, whose sums hold four fifths of a day's lag
_FAR = 100  # daily deviations, at which the error in a beta is worth several days' moves
_RIDGE = 1 / 250  # for each further series that a replay leans on, as there may be hundreds

Kind = Callable[[Any], str]


@dataclass(frozen=True, eq=False, repr=False)
class StressLoss(Shown):
    """What one scenario would cost. A positive loss is a loss, and a negative one a gain."""

    loss: float
    contributions: pd.DataFrame  # a row per position: loss
    moves: pd.DataFrame  # a row per series: its move, and whether any of that is implied
    flags: tuple[Flag, ...] = ()
    # Only a replay has the rest.
    start: Any = None
    end: Any = None
    pnl: pd.Series | None = None  # from the start to each day
    filled: float = 0.0

    @property
    def worst_loss(self) -> float:
        """The deepest on the way."""
        return self.loss if self.pnl is None else float(-self.pnl.min())

    def summary(self) -> Summary:
        title = f"{'Loss' if self.loss >= 0 else 'Gain'} of {abs(self.loss):,.0f} "
        if self.pnl is None:
            title += "under the shocks"
        else:
            title += f"from {self.start} to {self.end}; at worst a loss of {self.worst_loss:,.0f}"
        return Summary(title, [self.contributions, self.moves, *map(str, self.flags)])


def replayed(book: Exposure, span: str, kind: Kind) -> StressLoss:
    """The positions are held from the close before the first day to that of the last."""
    past = book.past
    days = past.within(span)
    returns, known = past.returns[:, days], past.known[:, days]
    whole = past.lacking(days) == 0
    if not whole.any():
        raise InputError(f"No series that is held has a history all through {span}: shorten it.")
    if not whole.all():
        given = np.flatnonzero(whole)
        recent = _recent(book, book.series).filled
        betas, _ = _implied(recent, given, np.eye(given.size), _RIDGE * (given.size - 1))
        implied = betas_then(betas[~whole], past.returns[given], days) @ returns[given]
        returns = returns.copy()
        returns[~whole] = np.where(known[~whole], returns[~whole], implied)
    path = returns.cumsum(axis=1)
    return StressLoss(
        *_priced(book, book.series, kind, path[:, -1], ~whole),
        tuple(period_flags(book, days, span, "are only what the others' moves imply")),
        past.day(days.start),
        past.day(days.stop - 1),
        pd.Series(book.totals(path), past.index[days], name="pnl"),
        float(past.shares @ past.lacking(days)),
    )


def shocked(book: Exposure, shocks: Mapping[Any, float | str], kind: Kind) -> StressLoss:
    held = set(book.series)
    names = [*book.series, *sorted((name for name in shocks if name not in held), key=str)]
    is_given = np.array([name in shocks for name in names])
    sizes = [[_return_of(name, shocks[name], kind(name))] for name in names if name in shocks]
    recent, given = _recent(book, names), np.flatnonzero(is_given)
    moves, distance = _implied(recent.filled, given, np.array(sizes))
    # A market that closes at another hour makes part of its move on the day before or after.
    if (apart := recent.out_of_step(given)).any():
        settled, _ = _implied(changes(recent.filled, _SETTLING), given, np.array(sizes))
        moves = settled if apart[given].any() else np.where(apart[:, None], settled, moves)
    flags = []
    if distance > _FAR and not is_given.all():
        message = (
            f"The shocks are over {_FAR} times the usual daily moves, as when a peg breaks or two "
            "close series are pulled apart, so the moves that they imply are mostly noise. Give "
            "the other series shocks of their own, or replay an episode."
        )
        flags.append(Flag("far_shocks", message))
    return StressLoss(*_priced(book, names, kind, moves[:, 0], ~is_given), tuple(flags))


def _return_of(name: Any, shock: float | str, kind: str) -> float:
    if kind == "level":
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


def _recent(book: Exposure, names: Sequence[Any]) -> Past:
    series = [book.returns(name).iloc[-_DAYS:] for name in names]
    require_one_frequency(
        [(s.name, return_days(s.index), isinstance(s.index, pd.DatetimeIndex)) for s in series]
    )
    return Past.of(series, np.ones(len(series)))


def _implied(returns: Array, given: Array, moves: Array, ridge: float = 0.0) -> tuple[Array, float]:
    """Every series' expected moves, `[series, scenario]`, and how far out the given ones are."""
    recent = returns[:, -_DAYS:]
    weights = _DECAY ** np.arange(recent.shape[1])[::-1]
    weights /= weights.sum()
    weighted = (recent - (recent @ weights)[:, None]) * np.sqrt(weights)
    deviations = np.linalg.norm(weighted[given], axis=1, keepdims=True)
    deviations[deviations == 0] = np.inf  # what has not moved implies nothing
    z, scaled = weighted[given] / deviations, moves / deviations
    among = z @ z.T + ridge * np.eye(given.size)
    # Two names for one series make the matrix singular, unless there is a ridge.
    pulls = np.linalg.solve(among, scaled) if ridge else np.linalg.lstsq(among, scaled, 1e-10)[0]
    implied = weighted @ (z.T @ pulls)
    implied[given] = moves
    return implied, float(np.sqrt(abs(np.vdot(scaled, pulls))))


def _priced(
    book: Exposure, names: Sequence[Any], kind: Kind, moves: Array, implied: Array
) -> tuple[float, pd.DataFrame, pd.DataFrame]:
    losses = -book.pnl(moves[: len(book.series), None])[:, 0]
    if not np.isfinite(losses).all():
        raise InputError("These moves are too large to value. Check their units.")
    shown = [
        move if kind(name) == "level" else np.expm1(move)
        for name, move in zip(names, moves, strict=True)
    ]
    table = pd.DataFrame({"move": shown, "implied": implied}, pd.Index(names, name="series"))
    return float(losses.sum()), pd.DataFrame({"loss": losses}, book.positions), table
