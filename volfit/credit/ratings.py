"""Spells at risk from a history of rating actions.

A rating holds from its action until the name's next one, and that time belongs to it. A default or
a withdrawal ends the time at risk, and a later rating begins it again. With dates, a name's last
rating holds until `as_of`. With elapsed times each name has its own clock, and is watched only as
far as its last row.
"""

import datetime as dt

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.credit import scale, spells
from volfit.credit.migration import Migration
from volfit.credit.records import Labels, Records
from volfit.errors import InputError, SettingError
from volfit.flags import Flag
from volfit.options.credit import UNITS_A_YEAR, DefaultRateOptions, label_key
from volfit.options.declaring import require_choice

MAX_RATINGS = 200
_LONGEST_ELAPSED = 1e7  # 20240131 is a date
_CENSORED = -1  # the state of a withdrawn rating, and what follows a name's last action


def from_history(
    records: Records, columns: dict[str, str], options: DefaultRateOptions
) -> spells.Spells:
    states, flags = _states(records, columns, options)
    default = len(states.names) - 1
    times, per_year, as_of = _clock(records, columns["date"], options, flags)
    ids = records.values(columns["id"])
    names, distinct = pd.factorize(ids, use_na_sentinel=False)
    records.require(~(pd.isna(distinct) | (distinct == ""))[names], columns["id"])

    known = np.flatnonzero(times <= spells.day_number(as_of, np.inf))
    if not known.size:
        raise InputError(f"Zero exposure: there is no rating action by {as_of}.")
    rows, held = _actions(known, names, times, states.codes, default, flags)
    starts, last = times[rows], np.append(np.diff(names[rows]) != 0, True)
    ends = np.where(last, spells.day_number(as_of, 0) if as_of else starts, np.roll(starts, -1))
    targets = np.where(last, _CENSORED, np.roll(held, -1))
    since = spells.day_number(options.since, -np.inf)
    rated = (held != _CENSORED) & (held != default)
    before = np.where(np.roll(last, 1), _CENSORED, np.roll(held, 1))
    unseen = (held == default) & (before == _CENSORED) & (starts > since)
    flags += spells.counted(
        "unrated_defaults", unseen, "Defaults of names not then rated, not spells.counted"
    )
    cured = rated & (before == default) & (starts > since)
    flags += spells.counted(
        "cured", cured, "Ratings after a default, each starting a new time at risk"
    )

    spans = ends - np.maximum(starts, since)
    live = rated & (spans > 0)
    if not live.any():
        raise InputError("Zero exposure: no name held a rating for any length of time.")
    rows, held, targets, years = rows[live], held[live], targets[live], spans[live] / per_year
    moved = (targets != _CENSORED) & (targets != held)
    allowed = _allowed(states.names, options)[held, targets]
    flags += spells.counted(
        "not_allowed", moved & ~allowed, "Moves that are not allowed, not spells.counted"
    )
    moved &= allowed
    migration = Migration.of(states.names, held, years, held[moved], targets[moved])
    flags += migration.flags
    defaulted = moved & (targets == default)
    return spells.Spells(
        rows, years, defaulted, flags, as_of, Labels(held, states.names), migration
    )


def _states(
    records: Records, columns: dict[str, str], options: DefaultRateOptions
) -> tuple[Labels, list[Flag]]:
    """Each row's state: the ratings in order, then default."""
    column = columns["rating"]
    labels = records.labels(column)
    if len(labels.names) > MAX_RATINGS:
        raise InputError(f"{column} has {len(labels.names):,} ratings; the limit is {MAX_RATINGS}.")
    withdrawn = labels.among(options.withdrawn_labels or scale.WITHDRAWN_LABELS)
    defaults = labels.among(options.default_labels or scale.DEFAULT_LABELS)
    if options.default_labels:
        withdrawn &= ~defaults
    defaults &= ~withdrawn
    blank = labels.among([""])
    ratings = [labels.names[i] for i in np.flatnonzero(~(withdrawn | defaults | blank))]
    ratings.sort(key=scale.sort_key(ratings))
    marked = np.zeros(labels.codes.size, bool)
    if "defaulted" in columns:
        marked, _ = spells.default_flags(records, columns["defaulted"], ())
    elif not (options.default_labels or scale.is_familiar(ratings, bool(defaults.any()))):
        raise InputError(
            f"Cannot tell which of the ratings in {column} ({', '.join(labels.names)}) mean "
            "a default: give default_labels, and withdrawn_labels for any withdrawals."
        )
    records.require(~blank[labels.codes] | marked, column)
    positions = {name: i for i, name in enumerate(ratings)}
    codes = np.array([positions.get(name, len(ratings)) for name in labels.names])
    codes[withdrawn] = _CENSORED
    default_name = "/".join(sorted(labels.names[i] for i in np.flatnonzero(defaults)))
    names = [*ratings, default_name or "default"]
    states = Labels(np.where(marked, len(ratings), codes[labels.codes]), names)
    flags = spells.unmatched(labels, column, options.default_labels)
    if (strays := scale.strays(ratings)) and not (
        options.default_labels or options.withdrawn_labels
    ):
        message = (
            f"Not an agency's symbols, yet taken as ratings: {', '.join(strays)}. If any is a "
            "default or a withdrawal, list it in default_labels or withdrawn_labels."
        )
        flags.append(Flag("odd_ratings", message))
    return states, flags


