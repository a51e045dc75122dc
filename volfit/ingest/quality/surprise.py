"""The one rule for a move that may be an error, for a block of series at once.

A day's surprise is its move over the usual size. For each large one, the odds of an error are how
much likelier the days around it become once that error is mended, times how common the error is.
The evidence against it is in the same likelihood: wild days on either side widen the day's scale,
as do a market that moved too and an event that was due. A move is asked about while

    the chance of an error x the `harm` that it would do to the figures

is over `ASK`. The harm falls with age, and after a month the chance is settled. Within that month
a question that has ended stays so, unless a later quote makes an error likely.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from volfit.arrays import Array
from volfit.ingest.series.quotes import Quotes
from volfit.ingest.series.realised import ROUNDING
from volfit.ingest.series.scale import CAP
from volfit.ingest.series.schedule import own_event_days
from volfit.options.reading import RETURN_KINDS

ASK = 0.006  # which about one sound stock in fifty exceeds on a given day
PLAUSIBLE, LIKELY = 0.03, 0.5  # chances of an error
HALVING = np.log(1.8)  # the least that a 2-for-1 split shows as, with the day's own move
LASTING, UNCONFIRMED, UNTRADED = 0, -1, -2  # in place of the days after which a move is undone

# Real moves are Student's t in usual sizes, with its scale on each of the next days raised by the
# surprise to these powers. These numbers were tuned by `benchmarks.gate --tuning`.
_NU, _PEAK = 3, 0.3676  # and its density at zero
_AFTERSHOCKS = np.array([0.55, *[0.3] * 4])
_WILDEST_WEEK = np.log(3000)  # the most that they say, as a change of unit makes them wild too
_BEFORE, _UNDER_WAY = 3, 0.6  # days, this share of whose mean move is the least that is usual
_MONTH, _HINDSIGHT = 21, 0.65  # days after a move, and their weight in its usual size
_EVENT = 5.5  # a day of the series' own news counts as one on which the market moved so far
_BAD_ROW = 8.0  # surprises of the market, on two days in turn
_NEWEST, _DECAY = 0.03, 0.97  # a day's weight in today's volatility
_UNDONE = 0.5  # the least share of a tick that shows on the way back, beside that day's move
_LEAST, _EXTREME = 2.5, 12.0  # surprises: that is looked at, and that is told of while it is new
_PRECEDENT_DAYS, _UNPRECEDENTED = 1000, 1.5  # times the largest move of so many days before

# How often a series has each error on a day. Errors of any size are spread evenly over its log.
_TICKS = 4.5e-5 * np.array([1, *[0.003] * 4])  # by the days that the quote stays wrong
_BREAK = 1e-7
_SPLITS = {2: 4e-4, 3 / 2: 1e-4, 5 / 4: 3e-7, 4 / 3: 3e-7}
_SPLITS |= dict.fromkeys((5 / 2, *range(3, 11), 12, 15, 20, 25, 30, 40, 50), 2e-5)
_SPLITS |= {1 / ratio: rate / 2 for ratio, rate in _SPLITS.items() if ratio >= 2} | {2 / 3: 3e-7}
_RATIOS, _RATES = np.array(sorted(_SPLITS.items())).T
_BETWEEN_RATIOS = np.sqrt(_RATIOS[:-1] * _RATIOS[1:])
_ONCE_ADJUSTED = 0.5  # the share of splits that is left in returns and in adjusted closes
_VOUCHED = 3e-4  # the same, where the user says that there are none
_IF_VOUCHED = HALVING, np.log(2.7)  # the least split, and the least break

AFTER = len(_AFTERSHOCKS)
_DAYS_AFTER = np.arange(1, AFTER + 1)


@dataclass(frozen=True)
class Window:
    """A series' returns as decimals, of which those from `start` on are to be judged."""

    quotes: Quotes
    days: Array
    returns: Array
    sizes: Array  # the usual ones
    start: int
    is_vouched: bool  # by the rule `adjusted`

    @property
    def splits(self) -> float:
        """As a share of those in plain prices."""
        if self.quotes.kind == "level":
            return 0.0
        is_adjusted = self.quotes.adjusted or self.quotes.kind in RETURN_KINDS
        return _VOUCHED if self.is_vouched else _ONCE_ADJUSTED if is_adjusted else 1.0


