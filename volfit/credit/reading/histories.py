"""Spells at risk from rows that each give a name's state: rating actions, or a tape's snapshots.

A state holds from its row until the name's next one, and that time belongs to it. A default, a
repayment or a withdrawal ends the time at risk. A later row may begin it again, but what follows a
name's first default is totalled apart.

After its last row, a name in a dated history of actions stays as it is until `as_of`. A name on a
tape, or on a clock of its own, is watched no further.
"""

from dataclasses import dataclass, replace

import numpy as np

from volfit.arrays import Array
from volfit.credit.labels import Labels
from volfit.credit.reading import arrears, clock, timeline
from volfit.credit.reading.agencies import refuse_mixed
from volfit.credit.reading.layout import Layout
from volfit.credit.reading.outcomes import Outcome, flag_rows, refuse_unsaid
from volfit.credit.reading.records import Records
from volfit.credit.reading.states import REPAID, WITHDRAWN, allowed_moves, states_of
from volfit.credit.reading.timeline import since_first
from volfit.credit.spells import YEAR, Spells
from volfit.errors import InputError
from volfit.flags import Flag
from volfit.options.credit import DefaultRateOptions

_FIRST_SERIAL = 25_569  # 1970-01-01 in a spreadsheet


@dataclass(frozen=True, eq=False)
class _Steps:
    """Rows in order of name and time."""

    rows: Array
    times: Array
    held: Array
    first: Array  # of its name

    @property
    def last(self) -> Array:
        return np.roll(self.first, -1)

    @property
    def changed(self) -> Array:
        return ~self.first & (self.held != np.roll(self.held, 1))


def from_history(records: Records, layout: Layout, options: DefaultRateOptions) -> Spells:
    columns, is_tape = layout.columns, layout.name == "tape"
    states, outcomes, flags = states_of(records, columns, options)
    default = len(states.names) - 1
    times, per_year = _clock(records, layout, options)
    ids = records.ids(layout.ids)
    records.require(ids >= 0, columns["id"])
    if "rating" in columns:
        refuse_mixed(records, layout, ids, times, states.codes)
    period, are_snapshots = _pace(ids, times, states.codes, layout)

    steps = _steps(ids, times, states, outcomes, options, flags)
    if "days_past_due" in columns:
        _check_arrears(records, columns["days_past_due"], ids, times / per_year, options)
        unsaid = outcomes[steps.rows] == Outcome.UNKNOWN
        if unsaid.any():
            unsaid &= (steps.held >= 0) & ~since_first(steps.held == default, steps.first)
            refuse_unsaid(records, columns["days_past_due"], steps.rows[unsaid])
    latest = float(times.max())
    as_of = (
        _as_of(steps, latest, period, are_snapshots, options, flags) if layout.is_dated else None
    )
    steps = _changes(steps, records, options, period)
    held, starts, last = steps.held, steps.times, steps.last
    ends = np.where(last, starts if as_of is None or are_snapshots else as_of, np.roll(starts, -1))
    targets = np.where(last, WITHDRAWN, np.roll(held, -1))
    if is_tape and period and as_of is not None:  # a loan that drops off the tape has been repaid
        gone = np.roll(last & (starts < as_of - period), -1) & (targets == held)
        targets[gone] = REPAID

    since = clock.day_number(options.since, -np.inf)
    at_risk = (held >= 0) & (held != default)
    flags += _unseen_defaults(steps, default, since, is_tape)
    opens = np.maximum(starts, since)
    live = at_risk & (ends > opens)
    if is_tape:
        _refuse_final_outcomes(steps, default, columns)
    later = since_first(held == default, steps.first)
    if not (live & ~later).any():
        raise InputError(_why_no_exposure(layout, steps))
    cures = _cures(steps, default, since)
    ages = _ages(records, layout, steps, opens, flags)[live] / per_year if is_tape else None
    held, targets = held[live].astype(np.intp), targets[live]
    moved = (targets >= 0) & (targets != held)
    allowed = allowed_moves(states.names, options)[held, targets]
    flags += flag_rows("not_allowed", moved & ~allowed, "Moves that are not allowed, not counted")
    moves = np.where(moved & allowed, targets, -1)
    spells = Spells(
        steps.rows[live],
        (ends - opens)[live] / per_year,
        moves == default,
        flags,
        None if as_of is None else clock.date_of(as_of),
        opens=opens[live] if layout.is_dated else None,
        ages=ages,
        repaid=targets == REPAID if is_tape else None,
    )
    if "rating" in columns:
        spells = replace(spells, ratings=Labels(held, states.names), moves=moves)
    return spells.to_first_default(later[live], cures)


