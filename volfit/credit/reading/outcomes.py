"""What a flag or a status says became of a loan."""

import re
from enum import IntEnum

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.columns import refuse_rows
from volfit.credit.labels import Labels
from volfit.credit.reading.arrears import bucket, days_past_due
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
        is_tape = "date" in columns
        outcomes, flags = _statuses(records, columns["defaulted"], options, still_open, is_tape)
    if "days_past_due" in columns:
        _add_arrears(outcomes, records, columns, options)
    if "repaid" in columns:
        labels = flag_labels(records, columns["repaid"])
        _refuse_unknown(records, columns["repaid"], labels, labels.among(["", *_BINARY]), "1 or 0.")
        repaid = labels.among(_YES.split())[labels.codes]
        outcomes[outcomes == Outcome.NO_DEFAULT] = Outcome.CURRENT
        outcomes[repaid & (outcomes != Outcome.DEFAULT)] = Outcome.REPAID
    return outcomes, flags


def _add_arrears(
    outcomes: Array, records: Records, columns: dict[str, str], options: DefaultRateOptions
) -> None:
    """A row with neither a figure nor a status is left unknown."""
    days = days_past_due(records, columns["days_past_due"])
    outcomes[(days > 0) & (outcomes < Outcome.LATE)] = Outcome.LATE
    outcomes[days >= options.default_days] = Outcome.DEFAULT
    if not (lacking := np.isnan(days)).any():
        return
    said = _without_figures(records, columns["days_past_due"], days, options)
    if "defaulted" in columns:
        status = records.labels(columns["defaulted"])
        # A flag of 0 is no default, but without a figure a loan in default has not cured.
        told = np.where(outcomes == Outcome.NO_DEFAULT, Outcome.LATE, outcomes)
        is_told = ~status.among([""])[status.codes]
        said = np.where(is_told, np.maximum(said, np.where(said, outcomes, told)), said)
    outcomes[lacking] = said[lacking]


def refuse_unsaid(records: Records, column: str, rows: Array) -> None:
    """These rows may each hide a default."""
    if not rows.size:
        return
    labels, rows = records.labels(column), np.sort(rows)
    cell = labels.names[labels.codes[rows[0]]]
    kind = "" if _kind(cell) in (cell, "blank") else ", or 'negative' for all such numbers,"
    problem = (
        f"{column} is {repr(cell) if cell else 'blank'}, which is no number of days, so a default "
        f"could be missed. Say what it means: list {cell or 'blank'!r}{kind} in default_labels, "
        "repaid_labels, withdrawn_labels or current_labels."
    )
    refuse_rows(np.ones(rows.size, bool), records.index[rows], lambda _: problem)


def tells_defaults(records: Records, column: str, options: DefaultRateOptions) -> bool:
    """Whether a status is a loan's, as against an agency's upgrade or outlook."""
    labels = records.labels(column)
    meanings = {_meaning(name, options) for name in labels.names if name}
    if options.default_labels:
        return bool(labels.among(options.default_labels).any())
    return Outcome.UNKNOWN not in meanings and bool(meanings - {Outcome.WITHDRAWN})


def unmatched(labels: Labels, column: str, options: DefaultRateOptions) -> list[Flag]:
    """A label that never occurs is a slip if none does, or if a word for default goes unlisted."""
    listed = _listed(labels, options.default_labels)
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
    records: Records,
    column: str,
    options: DefaultRateOptions,
    still_open: Array | bool,
    is_tape: bool,
) -> tuple[Array, list[Flag]]:
    """A blank means no default for an open loan, or in a column of defaults or a tape's exits."""
    labels = records.labels(column) if options.default_labels else flag_labels(records, column)
    blank = labels.among([""])
    meanings = np.array([_meaning(name, options) for name in labels.names], np.int8)
    if options.default_labels:
        meanings[np.isin(meanings, (Outcome.UNKNOWN, Outcome.DEFAULT))] = Outcome.NO_DEFAULT
    elif _SAYS_THE_REVERSE.search(spelling(column)) and labels.among(["", *_BINARY]).all():
        no = [labels.names[i] for i in np.flatnonzero(labels.among(_NO.split()))]
        raise InputError(
            f"By its name, {column} marks those that did not default, so taken as defaulted it "
            f"would count the reverse. Say which value is a default: default_labels "
            f"(--default-label) {no[0] if no else 0}, if the name is right."
        )
    if options.repaid_labels:
        meanings[meanings == Outcome.NO_DEFAULT] = Outcome.CURRENT
    meanings[blank] = Outcome.NO_DEFAULT
    _overrule(meanings, labels, options)
    advice = (
        "1 for a default and 0 otherwise, or list the values that mean a default in default_labels."
    )
    _refuse_unknown(records, column, labels, meanings != Outcome.UNKNOWN, advice)
    if (meanings[~blank] < (Outcome.WITHDRAWN if is_tape else Outcome.DEFAULT)).any():
        unsaid = (blank & (meanings == Outcome.NO_DEFAULT))[labels.codes]
        problem = (
            f"{column} has no value, so a default could be missed. Fill it in, or if a blank "
            "means an open loan, list 'blank' in current_labels."
        )
        refuse_rows(unsaid & np.logical_not(still_open), records.index, lambda _: problem)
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
    if np.isnan(days := bucket(name)):
        return Outcome.UNKNOWN
    if days >= options.default_days:
        return Outcome.DEFAULT
    return Outcome.LATE if days else Outcome.CURRENT


def _without_figures(
    records: Records, column: str, days: Array, options: DefaultRateOptions
) -> Array:
    """What each row's cell means, for those that give no days past due."""
    labels = records.labels(column)
    meanings = np.array([_meaning(name, options) for name in labels.names], np.int8)
    meanings[labels.among(_BINARY)] = Outcome.UNKNOWN
    if (days > 0).any() and not (days == 0).any() and Outcome.CURRENT not in meanings:
        meanings[labels.among(["", "-"])] = Outcome.CURRENT  # the column shows only arrears
    _overrule(meanings, labels, options)
    return meanings[labels.codes]


def _overrule(meanings: Array, labels: Labels, options: DefaultRateOptions) -> None:
    """With the user's lists, in which `blank` and `negative` stand for such cells."""
    lists = {
        Outcome.CURRENT: options.current_labels,
        Outcome.DEFAULT: options.default_labels,
        Outcome.REPAID: options.repaid_labels,
        Outcome.WITHDRAWN: options.withdrawn_labels,
    }
    for names in (_kinds(labels), labels):
        for outcome, listed in lists.items():
            meanings[names.among(listed)] = outcome


def _listed(labels: Labels, wanted: tuple[str, ...]) -> Array:
    return labels.among(wanted) | _kinds(labels).among(wanted)


def _kinds(labels: Labels) -> Labels:
    return Labels(labels.codes, [*map(_kind, labels.names)])


def _kind(name: str) -> str:
    return "negative" if re.match(r"-\d", name) else name or "blank"