def is_elapsed(records: Records, column: str, options: DefaultRateOptions) -> bool:
    """Whether a history's times are elapsed ones, as against dates, even dates held as numbers."""
    if not records.holds_numbers(column) or (records.numbers(column) > _LONGEST_ELAPSED).any():
        return False
    return options.unit is not None or "date" not in column.casefold()


def _clock(
    records: Records, column: str, options: DefaultRateOptions, flags: list[Flag]
) -> tuple[Array, float, dt.date | None]:
    """Each row's time, how many of its units make a year, and for dates the last one watched."""
    elapsed = is_elapsed(records, column, options)
    times = records.numbers(column) if elapsed else records.days(column)
    records.require(~np.isnan(times), column)
    if elapsed:
        if options.since or options.as_of:
            raise SettingError(f"since and as_of need dates, but {column} holds elapsed times.")
        return times, spells.units_a_year(column, options), None
    spells.refuse_unit(options)
    as_of = options.as_of or spells.date_of(times.max())
    if options.as_of is None:
        message = f"Ratings are taken to hold until the last action, {as_of}; as_of sets the date."
        flags.append(Flag("as_of_assumed", message))
    flags += spells.staleness(times, spells.day_number(as_of, 0))
    return times, UNITS_A_YEAR["days"], as_of


def _actions(
    rows: Array, names: Array, times: Array, states: Array, default: int, flags: list[Flag]
) -> tuple[Array, Array]:
    """The rows in order of name and time, one for each moment, with their states.

    Of a name's actions at one moment a default stands, or else the latest: the last row, or the
    first where the file runs from newest to oldest.
    """
    moments, distinct = pd.factorize(times[rows], sort=True)
    keys = names[rows] * distinct.size + moments  # one key sorts several times faster than two
    order = keys.argsort()
    rows, keys = rows[order], keys[order]
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    kept = np.maximum.reduceat(rows, firsts)
    steps = np.diff(kept)[np.diff(keys[firsts] // distinct.size) == 0]
    if np.count_nonzero(steps < 0) > 0.9 * steps.size:
        kept = np.minimum.reduceat(rows, firsts)
    ordered = states[rows]
    worst = np.maximum.reduceat(ordered, firsts)
    what = "Times a name had several ratings at once (a default stands, or else the latest row)"
    flags += spells.counted("same_day", worst != np.minimum.reduceat(ordered, firsts), what)
    return kept, np.where(worst == default, default, states[kept])


def _allowed(states: list[str], options: DefaultRateOptions) -> Array:
    """Whether each move, from row to column, is spells.counted."""
    allowed = np.full((len(states), len(states)), not options.allowed)
    defaults = (*states[-1].split("/"), *(options.default_labels or scale.DEFAULT_LABELS))
    positions = {label_key(name): len(states) - 1 for name in defaults}
    positions |= {label_key(name): i for i, name in enumerate(states)}

    def held(*names: str) -> list[int]:
        """A book on an agency's scale need not hold every rating. Any other name is a mistake."""
        for name in names:
            if label_key(name) not in positions and not all(
                map(scale.is_agency_rating, [name, *states[:-1]])
            ):
                require_choice("A rating in allowed", name, states)
        return [positions[key] for key in map(label_key, names) if key in positions]

    for origin, targets in options.allowed.items():
        allowed[np.ix_(held(origin), held(*targets))] = True
    return allowed
