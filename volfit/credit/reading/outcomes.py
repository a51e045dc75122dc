"""What a flag or a status says became of a loan."""

import re
from enum import IntEnum

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.columns import refuse_rows
from volfit.credit.labels import Labels
from volfit.credit.reading.records import Records, spelling
from volfit.errors import InputError
from volfit.flags import Flag
from volfit.options.credit import DefaultRateOptions


class Outcome(IntEnum):
    UNKNOWN = 0
    NO_DEFAULT = 1  # which leaves it unsaid whether the loan is still there
    CURRENT = 2
    LATE = 3
    WITHDRAWN = 4  # no longer watched, though it may yet default
    REPAID = 5
    DEFAULT = 6


_YES, _NO = "1 true t yes y", "0 false f no n"
_BINARY = f"{_YES} {_NO}".split()
_WORDS = {
    Outcome.DEFAULT: f"{_YES} d default defaulted indefault chargedoff chargeoff writtenoff "
    "writeoff nonperforming npl foreclosure foreclosed bankrupt bankruptcy",
    Outcome.NO_DEFAULT: _NO,
    Outcome.CURRENT: "censored alive active open current performing uptodate cured",
    Outcome.LATE: "late delinquent arrears inarrears pastdue overdue grace ingraceperiod",
    Outcome.WITHDRAWN: "withdrawn sold transferred",
    Outcome.REPAID: "closed paid repaid prepaid prepay prepayment fullypaid paidoff payoff "
    "paidinfull matured redeemed settled refinanced",
}
_MEANINGS = {word: outcome for outcome, words in _WORDS.items() for word in words.split()}
_SAYS_THE_REVERSE = re.compile(
    r"censor|surviv|alive|(?<!non)performing|(non?|not)default|^(is)?(active|good|repaid|prepaid)$"
)


def flag_rows(code: str, rows: Array, what: str) -> list[Flag]:
    """A flag that says how many rows something is true of, if of any."""
    return [Flag(code, f"{what}: {rows.sum():,}.")] if rows.any() else []


def outcomes_of(
    records: Records,
    columns: dict[str, str],
    options: DefaultRateOptions,
    still_open: Array | bool = False,
) -> tuple[Array, list[Flag]]:
    """Each row's `Outcome`, from whichever of a status, days past due and a repaid flag it has."""
    outcomes = np.full(len(records.index), Outcome.NO_DEFAULT, np.int8)
    flags: list[Flag] = []
    if "defaulted" in columns:
        still_open = still_open | ("days_past_due" in columns)
        outcomes, flags = _statuses(records, columns["defaulted"], options, still_open)
    if "days_past_due" in columns:
        days = _days_past_due(records, columns["days_past_due"])
        outcomes[(days > 0) & (outcomes < Outcome.LATE)] = Outcome.LATE
        outcomes[days >= options.default_days] = Outcome.DEFAULT
        # Without a figure, a loan in default is not known to have cured.
        outcomes[np.isnan(days) & (outcomes == Outcome.NO_DEFAULT)] = Outcome.LATE
    if "repaid" in columns:
        labels = flag_labels(records, columns["repaid"])
        _refuse_unknown(records, columns["repaid"], labels, labels.among(["", *_BINARY]), "1 or 0.")
        repaid = labels.among(_YES.split())[labels.codes]
        outcomes[outcomes == Outcome.NO_DEFAULT] = Outcome.CURRENT
        outcomes[repaid & (outcomes != Outcome.DEFAULT)] = Outcome.REPAID
    return outcomes, flags


def tells_defaults(records: Records, column: str, options: DefaultRateOptions) -> bool:
    """Whether a status is a loan's, as against an agency's upgrade or outlook."""
    labels = records.labels(column)
    meanings = {_meaning(name, options) for name in labels.names if name}
    if options.default_labels:
        return bool(labels.among(options.default_labels).any())
    return Outcome.UNKNOWN not in meanings and bool(meanings - {Outcome.WITHDRAWN})