@dataclass(frozen=True)
class Move:
    """A large move, with the likeliest error to explain it."""

    at: int  # in its window's returns
    surprise: float
    undone: int  # after so many days
    ratio: float  # of the split that a lasting move looks like, or NaN
    chance: float
    matters: bool
    is_news: bool  # extreme, and of the last days
    is_borne_out: bool  # by the market, an event or the day's range


class _Large(NamedTuple):
    """The large moves of a block, a row each."""

    owner: Array  # its window's place in the block
    at: Array
    age: Array
    size: Array  # the usual one, by the days before
    moves: Array  # [move, day], from its own day for a month
    market: Array  # [move, day], as far as aftershocks go
    reach: Array  # the same
    days: Array  # in its window
    splits: Array
    is_vouched: Array

    def take(self, rows: Any) -> "_Large":
        return _Large(*(column[rows] for column in self))


class _Verdicts(NamedTuple):
    surprise: Array
    odds: Array  # [move, error]: a tick that lasts for each number of days, a split, a break
    is_borne_out: Array
    chance: Array
    matters: Array


def harm(surprise: Array | float, age: Array | int, days: Array | int) -> Array:
    """Of an error whose days' surprises add up to this, in the window and in today's volatility.

    It grows faster than the error, though under fat tails not as fast as its square.
    """
    return np.power(surprise, 1.5) * (1 / days + _NEWEST * np.power(_DECAY, age))


@np.errstate(all="ignore")
def doubtful(windows: Sequence[Window]) -> list[list[Move]]:
    """For each, the moves that matter or may well be errors, and the last days' extreme ones."""
    found: list[list[Move]] = [[] for _ in windows]
    if not windows or not (large := _large_moves(windows)).at.size:
        return found
    surprise, odds, is_borne_out, chance, matters = _judged(large, windows)
    if (rows := matters.nonzero()[0]).size:
        ages = np.minimum(np.arange(_MONTH + 1), large.age[rows, None])
        then = large.take(rows.repeat(_MONTH + 1))._replace(age=ages.ravel())
        asked = _judged(then, windows).matters.reshape(ages.shape)
        matters[rows] = ~(asked[:, :-1] & ~asked[:, 1:]).any(axis=1) | (chance[rows] > LIKELY)
    is_news = (large.age < AFTER) & (surprise > _EXTREME)
    for row in (matters | (chance > PLAUSIBLE) | is_news).nonzero()[0]:
        own, facts = large.take(row), (bool(flag[row]) for flag in (matters, is_news, is_borne_out))
        undone, ratio = _likeliest(own, odds[row], surprise[row])
        found[own.owner].append(
            Move(int(own.at), surprise[row], undone, ratio, chance[row], *facts)
        )
    return found


def _likeliest(one: _Large, odds: Array, surprise: float) -> tuple[int, float]:
    """A move's `undone` and `ratio`."""
    error, move = int(odds.argmax()), one.moves[0]
    if _is_untraded(one.reach):
        return UNTRADED, np.nan
    if error < min(int(one.age), AFTER):
        return error + 1, np.nan
    # Near a split's ratio, that remedy is worth offering even while a tick is far likelier.
    ratio = float(_RATIOS[_nearest_split(move)])
    if abs(move + np.log(ratio)) < 4 * abs(move) / surprise and odds[AFTER] > odds[error] / 1000:
        return LASTING, ratio
    return LASTING if error >= AFTER else UNCONFIRMED, np.nan


