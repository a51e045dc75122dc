"""The checks on a realised measure. A bad one is left out for its day, and fails nothing."""

import numpy as np

from volfit.arrays import Array
from volfit.ingest.quality.findings import Finding
from volfit.ingest.quality.returns import Returns
from volfit.ingest.series.quotes import Quotes, day_numbers
from volfit.ingest.series.realised import is_broken
from volfit.options.rules import Rules

_WILD = 36  # times both the recent measures and the day's squared return: six times the range
_OTHER_UNIT = 100  # times the square of the usual move, or that many times less
_RECENT, _FEWEST = 22, 5  # days
_CAUSES = {
    "broken_bar": "The high is below the close, or the low above it,",
    "no_range": "The high equals the low",
    "wild_bar": "The realised variance is far beyond both its recent size and the day's return",
    "no_measure": "The realised variance is missing",
    "frozen_measure": "The realised variance only repeats that of the days before",
    "measure_unit": "The realised variance is out of scale with the returns, as in another unit,",
}
_OF_THE_FEED = ("frozen_measure", "measure_unit")
_LASTING = 3  # days, after which a fault that is still there is the feed's and not a day's


def realised_of(
    quotes: Quotes, history: Returns, rules: Rules, start: int = 0
) -> tuple[Array | None, list[Finding]]:
    """The measure for each return from `start` on, with a note of the days that lack one."""
    if "realised" not in quotes.extras:
        return None, []
    rows = quotes.days.searchsorted(history.days)
    measure = quotes.extras["realised"][rows]
    faults = {"no_measure": np.isnan(measure)}
    if {"high", "low"} <= quotes.extras.keys():
        bar = {key: quotes.extras[key][rows] for key in ("high", "low")}
        for code, fault in (
            ("broken_bar", is_broken(quotes.values[rows], bar)),
            ("no_range", bar["high"] == bar["low"]),
        ):
            faults[code] = fault & faults["no_measure"]
            faults["no_measure"] &= ~fault
    # The night before these days holds the split, or starts from the quote that is wrong.
    if rules.adjust:
        splits = history.days.searchsorted(day_numbers(rules.adjust))
        measure[splits[splits < len(measure)]] = np.nan
    if rules.exclude:
        measure[np.isin(quotes.days[rows - 1], day_numbers(rules.exclude))] = np.nan
    repeats = measure == np.append(np.nan, measure[:-1])
    for code, fault in (
        ("frozen_measure", repeats & np.append(False, repeats[:-1])),
        ("wild_bar", _is_wild(measure, history.returns)),
        ("measure_unit", _is_in_other_unit(measure, history)),
    ):
        faults[code] = fault & ~np.isnan(measure)
        measure[fault] = np.nan
    notes = [
        _note(quotes, code, days, code in _OF_THE_FEED and all(fault[-_LASTING:]))
        for code, fault in faults.items()
        if len(days := history.days[start:][fault[start:]])
    ]
    return measure[start:], notes


def _is_in_other_unit(measure: Array, history: Returns) -> Array:
    """From a day that is far off, until the measure is nearer the right unit than the wrong one."""
    usual = history.sizes**2
    off = np.maximum(usual / measure, measure / np.maximum(usual, history.returns**2))
    days = np.arange(1, len(off) + 1)
    left, back = (
        np.maximum.accumulate(days * is_so) for is_so in (off > _OTHER_UNIT, off**2 < _OTHER_UNIT)
    )
    return left > back


def _is_wild(measure: Array, returns: Array) -> Array:
    """Against the geometric mean of the measures before, which one wild day hardly moves."""
    known = np.flatnonzero(~np.isnan(measure))
    sums = np.append(0.0, np.log(measure[known]).cumsum())
    ends = np.arange(_FEWEST, len(known))
    counts = np.minimum(ends, _RECENT)
    recent = np.full(len(measure), np.inf)
    recent[known[_FEWEST:]] = np.exp((sums[ends] - sums[ends - counts]) / counts)
    return measure > _WILD * np.maximum(recent, returns**2)


def _note(quotes: Quotes, code: str, days: Array, is_lasting: bool) -> Finding:
    when = quotes.label(days[-1])
    if len(days) > 1:
        when = f"{len(days):,} days, last on {when}"
    message = f"{_CAUSES[code]} on {when}. A model that uses the measure goes without it there."
    if is_lasting:
        return Finding.on(quotes, days[-1], code, "warning", f"{message} Check the feed.")
    return Finding.on(quotes, days[-1], code, "ok", message)