def _check_arrears(
    records: Records, column: str, ids: Array, years: Array, options: DefaultRateOptions
) -> None:
    rows = timeline.sample_of(ids, years)
    days = arrears.days_past_due(records, column)[rows]
    arrears.refuse_months(column, ids[rows], years[rows], days, options.default_days)


def _why_no_exposure(layout: Layout, steps: _Steps) -> str:
    read = f"Zero exposure: the records were read as {layout}"
    if steps.first.all():
        return (
            f"{read}, but no {layout.columns['id']} has a second row, so none was at risk for any "
            "length of time. If each row is a whole loan, name its `start` and `end` columns."
        )
    return (
        f"{read}, and no name was at risk in the period before its first default. Check those "
        "columns, `since` and `as_of`."
    )


def _cures(steps: _Steps, default: int, since: float) -> int:
    """How often a name in default came back, with or without a withdrawal in between."""
    seen = np.flatnonzero(steps.held >= 0)
    names, in_default = np.cumsum(steps.first)[seen], steps.held[seen] == default
    back = in_default[:-1] & ~in_default[1:] & (np.diff(names) == 0)
    return int(np.sum(back & (steps.times[seen[1:]] > since)))


def _clock(records: Records, layout: Layout, options: DefaultRateOptions) -> tuple[Array, float]:
    """Each row's time, and how many of its units make a year."""
    column = layout.columns["date"]
    times = clock.times_of(records, column, options)
    records.require(~np.isnan(times), column)
    if layout.is_dated:
        clock.refuse_unit(options)
        return times, YEAR
    per_year = clock.units_a_year(records, column, options)
    if per_year < YEAR and times.min() > _FIRST_SERIAL:
        raise InputError(
            f"{column} starts at {times.min():g}, which is too much for an elapsed time. If these "
            "are a spreadsheet's day numbers, write them as dates, or give a file with no unit."
        )
    return times, per_year


def _pace(ids: Array, times: Array, states: Array, layout: Layout) -> tuple[float, bool]:
    """The time between snapshots, if steady; and whether the rows are snapshots, or changes."""
    rows = timeline.sample_of(ids, times)
    period = timeline.period_of(ids[rows], times[rows], layout.is_dated)
    repeats = np.diff(states[rows])[np.diff(ids[rows]) == 0] == 0
    mostly_repeat = 2 * repeats.sum() > repeats.size
    if layout.name == "tape":
        return period, bool(period or mostly_repeat or "days_past_due" in layout.columns)
    are_snapshots = bool(period and mostly_repeat and layout.is_dated)
    return period if are_snapshots else 0, are_snapshots


