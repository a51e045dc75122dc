"""Which layout a table has, and which column plays each part.

A column named in the options is taken as named; the others are looked for under their usual
names. Names that are often misleading are left out: `cens` is 1 for an event in some files and for
its absence in others, and a `maturity` is not when the loan ended.
"""

import re
from dataclasses import dataclass

import numpy as np

from volfit.credit.labels import combined
from volfit.credit.reading import clock
from volfit.credit.reading.outcomes import flag_labels, tells_defaults
from volfit.credit.reading.records import Records
from volfit.credit.reading.timeline import period_of, sample_of
from volfit.errors import InputError, SettingError
from volfit.options.credit import UNITS_A_YEAR, DefaultRateOptions

_FLAGS = "defaulted default default_flag is_default has_defaulted in_default"
_TIMES = f"time {' '.join(UNITS_A_YEAR)}"
_LOAN_IDS = (
    "loan_id loan loan_number loan_no account_id account account_number facility_id contract_id"
)
_NAMES = "obligors issuers names firms companies borrowers accounts loans"
_USUAL_NAMES = {
    "duration": f"duration durations time_at_risk {_TIMES} "
    + " ".join(f"duration_{unit}" for unit in UNITS_A_YEAR),
    "defaulted": f"{_FLAGS} event status loan_status account_status delinquency_status outcome",
    "entry": "entry entry_date entry_time entry_age entered date_entered acquired date_acquired "
    "acquired_date acquisition_date purchased purchase_date date_purchased observed_from "
    "observation_start observation_start_date first_observed",
    "start": "start start_date origination_date origination originated orig_date issue_date "
    "open_date opened",
    "end": "end end_date exit exit_date close_date closed closed_date termination_date",
    "default_date": "default_date date_of_default defaulted_on",
    "repaid": "prepaid repaid prepaid_flag prepayment_flag is_prepaid is_repaid",
    "id": "id obligor obligor_id issuer issuer_id customer_id borrower borrower_id name "
    f"entity company firm counterparty {_LOAN_IDS}",
    "date": "date rating_date action_date effective_date snapshot_date snapshot snapshot_month "
    "as_of_date as_of report_date reporting_date report_month reporting_month reporting_period "
    "monthly_reporting_period observation_date period_end month_end cut_off_date month quarter "
    f"period {_TIMES} duration months_on_book mob loan_age year",
    "rating": "rating grade state",
    "days_past_due": "days_past_due dpd days_in_arrears arrears_days days_delinquent days_overdue "
    "days_late past_due_days",
    "year": "year cohort cohort_year",
    "obligors": f"{_NAMES} " + " ".join(f"n_{name}" for name in _NAMES.split()) + " n at_risk",
    "defaults": "defaults n_defaults number_of_defaults",
}


@dataclass(frozen=True)
class Layout:
    name: str
    columns: dict[str, str]  # by part
    ids: tuple[str, ...] = ()  # the columns that together name an obligor
    is_dated: bool = True
    is_wide: bool = False  # counts, with a pair of columns for each grade

    def __str__(self) -> str:
        parts = ", ".join(f"{part} = {column}" for part, column in self.columns.items())
        return f"{_KINDS[self.name].description} ({parts})"


@dataclass(frozen=True)
class _Kind:
    description: str
    needs: tuple[tuple[str, ...], ...]  # one part from each
    extras: tuple[str, ...]  # optional parts
    settings: tuple[str, ...]

    @property
    def parts(self) -> list[str]:
        return [*(part for either in self.needs for part in either), *self.extras]

    def missing(self, found: dict[str, str]) -> list[str]:
        return [" or ".join(either) for either in self.needs if not set(either) & set(found)]


_KINDS = {
    "tape": _Kind(
        "a loan tape",
        (("id",), ("date",), ("defaulted", "days_past_due")),
        ("start", "rating", "repaid"),
        ("withdrawn_labels", "repaid_labels", "current_labels", "allowed"),
    ),
    "loans": _Kind(
        "loan records",
        (("start",), ("end",), ("defaulted", "default_date")),
        ("entry", "id", "repaid"),
        ("withdrawn_labels", "repaid_labels", "current_labels"),
    ),
    "durations": _Kind(
        "durations",
        (("duration",), ("defaulted",)),
        ("entry", "start", "id", "repaid"),
        ("repaid_labels", "current_labels"),
    ),
    "history": _Kind(
        "a rating history",
        (("id",), ("date",), ("rating",)),
        ("defaulted",),
        ("withdrawn_labels", "current_labels", "allowed"),
    ),
    "counts": _Kind("yearly counts", (("year",), ("obligors",), ("defaults",)), ("rating",), ()),
}