def _judged(large: _Large, windows: Sequence[Window]) -> _Verdicts:
    """As each move stood at its `age`. Days that were still to come count as calm."""
    is_seen, before = np.arange(1, _MONTH + 1) <= large.age[:, None], large.size[:, None]
    move, later = large.moves[:, :1], large.moves[:, 1:] * is_seen
    after = np.where(later != 0, np.minimum(np.abs(later), CAP * before), before)[:, 1:]
    size = before * (after.mean(axis=1, keepdims=True) / before) ** _HINDSIGHT
    later, is_seen = later[:, :AFTER], is_seen[:, :AFTER]
    market = np.hstack([large.market[:, :1], np.where(is_seen, large.market[:, 1:], 1)])
    # No real market makes an extreme round trip overnight: the whole row is wrong.
    market[(market[:, :2].min(axis=1) > _BAD_ROW) & (move[:, 0] * later[:, 0] < 0)] = 1
    odds = _odds(move, later, is_seen, size * market, large.splits)

    # A split moves the day's high and low with the close. A bad close may stretch one of them,
    # but the bar of the day that undoes it then shows no way back.
    is_traded = (large.reach >= 0.5) & (large.reach < 2)
    odds[:, :AFTER] *= ~is_traded[:, :1] | (is_seen & ~is_traded[:, 1:])
    odds[:, AFTER:] *= ~is_traded[:, :1] & (abs(move) > large.is_vouched[:, None] * _IF_VOUCHED)
    surprise, is_large = (np.abs(move) / size)[:, 0], np.abs(move[:, 0]) > HALVING
    for row in (odds[:, -1] * harm(surprise, large.age, large.days) > ASK / 10).nonzero()[0]:
        odds[row, -1] *= not _has_precedent(windows[large.owner[row]].returns, large.at[row])

    # However wild its own days, a lone halving of plain prices is a split as likely as not.
    is_shared = surprise < market[:, 0] ** 2
    is_clean = (np.abs(move + np.log(_RATIOS[_nearest_split(move)])) < 2 * size)[:, 0]
    is_halving = is_large & is_clean & (large.splits == 1) & ~is_traded[:, 0]
    is_halving &= ~is_shared | (move[:, 0] > 0)  # markets crash, and never double
    chance = 1 - 1 / (1 + np.maximum(odds.sum(axis=1), is_halving))
    is_shared &= ~is_large  # a split may fall on the day of a crash, so its odds stand
    chance = np.where(_is_untraded(large.reach), 1, chance) * ~is_shared
    # A tick makes two returns wrong, so the way back counts as far as a tick is the likely error.
    back = np.nan_to_num((odds[:, :AFTER] * np.abs(later) / size).sum(axis=1) / odds.sum(axis=1))
    matters = np.minimum(chance, LIKELY) * harm(surprise + back, large.age, large.days) > ASK
    return _Verdicts(surprise, odds, is_shared | is_traded[:, 0], chance, matters)


def _odds(move: Array, later: Array, is_seen: Array, scales: Array, splits: Array) -> Array:
    """Of each error against a real move: the ratio of their likelihoods, times the error's rate."""
    today, calm = scales[:, :1], scales[:, 1:]
    wild, if_calm = calm * np.maximum(np.abs(move) / today, 1) ** _AFTERSHOCKS, _cost(later, calm)
    is_wilder = if_calm - _cost(later, wild)
    # The day after a real move is nearly always wild. The rest of the week is, half of the time.
    lasts = np.logaddexp(0, is_wilder[:, 1:].sum(axis=1, keepdims=True)) - np.log(2)
    gain = _cost(move, today) - np.minimum(is_wilder[:, :1] + lasts, _WILDEST_WEEK)
    of_any_size, split = gain - np.log(2 * np.abs(move)), _nearest_split(move)
    undoing = np.where(is_seen, if_calm - _cost(move + later, np.sqrt(2) * calm), 0)
    undoing[is_seen & (-later / move < _UNDONE)] = -np.inf
    logs = (
        np.log(_TICKS) + of_any_size + undoing,
        np.log(_RATES[split] * splits[:, None])
        + gain
        - _cost(move + np.log(_RATIOS[split]), today),
        np.log(_BREAK) + of_any_size,
    )
    return np.exp(np.minimum(np.hstack(logs), 99))


def _cost(moves: Array, scale: Array) -> Array:
    """Minus the log of a real move's density."""
    return (_NU + 1) / 2 * np.log1p(np.square(moves / scale) / _NU) + np.log(scale / _PEAK)


def _nearest_split(move: Array) -> Array:
    return _BETWEEN_RATIOS.searchsorted(np.exp(-move))