def unmatched(labels: Labels, column: str, options: DefaultRateOptions) -> list[Flag]:
    """A label that never occurs is a slip if none does, or if a word for default goes unlisted."""
    listed = labels.among(options.default_labels)
    if listed.sum() >= len(options.default_labels):
        return []
    unlisted = [
        name
        for name, is_listed in zip(labels.names, listed, strict=True)
        if not is_listed and len(name) > 1 and _meaning(name, options) == Outcome.DEFAULT
    ]
    if listed.any() and not unlisted:
        return []
    message = (
        f"{'Not all' if listed.any() else 'None'} of default_labels "
        f"({', '.join(options.default_labels)}) {'occur' if listed.any() else 'occurs'} in "
        f"{column}, which holds {', '.join(labels.names[:20])}. Defaults may be going uncounted: "
        "correct the labels."
    )
    return [Flag("unmatched_labels", message)]


def refuse_instant_defaults(index: pd.Index, instant: Array) -> None:
    problem = "a default has zero exposure: it needs some time at risk before it."
    refuse_rows(instant, index, lambda _: problem)


def _statuses(
    records: Records, column: str, options: DefaultRateOptions, still_open: Array | bool
) -> tuple[Array, list[Flag]]:
    """A blank means no default in a column of marks, or for a loan that is still open."""
    labels = records.labels(column) if options.default_labels else flag_labels(records, column)
    blank = labels.among([""])
    meanings = np.array([_meaning(name, options) for name in labels.names], np.int8)
    if options.default_labels:
        meanings[np.isin(meanings, (Outcome.UNKNOWN, Outcome.DEFAULT))] = Outcome.NO_DEFAULT
        meanings[labels.among(options.default_labels)] = Outcome.DEFAULT
    elif _SAYS_THE_REVERSE.search(spelling(column)) and labels.among(["", *_BINARY]).all():
        no = [labels.names[i] for i in np.flatnonzero(labels.among(_NO.split()))]
        raise InputError(
            f"By its name, {column} marks those that did not default, so taken as defaulted it "
            f"would count the reverse. Say which value is a default: default_labels "
            f"(--default-label) {no[0] if no else 0}, if the name is right."
        )
    if options.repaid_labels:
        meanings[meanings == Outcome.NO_DEFAULT] = Outcome.CURRENT
        meanings[labels.among(options.repaid_labels)] = Outcome.REPAID
    meanings[labels.among(options.withdrawn_labels)] = Outcome.WITHDRAWN
    meanings[blank] = Outcome.NO_DEFAULT
    advice = (
        "1 for a default and 0 otherwise, or list the values that mean a default in default_labels."
    )
    _refuse_unknown(records, column, labels, meanings != Outcome.UNKNOWN, advice)
    if (meanings[~blank] != Outcome.DEFAULT).any():
        records.require(~blank[labels.codes] | still_open, column)
    return meanings[labels.codes], unmatched(labels, column, options)


def flag_labels(records: Records, column: str) -> Labels:
    """With numbers as their values, so that 1.00 is 1."""
    if not records.holds_numbers(column):
        return records.labels(column)
    codes, distinct = pd.factorize(records.numbers(column), use_na_sentinel=False)
    return Labels.of(distinct, codes)


def _refuse_unknown(records: Records, column: str, labels: Labels, known: Array, use: str) -> None:
    refuse_rows(
        ~known[labels.codes],
        records.index,
        lambda i: f"{column} is {labels.names[labels.codes[i]]!r}. Use {use}",
    )


def _meaning(name: str, options: DefaultRateOptions) -> Outcome:
    if (word := spelling(name) if name[:1].isalpha() else name) in _MEANINGS:
        return _MEANINGS[word]
    days = _bucket(name)
    # A bare number is a code: it may count months, or name a cause.
    if np.isnan(days) or not re.search(r"(?i)\d\s*[-+]|[<>]|dpd|day|late|due|delinq", name):
        return Outcome.UNKNOWN
    if days >= options.default_days:
        return Outcome.DEFAULT
    return Outcome.LATE if days else Outcome.CURRENT


def _bucket(name: str) -> float:
    """The fewest days past due in a bucket such as 60-89, 90+ or Late (31-120 days)."""
    if name.startswith("<") or _MEANINGS.get(spelling(name)) == Outcome.CURRENT:
        return 0
    found = re.search(r"\d+", name)
    return float(found[0]) if found and "month" not in name.casefold() else np.nan


def _days_past_due(records: Records, column: str) -> Array:
    if records.holds_numbers(column):
        return records.numbers(column)
    labels = records.labels(column)
    days = np.array([*map(_bucket, labels.names)])
    known = ~np.isnan(days) | labels.among([""])
    _refuse_unknown(records, column, labels, known, "a number of days, or a bucket such as 60-89.")
    return days[labels.codes]
