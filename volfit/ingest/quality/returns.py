"""From quotes to returns, on the series' own calendar.

A short gap is bridged. The return across a longer hole is dropped, unless it is news. The only
quotes removed are those that cannot be used, those that the user excludes, and copies on days
without trading.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from volfit import calendars
from volfit.arrays import Array
from volfit.calendars import FRIDAY, SATURDAY, SUNDAY
from volfit.ingest.quality import remedies
from volfit.ingest.quality.findings import Finding
from volfit.ingest.series.quotes import Quotes, day_numbers
from volfit.ingest.series.rolls import across_rolls
from volfit.ingest.series.scale import usual_sizes
from volfit.options.reading import RETURN_KINDS
from volfit.options.rules import Rules

LONGEST_BRIDGE = 6  # trading days: a week's holiday, and the day that is often joined to it
_LONGEST_HALT = 130  # trading days; across more, a move says nothing of one day's risk
_NEWS = 1.5  # standard deviations of the days that a hole spans
_MOST_LISTED = 30  # dates in a remedy
_DAY_NAMES = {FRIDAY: "Fridays", SATURDAY: "Saturdays", SUNDAY: "Sundays"}

Event = tuple[int, Finding]  # with its day, to tell whether it lies inside a window


@dataclass(frozen=True)
class Hole:
    day: int  # of the quote that ends it
    missed: int  # trading days
    message: str
    is_kept: bool  # the move across it, as one day's return
    is_settled: bool  # by a rule


@dataclass(frozen=True)
class Returns:
    days: Array
    returns: Array
    starts: Array  # the day that each return runs from
    quoted_days: Array
    quoted: Array  # the usable quotes, adjusted
    spacing: int
    events: list[Event]
    holes: list[Hole]

    @cached_property
    def sizes(self) -> Array:
        """The usual size of a move, before each day."""
        return usual_sizes(self.returns)


def returns_of(quotes: Quotes, until: int | None, rules: Rules) -> Returns:
    days, values = quotes.days, quotes.values
    if until is not None:
        end = days.searchsorted(until, "right")
        days, values = days[:end], values[:end]
    events: list[Event] = []
    excluded = day_numbers(rules.exclude)
    days, values = _usable(quotes, days, values, rules, events)
    if quotes.dated and len(days) > 1:
        days, values = _without_fills(quotes, days, values, rules.calendar, events)
    if rules.adjust:
        values = _adjusted(quotes.kind, days, values, rules)
    quoted_days, quoted = days, values
    spacing = calendars.spacing(days[-250:]) if quotes.dated else 1
    returns = quotes.returns_between(values)
    if quotes.kind in RETURN_KINDS:
        starts = np.append(days[:1] - spacing, days[:-1])
    else:
        starts, days = days[:-1], days[1:]

    returns, unknown = across_rolls(quotes, starts, days, returns)
    holes, dropped = _holes(quotes, starts, days, returns, spacing, rules)
    if len(unknown):
        dropped = np.union1d(dropped, unknown)
    if excluded:
        returns, wrong = _excluding(days, returns, excluded, quotes.kind)
        dropped = np.union1d(dropped, wrong)
        if quotes.kind not in RETURN_KINDS and len(days) and starts[0] in excluded:
            dropped = np.union1d(dropped, [0])
    if len(dropped):
        days, returns, starts = (np.delete(array, dropped) for array in (days, returns, starts))
    return Returns(days, returns, starts, quoted_days, quoted, spacing, events, holes)


def _usable(
    quotes: Quotes, days: Array, values: Array, rules: Rules, events: list[Event]
) -> tuple[Array, Array]:
    floor = {"price": 0.0, "simple_return": -1.0}.get(quotes.kind, -1e150)
    conflicts = days[1:] == days[:-1]
    if not len(days) or (
        floor < values.min() and values.max() < 1e150 and not np.count_nonzero(conflicts)
    ):
        return days, values
    unreadable = ~(np.abs(values) < 1e150)
    faults = {
        "unreadable": unreadable,
        "conflict": np.append(conflicts, False) | np.append(False, conflicts),
        "non_positive": (values <= floor) & ~unreadable,
    }
    keep = ~np.any(list(faults.values()), axis=0)
    is_open = ~np.isin(days, day_numbers(rules.exclude))
    for code, faulty in faults.items():
        rows = np.flatnonzero(faulty & is_open)
        if len(dates := np.unique(days[rows])):
            day = dates[-1]  # a window that holds any of them holds the last
            often = len(rows) > 3 + len(days) / 50
            wrong = np.unique(days[~keep & is_open])
            if len(wrong) > _MOST_LISTED:
                cure = remedies.leaving_out(quotes.name)
            else:
                which = "that date" if len(wrong) == 1 else f"all {len(wrong)} faulty dates"
                rule = remedies.dates_line(quotes, rules, "exclude", wrong)
                cure = f"To go without {which}: {rule}."
            fault = _fault(quotes, code, day, values[days == day], often)
            if len(dates) > 1:
                first = quotes.label(dates[0])
                fault += f" It is the last of {len(dates):,} such dates, from {first} on."
            if code == "conflict" and often:
                fault += " If the rows are of several series, set `series_column`."
            message = f"{fault} {cure}"
            events.append((day, Finding.on(quotes, day, code, "failed", message)))
    return days[keep], values[keep]


def _fault(quotes: Quotes, code: str, day: int, values: Array, often: bool) -> str:
    when = quotes.label(day)
    if code == "unreadable":
        return f"The value on {when} cannot be read. {quotes.remark or 'Mend the source.'}"
    if code == "conflict":
        listed = " and ".join(f"{value:.12g}" for value in values[:3])
        return f"{when} has conflicting values, {listed}. Mend the source."
    if quotes.kind == "simple_return":
        return f"The return on {when} is {values[0]:.0%}, which has no logarithm. Check `units`."
    if often:
        cure = "If these are returns or yields, set `kind`; if 0 means no quote, set `missing`."
    else:
        cure = "If it is real, set `kind` to level for this series, and hold it as a quantity."
    return f"The price on {when} is {values[0]:g}: not positive, so it has no log return. {cure}"


def _without_fills(
    quotes: Quotes, days: Array, values: Array, calendar: str | None, events: list[Event]
) -> tuple[Array, Array]:
    """Drop the copies that fill weekends, and an exchange's holidays. Crypto's weekends move."""
    unchanged = np.zeros(len(days), dtype=bool)
    np.equal(values[1:], values[:-1], out=unchanged[1:])
    if quotes.kind in RETURN_KINDS:
        unchanged |= values == 0
    copied = days[unchanged]
    if not len(copied) or (not calendar and not calendars.is_weekend(copied).any()):
        return days, values
    weekday = calendars.weekdays(days)
    counts = np.bincount(weekday[1:], minlength=7)
    copies = np.bincount(weekday[1:][unchanged[1:]], minlength=7)
    midweek = copies[:4].sum() / max(counts[:4].sum(), 1)
    filled = (counts > 0) & (copies >= max(0.9, (1 + midweek) / 2) * counts)
    filled[:FRIDAY] = False
    filled[FRIDAY] &= filled[SATURDAY] and not filled[SUNDAY]
    drop = unchanged & filled[weekday]
    if filled.any():
        names = " and ".join(name for day, name in _DAY_NAMES.items() if filled[day])
        note = Finding("filled", None, "ok", f"{names} are filled forward, and are left out.")
        events.append((days[-1], note))
    if calendar:
        drop[unchanged] |= ~np.isin(days[unchanged], calendars.sessions(calendar, *days[[0, -1]]))
    return days[~drop], values[~drop]


def _adjusted(kind: str, days: Array, values: Array, rules: Rules) -> Array:
    for day, ratio in zip(day_numbers(rules.adjust), rules.adjust.values(), strict=True):
        if kind == "log_return":
            values = np.where(days == day, values + np.log(ratio), values)
        elif kind == "simple_return":
            values = np.where(days == day, (1 + values) * ratio - 1, values)
        elif len(days) and day <= days[-1]:
            values = np.where(days < day, values / ratio, values)
    return values


def _holes(
    quotes: Quotes, starts: Array, days: Array, returns: Array, spacing: int, rules: Rules
) -> tuple[list[Hole], Array]:
    """The holes, and the places of the returns across them that are dropped."""
    longest = LONGEST_BRIDGE + 1 if spacing < 5 else 2.5 * spacing
    places = (days - starts > longest).nonzero()[0]
    if not len(places):
        return [], places
    missed = (days[places] - starts[places]) // max(spacing, 1) - 1
    if quotes.dated and spacing < 5:
        missed = calendars.trading_days_between(starts[places], days[places], days, rules.calendar)
        places, missed = places[missed > LONGEST_BRIDGE], missed[missed > LONGEST_BRIDGE]
    # A return that the source gives is its own day's, whatever came before it.
    given = quotes.kind in RETURN_KINDS
    settled = day_numbers((*rules.accept, *rules.exclude))
    holes, dropped = [], []
    for at, count in zip(places.tolist(), missed.tolist(), strict=True):
        day, move = int(days[at]), quotes.move_in_words(returns[at])
        is_kept = not given and count <= _LONGEST_HALT and _is_news(returns, at, count)
        message = f"There is no quote between {quotes.label(starts[at])} and {quotes.label(day)}"
        if is_kept:
            message += f", and the move of {move} across that hole counts as one day's."
        elif given:
            message += "."
        else:
            message += f", so the return across that hole is dropped ({move})."
            dropped.append(at)
        is_settled = day in settled or count <= (rules.stale_after or 0)
        holes.append(Hole(day, count, message, is_kept, is_settled))
    return holes, np.array(dropped, int)


def _is_news(returns: Array, at: int, missed: int) -> bool:
    """Whether a move is more than the missed days would have added up to, going by earlier ones."""
    before = np.abs(returns[max(at - 250, 0) : at])
    if len(before) < 20:
        return False
    return bool(abs(returns[at]) > _NEWS * 1.25 * before.mean() * np.sqrt(missed + 1))


def _excluding(days: Array, returns: Array, excluded: list[int], kind: str) -> tuple[Array, Array]:
    """The returns, and the places of those to drop.

    A quote that the next one undoes is bridged like a missing day. After a lasting shift, such as
    a split, a bridge would only move the jump to the next day, so the move is dropped instead.
    """
    wrong = np.flatnonzero(np.isin(days, excluded))
    if kind in RETURN_KINDS or not len(wrong):
        return returns, wrong
    returns = returns.copy()
    for run in np.split(wrong, np.flatnonzero(np.diff(wrong) > 1) + 1):
        after = run[-1] + 1
        bridge = returns[run[0] : after + 1].sum()
        if (
            after < len(returns)
            and abs(bridge) <= abs(returns[after]) + np.abs(returns[run]).max() / 2
        ):
            returns[after] = bridge
    return returns, wrong
