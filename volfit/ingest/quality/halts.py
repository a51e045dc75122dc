"""Days without trading: a hole or a flat stretch, a history filled back, and a dead end."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from volfit.arrays import Array
from volfit.ingest.quality import remedies
from volfit.ingest.quality.findings import Anomaly, Finding
from volfit.ingest.quality.returns import LONGEST_BRIDGE, Returns
from volfit.ingest.quality.surprise import ASK, harm
from volfit.ingest.series.quotes import Quotes, day_number, day_numbers
from volfit.options.reading import RETURN_KINDS
from volfit.options.rules import FLAT_START, Rules

_RECENT_DAYS = 40
_MANY_ZEROS = 0.15
_ALWAYS_STALE = 10  # unchanged days
_RARE = 1e-3


def _still(quotes: Quotes, returns: Array) -> Array:
    still = returns == 0
    if quotes.kind in RETURN_KINDS:
        still[1:] |= returns[1:] == returns[:-1]
    return still


def last_move(quotes: Quotes, history: Returns) -> int:
    """The day since which the quote has not changed."""
    moved = history.days[~_still(quotes, history.returns)]
    return int(moved[-1] if len(moved) else history.quoted_days[-1])


def without_frozen_end(
    quotes: Quotes, history: Returns, until: int | None, rules: Rules
) -> tuple[Returns, Finding | None]:
    """The rule `frozen` lapses as soon as the quote moves again."""
    if rules.frozen is None or not len(history.days):
        return history, None
    day = last_move(quotes, history)
    if not day <= day_number(rules.frozen) < (history.days[-1] if until is None else until):
        return history, None
    end = history.days.searchsorted(day, "right")
    days, returns, starts = history.days[:end], history.returns[:end], history.starts[:end]
    message = f"The series is frozen, so its figures are those of {quotes.label(day)}."
    note = Finding.on(quotes, day, "frozen", "warning", message)
    return replace(history, days=days, returns=returns, starts=starts), note


def filled_back(quotes: Quotes, days: Array, returns: Array) -> tuple[int, list[Finding]]:
    """How many unchanged quotes open the window and are left out, and the note that says so."""
    if not len(returns) or returns[0] or (count := int((returns != 0).argmax())) < FLAT_START:
        return 0, []
    message = (
        f"The quote does not move until {quotes.label(days[count])}, as when a history is filled "
        f"back before its listing. The {count:,} days before are left out."
    )
    return count, [Finding.on(quotes, days[count], "filled_back", "ok", message)]


def _if_halted(quotes: Quotes, rules: Rules, day: int) -> str:
    accept = remedies.dates_line(quotes, rules, "accept", [day])
    holidays = ", or set `calendar` for holidays" if quotes.dated and not rules.calendar else ""
    return f"If trading was halted: {accept}. If not, mend the source{holidays}."


def holes(quotes: Quotes, history: Returns, start: int, rules: Rules) -> Iterator[Anomaly]:
    """Those in the window that the user has not decided on."""
    days = history.days[start:]
    for hole in history.holes:
        if hole.is_settled or (start and hole.day <= history.starts[start]):
            continue
        at = int(days.searchsorted(hole.day))
        remedy = _if_halted(quotes, rules, hole.day)
        if hole.is_kept:
            accept = remedies.dates_line(quotes, rules, "accept", [hole.day])
            exclude = remedies.dates_line(quotes, rules, "exclude", [hole.day])
            remedy = f"If the move is real: {accept}. If not: {exclude}."
        is_recent = _is_recent(len(days) - at, hole.missed) and history.spacing < 5
        cause = hole.message
        if is_recent:
            cause += " Today's volatility depends on the days that are missing."
        places = (at,) if hole.is_kept and at < len(days) else ()
        matters = is_recent or (bool(places) and _weighs(history, start, at))
        yield Anomaly.on(quotes, hole.day, "hole", cause, remedy, places, 0.0, matters)


def _is_recent(age: int, missed: int) -> bool:
    """Whether the missing days still bear on the volatility, which more of them do for longer."""
    return age <= _RECENT_DAYS + min(missed, _RECENT_DAYS)


def _weighs(history: Returns, start: int, at: int) -> bool:
    """Whether the move that ends a halt is too large to pass for one day's."""
    days, surprise = len(history.days) - start, history.returns / history.sizes
    return bool(harm(abs(surprise[start + at]), days - 1 - at, days) > ASK)


def stillness(
    quotes: Quotes, history: Returns, start: int, rules: Rules
) -> tuple[list[Anomaly], list[Finding]]:
    """Runs of unchanged quotes, judged by how often this series stands still anyway."""
    days, returns = history.days[start:], history.returns[start:]
    still = _still(quotes, returns)
    if (count := np.count_nonzero(still)) < 3:
        return [], []
    findings = []
    last_run = int(still[::-1].argmin())
    chance = (count - last_run + 1) / (len(returns) - last_run + 2)
    if last_run >= _ALWAYS_STALE or (last_run >= 3 and chance**last_run < _RARE):
        day = days[-1 - last_run]
        message = (
            f"The quote has not moved in the {last_run} days since {quotes.label(day)}, so the "
            f"figures miss whatever came after. Check the feed. {remedies.freezing(quotes, day)}"
        )
        status = "stale" if last_run > 3 else "warning"
        findings.append(Finding.on(quotes, day, "not_moving", status, message))
    if (share := np.mean(returns == 0)) > _MANY_ZEROS:
        message = (
            f"{share:.0%} of the returns since {quotes.label(days[0])} are zero, as with a peg, "
            "thin trading or coarse rounding, so the model fits poorly."
        )
        findings.append(Finding.on(quotes, days[0], "zeros", "warning", message))
    has_run = b"\1" * (LONGEST_BRIDGE + 1) in still.tobytes()
    return list(_flat_stretches(quotes, history, start, still, rules)) if has_run else [], findings


def _flat_stretches(
    quotes: Quotes, history: Returns, start: int, still: Array, rules: Rules
) -> Iterator[Anomaly]:
    """Halts that were filled forward. The day that ends one carries the move of them all."""
    days, moved = history.days[start:], np.flatnonzero(~still)
    runs = np.diff(moved, prepend=-1) - 1
    accepted = day_numbers(rules.accept)
    # By the share of moves that a still day follows, which one long halt does not raise.
    chance = (np.count_nonzero(runs) + 1) / (len(moved) + 2)
    is_rare = (runs > max(LONGEST_BRIDGE, rules.stale_after or 0)) & (
        len(days) * chance ** runs.astype(float) < _RARE
    )
    for end, length in zip(moved[is_rare].tolist(), runs[is_rare].tolist(), strict=True):
        if (day := days[end - length]) in accepted:
            continue
        cause = f"The quote did not move for {length} days from {quotes.label(day)}."
        if is_recent := _is_recent(len(days) - end, length):
            cause += " Today's volatility takes them for calm days."
        remedy = _if_halted(quotes, rules, day)
        places = tuple(range(end - length, end + 1))
        matters = is_recent or _weighs(history, start, end)
        yield Anomaly.on(quotes, day, "flat", cause, remedy, places, None, matters)