def _is_untraded(reach: Array) -> Array:
    return reach[..., 0] < -0.5


def _large_moves(windows: Sequence[Window]) -> _Large:
    """Those that could come to matter, were they errors."""
    width = max(len(window.returns) - window.start for window in windows) + _BEFORE
    # All end on one day, with zeros around them.
    returns, sizes = np.zeros((len(windows), width + _MONTH)), np.empty((len(windows), width))
    days = np.zeros((len(windows), width + AFTER), np.int64)
    for row, window in enumerate(windows):
        first = max(window.start - _BEFORE, 0)
        own, judged = width - len(window.returns) + np.array([first, window.start])
        returns[row, own:width], days[row, own:width] = window.returns[first:], window.days[first:]
        sizes[row, :judged], sizes[row, judged:] = np.inf, window.sizes[window.start :]
    owner, day = (np.abs(returns[:, :width]) > _LEAST * sizes).nonzero()
    facts = [(len(w.returns), len(w.returns) - w.start, w.splits, w.is_vouched) for w in windows]
    age, lengths = width - 1 - day, np.array([fact[1] for fact in facts])[owner]
    # With any way back, and a size that hindsight may lower.
    move, later = returns[owner, day, None], returns[owner[:, None], day[:, None] + _DAYS_AFTER]
    back = np.where(-later / move < _UNDONE, 0, np.abs(later)).max(axis=1, initial=0)
    largest = 1.5 * (np.abs(move[:, 0]) + back) / sizes[owner, day]
    could = (LIKELY * harm(largest, age, lengths) > ASK) | (np.abs(move[:, 0]) > HALVING)
    owner, day, age = owner[could], day[could], age[could]
    ends, lengths, splits, is_vouched = (np.array(fact)[owner] for fact in zip(*facts, strict=True))

    around = owner[:, None], day[:, None] + np.arange(-_BEFORE, _MONTH + 1)
    before, moves = np.split(returns[around], [_BEFORE], axis=1)
    size = np.maximum(sizes[owner, day], _UNDER_WAY * np.abs(before).mean(axis=1))
    dates = days[owner[:, None], day[:, None] + np.arange(AFTER + 1)]
    market, reach, at = np.ones(dates.shape), np.zeros(dates.shape), ends - 1 - age
    for peers in {window.quotes.market for window in windows if window.quotes.market}:
        rows = np.array([window.quotes.market is peers for window in windows])[owner]
        market[rows] = peers.surprise(dates[rows], moves[rows, : AFTER + 1] > 0)
    for row, window in enumerate(windows):
        if window.quotes.events:
            (rows,) = (owner == row).nonzero()
            rows = rows[own_event_days(window.quotes.events, window.days)[at[rows]]]
            market[rows, 0] = np.hypot(market[rows, 0], _EVENT)
        if window.quotes.kind == "price" and {"high", "low"} <= window.quotes.extras.keys():
            reach[owner == row] = _reach(window, at[owner == row, None] + np.arange(AFTER + 1))
    return _Large(owner, at, age, size, moves, market, reach, lengths, splits, is_vouched)


def _reach(window: Window, places: Array) -> Array:
    """How much of each move the day's range spans; negative if the close lies outside the range."""
    quotes, moves = window.quotes, window.returns.take(places, mode="clip")
    rows = quotes.days.searchsorted(window.days.take(places, mode="clip"))
    rows = np.array([rows, rows - 1])
    low, high = (np.log(quotes.extras[key][rows] / quotes.values[rows]) for key in ("low", "high"))
    holds_close = (low < ROUNDING) & (high > -ROUNDING)
    behind, ahead = np.where(moves > 0, [-low[0], high[0]], [high[0], -low[0]]) / np.abs(moves)
    # Where the bar before is off too, the bars are on another basis than the closes.
    return np.where(holds_close[0], behind, np.minimum(ahead, 0) * holds_close[1])


def _has_precedent(returns: Array, at: int) -> bool:
    """As each step of a policy rate has, after the first."""
    largest = np.abs(returns[max(at - _PRECEDENT_DAYS, 0) : at]).max(initial=0)
    return bool(abs(returns[at]) < _UNPRECEDENTED * largest)