def recognise(records: Records, options: DefaultRateOptions) -> Layout:
    if records.index.empty:
        raise InputError("Zero exposure: there are no rows.")
    ids = tuple(map(records.column, options.id))
    given = {part: getattr(options, part) for part in _USUAL_NAMES} | {
        "id": ids[0] if ids else None
    }
    named = {part: records.column(str(name)) for part, name in given.items() if name is not None}
    possible = {name: kind for name, kind in _KINDS.items() if set(named) <= set(kind.parts)}
    if not possible:
        raise SettingError(f"The columns {', '.join(named)} belong to different layouts.")
    found = _found(records, named)
    fitting = [
        _layout(records, name, found, named, ids, options)
        for name, kind in possible.items()
        if not kind.missing(found)
    ]
    if len(fitting) > 1 and fitting[0].name == "tape" and not _is_tape(records, fitting, options):
        del fitting[0]
        if fitting[-1].name == "history" and _repeats(records, fitting[-1]):  # not one row a name
            fitting = [each for each in fitting if each.name != "durations"]
    if not fitting and "counts" in possible and "year" in found and count_pairs(records):
        fitting = [Layout("counts", {"year": found["year"], "rating": "grade"}, is_wide=True)]
    if not fitting:
        wanted = (
            f"for {k.description}, {' and '.join(k.missing(found))}" for k in possible.values()
        )
        raise InputError(
            f"Cannot tell what the columns {', '.join(records.columns)} are. Name the missing ones "
            f"with the options of the same name: {'; '.join(wanted)}."
        )
    layout, kind = fitting[0], _KINDS[fitting[0].name]
    for setting in _KINDS["tape"].settings:
        if getattr(options, setting) and setting not in kind.settings:
            raise SettingError(f"{setting} does not apply to {kind.description}.")
    return layout


def count_pairs(records: Records) -> dict[str, tuple[str, str]]:
    """By grade, the columns of names and of defaults, such as BBobligors and BBdefaults."""

    def by_grade(words: str) -> dict[str, str]:
        word = "|".join(words.split())
        pattern = re.compile(rf"(?i)(?:{word})[ _.|]*(.+)|(.+?)[ _.|]*(?:{word})")
        found = ((pattern.fullmatch(column), column) for column in records.columns)
        return {match[1] or match[2]: column for match, column in found if match}

    names, defaults = by_grade(_NAMES), by_grade("defaults")
    if names and defaults and (lone := sorted(names.keys() ^ defaults.keys())):
        column = (names | defaults)[lone[0]]
        raise InputError(f"{column} has no partner: each grade needs its names and its defaults.")
    return {grade: (names[grade], defaults[grade]) for grade in names if grade in defaults}


def _found(records: Records, named: dict[str, str]) -> dict[str, str]:
    free = ((part, records.find(*names.split())) for part, names in _USUAL_NAMES.items())
    taken = set(named.values())
    return {part: column for part, column in free if column and column not in taken} | named


def _layout(
    records: Records,
    name: str,
    found: dict[str, str],
    named: dict[str, str],
    ids: tuple[str, ...],
    options: DefaultRateOptions,
) -> Layout:
    """With those of the columns found that mean, in this layout, what their names suggest."""
    columns = {part: found[part] for part in _KINDS[name].parts if part in found}
    guessed = columns.keys() - named.keys()
    if "id" in columns:
        loan = None if name == "history" else records.find(*_LOAN_IDS.split())
        ids = ids or (loan or columns["id"],)
        columns["id"] = " + ".join(ids)
    if name == "history" and "defaulted" in guessed and not _has_status(records, columns, options):
        del columns["defaulted"]
    if name == "tape" and "rating" in guessed and not records.find("rating", "grade"):
        del columns["rating"]  # a loan's `state` is where the borrower lives
    if "repaid" in guessed and len(records.labels(columns["repaid"]).names) > 3:
        del columns["repaid"]  # an amount or a date
    if name == "durations" and "start" in guessed and not _holds_dates(records, columns["start"]):
        del columns["start"]
    is_dated = name != "durations" or "start" in columns
    if "date" in columns:
        is_dated = clock.is_dated(records, columns["date"], options)
    return Layout(name, columns, ids if "id" in columns else (), is_dated)


def _holds_dates(records: Records, column: str) -> bool:
    return not records.holds_numbers(column) or bool((records.numbers(column) > 1e7).any())


def _has_status(records: Records, columns: dict[str, str], options: DefaultRateOptions) -> bool:
    """Beside a rating, an `event` or a `status` may well be an upgrade."""
    if options.defaulted or records.find(*_FLAGS.split()):
        return True
    return tells_defaults(records, columns["defaulted"], options)


def _repeats(records: Records, layout: Layout) -> bool:
    return bool(np.bincount(records.ids(layout.ids) + 1)[1:].max(initial=0) > 1)


def _is_tape(records: Records, fitting: list[Layout], options: DefaultRateOptions) -> bool:
    """Whether a table that fits another layout as well has a row for each loan and period."""
    tape, others = fitting[0], {layout.name for layout in fitting[1:]}
    if not _repeats(records, tape):
        return False
    if "days_past_due" in tape.columns:
        return True
    if "history" in others and not _has_status(records, tape.columns, options):
        return False
    ids = records.ids(tape.ids)
    times = clock.times_of(records, tape.columns["date"], options)
    rows = sample_of(ids, times)
    if not period_of(ids[rows], times[rows], tape.is_dated):
        return False
    if "loans" not in others:
        return True
    # A loan's final outcome and its dates, copied to each of its rows, are a loan record.
    statuses = flag_labels(records, tape.columns["defaulted"]).codes
    return combined([ids + 1, statuses]).max() + 1 > np.count_nonzero(np.bincount(ids + 1))
