"""The state that each row of a rating history or a tape gives its name."""

from dataclasses import replace

import numpy as np

from volfit.arrays import Array
from volfit.credit import scale
from volfit.credit.labels import Labels
from volfit.credit.reading.outcomes import Outcome, outcomes_of, unmatched
from volfit.credit.reading.records import Records
from volfit.errors import InputError
from volfit.flags import Flag
from volfit.options.credit import DefaultRateOptions, label_key
from volfit.options.declaring import require_choice

MAX_RATINGS = 200
WITHDRAWN, REPAID = -1, -2  # the states in which a name is out of the book


def states_of(
    records: Records, columns: dict[str, str], options: DefaultRateOptions
) -> tuple[Labels, Array, list[Flag]]:
    """Each row's state, among the ratings in order and then default; and its `Outcome`."""
    of_status, of_rating = _shared_out(records, columns, options)
    outcomes, flags = outcomes_of(records, columns, of_status)
    if "rating" in columns:
        has_status = "defaulted" in columns or "days_past_due" in columns
        states, found = _ratings(records, columns["rating"], outcomes, has_status, of_rating)
        flags += found
    else:
        states = Labels(np.zeros(outcomes.size, np.int16), ["performing", "default"])
    default = len(states.names) - 1
    rated = states.codes != default
    states.codes[rated & (outcomes == Outcome.WITHDRAWN)] = WITHDRAWN
    states.codes[rated & (outcomes == Outcome.REPAID)] = REPAID
    states.codes[outcomes == Outcome.DEFAULT] = default
    return states, outcomes, flags


def allowed_moves(states: list[str], options: DefaultRateOptions) -> Array:
    """Whether each move, from row to column, is counted."""
    allowed = np.full((len(states), len(states)), not options.allowed)
    defaults = (*states[-1].split("/"), *(options.default_labels or scale.DEFAULT_LABELS))
    positions = {label_key(name): len(states) - 1 for name in defaults}
    positions |= {label_key(name): i for i, name in enumerate(states)}

    def held(*names: str) -> list[int]:
        """A book on an agency's scale need not hold every rating. Any other name is a mistake."""
        for name in names:
            if label_key(name) not in positions and not scale.on_agency_scale([name, *states[:-1]]):
                require_choice("A rating in allowed", name, states)
        return [positions[key] for key in map(label_key, names) if key in positions]

    for origin, targets in options.allowed.items():
        allowed[np.ix_(held(origin), held(*targets))] = True
    return allowed


def _shared_out(
    records: Records, columns: dict[str, str], options: DefaultRateOptions
) -> tuple[DefaultRateOptions, DefaultRateOptions]:
    """The options for the status and for the rating: default_labels go where they occur."""
    if not (options.default_labels and "rating" in columns):
        return options, options
    without = replace(options, default_labels=())
    rating = records.labels(columns["rating"]).among(options.default_labels).any()
    if "defaulted" not in columns:
        return options, options if rating or "days_past_due" not in columns else without
    status = records.labels(columns["defaulted"]).among(options.default_labels).any()
    if status and rating and not records.holds_numbers(columns["defaulted"]):
        return options, options
    if not rating and (status or "days_past_due" in columns):
        return options, without
    return without, options


def _ratings(
    records: Records, column: str, outcomes: Array, has_status: bool, options: DefaultRateOptions
) -> tuple[Labels, list[Flag]]:
    labels = records.labels(column)
    if len(labels.names) > MAX_RATINGS:
        raise InputError(f"{column} has {len(labels.names):,} ratings; the limit is {MAX_RATINGS}.")

    def names(which: Array) -> list[str]:
        return [labels.names[i] for i in np.flatnonzero(which)]

    withdrawn = labels.among(options.withdrawn_labels or scale.WITHDRAWN_LABELS)
    defaults = labels.among(options.default_labels or scale.DEFAULT_LABELS)
    if options.default_labels:
        withdrawn &= ~defaults
    defaults &= ~withdrawn
    blank = labels.among([""])
    if has_status and not options.default_labels:
        d = labels.among(["D"])
        marked = outcomes[d[labels.codes]] == Outcome.DEFAULT
        if _d_is_a_grade(marked, names(~(withdrawn | defaults | blank))):
            defaults &= ~d
    ratings = names(~(withdrawn | defaults | blank))
    ratings.sort(key=scale.sort_key(ratings, options.grades))
    if not (has_status or options.default_labels or scale.is_familiar(ratings, names(defaults))):
        raise InputError(
            f"Cannot tell which of the ratings in {column} ({', '.join(labels.names)}) mean "
            "a default: give default_labels, and withdrawn_labels for any withdrawals."
        )
    records.require(~blank[labels.codes] | (outcomes >= Outcome.WITHDRAWN), column)
    positions = {name: i for i, name in enumerate(ratings)}
    codes = np.array([positions.get(name, len(ratings)) for name in labels.names], np.int16)
    codes[withdrawn | blank] = WITHDRAWN
    flags = unmatched(labels, column, options)
    strays = [] if scale.is_lettered(ratings) and has_status else scale.strays(ratings)
    if strays and not (options.default_labels or options.withdrawn_labels):
        message = (
            f"Not an agency's symbols, yet taken as ratings: {', '.join(strays)}. If any is a "
            "default or a withdrawal, list it in default_labels or withdrawn_labels."
        )
        flags.append(Flag("odd_ratings", message))
    default_name = "/".join(sorted(names(defaults))) or "default"
    return Labels(codes[labels.codes], [*ratings, default_name]), flags


def _d_is_a_grade(marked: Array, others: list[str]) -> bool:
    """Whether it is, given which of its rows the status marks as defaults. The status decides."""
    is_agency = scale.on_agency_scale(others) and not scale.is_lettered(others)
    return not (marked.any() if is_agency else marked.all())