def _steps(
    ids: Array,
    times: Array,
    states: Labels,
    outcomes: Array,
    options: DefaultRateOptions,
    flags: list[Flag],
) -> _Steps:
    known = np.flatnonzero(times <= clock.day_number(options.as_of, np.inf))
    if not known.size:
        raise InputError(f"Zero exposure: nothing is recorded by {options.as_of}.")
    rows, worst, differ = timeline.in_order(known, ids, times, states.codes)
    what = "Times a name had several states at once (a default stands, or else the latest row)"
    flags += flag_rows("same_day", differ, what)
    default = len(states.names) - 1
    held = np.where(worst == default, worst, states.codes[rows])
    first = np.append(True, np.diff(ids[rows]) != 0)
    # A loan leaves default only once it is up to date, so that one episode is one default.
    late = (outcomes == Outcome.LATE) | (outcomes == Outcome.UNKNOWN)
    if (undecided := late[rows] & ~first & (held != default)).any():
        decided = np.maximum.accumulate(np.where(undecided, 0, np.arange(rows.size)))
        held[held[decided] == default] = default
    return _Steps(rows, times[rows], held, first)


def _as_of(
    steps: _Steps,
    latest: float,
    period: float,
    are_snapshots: bool,
    options: DefaultRateOptions,
    flags: list[Flag],
) -> float:
    """The last day watched."""
    asked = clock.day_number(options.as_of, latest)
    if are_snapshots:
        flags += clock.stopped(latest, asked, period) if asked > latest else []
        return float(steps.times.max())
    if options.as_of is None:
        message = (
            f"Ratings are taken to hold until the last action, {clock.date_of(latest)}; as_of "
            "sets the date."
        )
        flags.append(Flag("as_of_assumed", message))
    if latest >= asked:
        return asked
    as_of, found = clock.last_watched(steps.times[~steps.first], steps.times[steps.first], asked)
    flags += found
    return as_of


def _changes(steps: _Steps, records: Records, options: DefaultRateOptions, period: float) -> _Steps:
    """Only the rows that begin or end something: most of a tape repeats the month before."""
    changed = steps.changed
    telling = steps.first | steps.last | changed
    for column in options.by:
        codes = records.labels(records.column(column)).codes[steps.rows]
        telling[1:] |= codes[1:] != codes[:-1]
    kept = np.flatnonzero(telling)
    times = steps.times[kept]
    if period:  # a change happened at some time since the snapshot before: on average, half way
        gaps = np.minimum(times - steps.times[kept - 1], 1.15 * period)
        times = times - np.where(changed[kept], gaps / 2, 0)
    return _Steps(steps.rows[kept], times, steps.held[kept], steps.first[kept])


def _unseen_defaults(steps: _Steps, default: int, since: float, is_tape: bool) -> list[Flag]:
    before = np.where(steps.first, WITHDRAWN, np.roll(steps.held, 1))
    unseen = (steps.held == default) & (before < 0) & (steps.times > since)
    who = (
        "Loans already in default when first seen"
        if is_tape
        else "Defaults of names not then rated"
    )
    return flag_rows("unrated_defaults", unseen, f"{who}, not counted")


def _refuse_final_outcomes(steps: _Steps, default: int, columns: dict[str, str]) -> None:
    in_default = steps.held == default
    throughout = in_default & steps.first & ~steps.last
    if throughout.sum() > 1 and not (in_default & steps.changed).any() and "defaulted" in columns:
        raise InputError(
            f"{columns['defaulted']} marks every row of a loan that defaults, so it does not say "
            "when. Give each period's own status or days_past_due, or loan records with a start "
            "and an end."
        )


def _ages(
    records: Records, layout: Layout, steps: _Steps, opens: Array, flags: list[Flag]
) -> Array:
    """On the rows' own clock: since the loan's start, or else since its first row."""
    name = np.cumsum(steps.first) - 1
    rows, seen = steps.rows[steps.first], steps.times[steps.first]
    if not layout.is_dated:
        # Rows numbered 2019, 2020 are on a calendar; those numbered 1, 2 give the age itself.
        return opens - seen[name] if seen.min() > 1800 else np.maximum(opens, 0)
    if "start" not in layout.columns:
        message = (
            "Ages are counted from each loan's first row; start names the column of its start."
        )
        flags.append(Flag("ages_assumed", message))
        return opens - seen[name]
    born = np.fmin(records.days(layout.columns["start"])[rows], seen)
    return opens - born[name]
