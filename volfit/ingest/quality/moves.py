"""Moves that look like errors, in words and with their remedies. `surprise` decides which do.

Prices alone cannot tell a split or a bad tick from a crash, so nothing is mended here.
"""

from fractions import Fraction
from math import isnan, log

import numpy as np

from volfit.arrays import Array
from volfit.ingest.quality import remedies
from volfit.ingest.quality.findings import Anomaly, Finding
from volfit.ingest.quality.returns import Returns
from volfit.ingest.quality.surprise import (
    AFTER,
    HALVING,
    LASTING,
    LIKELY,
    UNCONFIRMED,
    UNTRADED,
    Move,
    Window,
)
from volfit.ingest.series.quotes import Quotes, day_numbers
from volfit.ingest.series.schedule import own_event_days
from volfit.options.reading import RETURN_KINDS
from volfit.options.rules import Rules

_NEAR_A_POWER = 0.1  # of ten, as a difference of logarithms


def window_of(quotes: Quotes, history: Returns, start: int, rules: Rules) -> Window:
    returns, sizes = history.returns, history.sizes
    if quotes.unit != 1:
        returns, sizes = returns / quotes.unit, sizes / quotes.unit
    return Window(quotes, history.days, returns, sizes, start, bool(rules.adjusted))


def worded(
    moves: list[Move], window: Window, history: Returns, rules: Rules
) -> tuple[list[Anomaly], list[Finding], list[Anomaly]]:
    """What the user has not decided on: the doubts, extreme recent moves, and round trips."""
    doubts, news, unlikely, accepted = [], [], [], set(day_numbers(rules.accept))
    explained: set[int] = set()
    # The likeliest go first, as the move that undoes a bad tick is a large one too.
    for move in sorted(
        moves, key=lambda move: (move.undone in (LASTING, UNCONFIRMED), -round(move.chance, 2))
    ):
        places = {move.at, move.at + max(move.undone, 0)}
        if places & explained:
            continue
        explained |= places | ({move.at + 1} if move.undone == UNTRADED else set())
        if accepted.isdisjoint(window.days[list(places)].tolist()):
            words = _Words(move, window, history, rules)
            if move.matters or move.chance > LIKELY:
                doubts.append(words.doubt())
            elif move.is_news:
                news.append(words.news())
            elif move.undone > 0:
                unlikely.append(words.doubt())
    return doubts, news, unlikely


class _Words:
    def __init__(self, move: Move, window: Window, history: Returns, rules: Rules) -> None:
        self.move, self.window, self.history, self.rules = move, window, history, rules
        self.quotes, self.day = window.quotes, window.days[move.at]
        self.size = float(window.returns[move.at])
        size = self.quotes.move_in_words(history.returns[move.at])
        self.told = f"The move of {size} on {self.quotes.label(self.day)}"
        self.times = f"is {move.surprise:.0f} times the usual size"

    def news(self) -> Finding:
        status, rest = "warning", f". {self._remedy(self._line('exclude', self.move.at))}"
        if self.move.is_borne_out:
            is_due = own_event_days(self.quotes.events, self.window.days)[self.move.at]
            why = (
                "the calendar has an event then" if is_due else "the day's other quotes bear it out"
            )
            status, rest = "ok", f", and {why}."
        return Finding.on(self.quotes, self.day, "jump", status, f"{self.told} {self.times}{rest}")

    def doubt(self) -> Anomaly:
        at, undone, returns = self.move.at, self.move.undone, self.window.returns
        code, places, mended, cure = "bad_tick", [at], 0.0, self._line("exclude", at)
        if undone > 0:
            places.append(back := at + undone)
            text = f"is undone on {self.quotes.label(self.window.days[back])}, like a bad tick."
            wrong = places if self.quotes.kind in RETURN_KINDS else range(at, back)
            mended, cure = returns[places].mean(), self._line("exclude", *wrong)
        elif undone == UNTRADED:
            text = "ends far outside the day's high and low, like a bad tick."
            if at + 1 < len(returns):
                places, mended = [at, at + 1], returns[at : at + 2].mean()
        elif ratio := self._change_of_unit() or (not isnan(self.move.ratio) and self.move.ratio):
            code, text = "unit_change", "looks like a change of unit."
            if ratio == self.move.ratio:
                new, old = Fraction(ratio).limit_denominator(50).as_integer_ratio()
                code, text = "split", f"looks like an unadjusted {new}-for-{old} split."
            mended = 0.0 if self.quotes.kind == "level" else self.size + log(ratio)
            cure = remedies.adjust_line(self.quotes, self.rules, self.day, ratio)
        elif undone == LASTING:
            code, text = "break", f"{self.times}, and nothing bears it out."
        else:
            code, text = "jump", f"{self.times}, and later quotes have yet to confirm it."
        if undone == LASTING and abs(self.size) < HALVING and at + AFTER < len(returns):
            adjusted = remedies.line(self.quotes.name, "adjusted")
            cure += f". If the series is known to have no splits or breaks: {adjusted}"
        return Anomaly.on(
            self.quotes,
            self.day,
            code,
            f"{self.told} {text}",
            self._remedy(cure),
            tuple(place - self.window.start for place in places),
            mended * self.quotes.unit,
            self.move.matters,
        )

    def _change_of_unit(self) -> float | None:
        """The power of ten, from a hundred up, by which the quote has fallen."""
        fall = -self.size
        if self.quotes.kind == "level":
            at = self.history.quoted_days.searchsorted(self.day)
            before, after = np.abs(self.history.quoted[at - 1 : at + 1])
            fall = log(before / after) if before and after else 0.0
        power = max(min(round(fall / log(10)), 99), -99)
        slack = _NEAR_A_POWER + 4 * abs(fall) / self.move.surprise
        return 10.0**power if abs(power) >= 2 and abs(fall - power * log(10)) < slack else None

    def _remedy(self, cure: str) -> str:
        return f"If it is real: {self._line('accept', self.move.at)}. If not: {cure}."

    def _line(self, key: str, *places: int) -> str:
        return remedies.dates_line(self.quotes, self.rules, key, self.window.days[list(places)])


def scale_change(returns: Array) -> int | None:
    """Where given returns turn from decimal to percent or back, if they do."""
    places = np.flatnonzero(returns)
    if len(places) < 40:
        return None
    logs = np.log(np.abs(returns[places]))
    before = np.cumsum(logs - logs.mean())[:-1]
    count = np.arange(1, len(logs))
    weight = count * (len(logs) - count) / len(logs)
    cut = int(np.argmax(before**2 / weight))
    shift = abs(before[cut]) / weight[cut]
    return int(places[cut + 1]) if shift > log(30) and weight[cut] > 2.5 else None
