"""Moves that look like errors: a split, a change of unit, a bad tick that reverses.

Prices alone cannot tell these from a crash, so nothing is mended here. A cheap screen leaves a few
candidates, and only those are compared with the volatility around them and with other evidence.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import inf, log

import numpy as np

from volfit.arrays import Array
from volfit.ingest.quality import evidence, remedies
from volfit.ingest.quality.evidence import HALVING
from volfit.ingest.quality.findings import RECENT_DAYS, Doubt, Finding
from volfit.ingest.quality.returns import Returns
from volfit.ingest.series.quotes import Quotes, day_numbers
from volfit.options.reading import RETURN_KINDS
from volfit.options.rules import Rules

# Sizes are in standard deviations of the neighbouring days.
_SPLIT_SIZE, _TICK_SIZE, _JUMP_SIZE = 5, 7.5, 10
# Of a move that is undone the next day, by its age in days. The newer it is, the more harm it does,
# and the fewer the days on which a real one can have been made.
_NEXT_DAY_SIZES = {5: 2.75, RECENT_DAYS: 3.5, inf: 4.75}
_MARGIN = 2.75  # over those sizes, within which an old round trip is as often real as not
_LAST_SIZE = 5  # of a move on the last day
_AFTERSHOCK = 2.5  # the mean size of the next five days, as after one ordinary day in fifty
_NEIGHBOURS = 25  # on each side
_REVERSAL_DAYS = 5
_SMALLEST_SPLIT = 0.19
_BREAK = log(2.7)  # beyond this, even a series that is said to be adjusted is doubted
_CRASH = 0.05  # a move of the rest of the source
_GRAVE_SHARE = 0.1  # of the window's variance, with each day in units of its neighbours
_SPLITS = (
    (5, 4),
    (4, 3),
    (3, 2),
    (5, 2),
    *((n, 1) for n in (*range(2, 11), 12, 15, 20, 25, 30, 40, 50)),
)


class _Moves:
    def __init__(self, quotes: Quotes, history: Returns, start: int, rules: Rules) -> None:
        self.quotes, self.history, self.rules = quotes, history, rules
        self.days, self.returns = history.days[start:], history.returns[start:] / quotes.unit
        self.sizes = np.abs(self.returns)
        moved = max(np.count_nonzero(self.sizes > 0), 1)
        # Clipped, so that one absurd quote does not hide the others.
        self.usual = np.minimum(self.sizes, 4 * self.sizes.sum() / moved).sum() / moved

    def deviation(self, i: int, after: int = _NEIGHBOURS) -> float:
        """A robust standard deviation of the days around day i."""
        near = self.sizes[max(i - _NEIGHBOURS, 0) : i + after + 1]
        near = np.sort(near[near > 0])
        return 1.48 * float(near[len(near) // 2] if len(near) > 10 else self.usual)

    def told(self, i: int) -> str:
        size = self.quotes.move_in_words(self.returns[i] * self.quotes.unit)
        return f"The move of {size} on {self.quotes.label(self.days[i])}"

    def is_borne_out(self, i: int) -> bool:
        move = self.quotes, self.days[i], self.returns[i]
        return evidence.traded_through(*move) or evidence.moved_with_market(*move)

    def line(self, key: str, *positions: int) -> str:
        return remedies.dates_line(self.quotes, self.rules, key, self.days[list(positions)])

    def doubt(self, code: str, text: str, cure: str, *positions: int, rest: float = 0.0) -> Doubt:
        """`rest` is what each of the returns would be if the move were an error."""
        first = positions[0]
        if code == "split" and self.sizes[first] <= HALVING:
            adjusted = remedies.line(self.quotes.name, "adjusted", "true")
            cure += f". If the series never has splits: {adjusted}"
        weight = np.sum((self.sizes[list(positions)] / self.deviation(first)) ** 2)
        return Doubt.on(
            self.quotes,
            self.days[first],
            code,
            f"{self.told(first)} {text}",
            f"If it is real: {self.line('accept', first)}. If not: {cure}.",
            positions,
            mended=rest * self.quotes.unit,
            is_grave=bool(weight > _GRAVE_SHARE * len(self.sizes)),
        )

    def ticks(self) -> Iterator[Doubt]:
        """Moves that are made and undone, and then those to a price that never traded."""
        is_large = self.sizes > 4 * self.usual
        is_large[-RECENT_DAYS:] = self.sizes[-RECENT_DAYS:] > 2.5 * self.usual
        places = is_large.nonzero()[0]
        moves = self.returns[places]
        large = list(zip(places.tolist(), moves.tolist(), strict=True))
        close = (places[1:] - places[:-1] <= _REVERSAL_DAYS).nonzero()[0].tolist()
        pairs = [
            (large[k][0], j)
            for k in close
            for j, back in large[k + 1 : k + 4]
            if j - large[k][0] <= _REVERSAL_DAYS and 0.3 < -back / large[k][1] < 1.7
        ]
        used: set[int] = set()
        for i, j in pairs:
            if not used & {i, j} and (doubt := self.round_trip(i, j)):
                used |= {i, j}
                yield doubt
        for k in evidence.never_traded(self.quotes, self.days[places], moves):
            if not used & {i := large[k][0], i + 1}:
                yield self.untraded(i)

    def round_trip(self, i: int, j: int) -> Doubt | None:
        deviation, age = self.deviation(i), len(self.sizes) - 1 - j
        size, least = min(self.sizes[i], self.sizes[j]) / deviation, _TICK_SIZE
        if j == i + 1:
            least = next(own for days, own in _NEXT_DAY_SIZES.items() if age < days)
        if size < least:
            return None
        left = abs(self.returns[i] + self.returns[j]) / deviation
        between = self.sizes[i + 1 : j].max(initial=0) / deviation
        around = max((0, *self.sizes[max(i - 2, 0) : i], *self.sizes[j + 1 : j + 3])) / deviation
        # A wrong quote is undone exactly, among ordinary days, whereas a real crash stays wild.
        clear = size - left / 4 - max(between, around) / 2
        is_recent = j == i + 1 and age < RECENT_DAYS
        slack = 0.7 if is_recent else 0.2  # a real move on either day hides part of the round trip
        if clear < least or left > slack * size + 3 or between > 3.5:
            return None
        there, back = (
            evidence.market_move(self.quotes, self.days[k], self.returns[k]) for k in (i, j)
        )
        # Where every series makes the same round trip, the whole row is wrong.
        is_bad_row = min(there, back) > max(0.7 * self.sizes[i], _TICK_SIZE * deviation)
        is_sure = age < RECENT_DAYS or clear > least + _MARGIN
        borne_out = sum(map(self.is_borne_out, (i, j)))
        if borne_out >= (2 if is_sure else 1) and not is_bad_row:
            return None
        wrong = (i, j) if self.quotes.kind in RETURN_KINDS else range(i, j)
        text = f"is undone on {self.quotes.label(self.days[j])}, like a bad tick."
        rest = (self.returns[i] + self.returns[j]) / 2
        doubt = self.doubt("bad_tick", text, self.line("exclude", *wrong), i, j, rest=rest)
        return doubt if is_sure else replace(doubt, is_grave=False, is_unsure=True)

    def untraded(self, i: int) -> Doubt:
        text = "ends far outside the day's high and low, like a bad tick."
        both = range(i, min(i + 2, len(self.sizes)))
        rest = self.returns[i : i + 2].mean() if len(both) > 1 else 0.0
        return self.doubt("bad_tick", text, self.line("exclude", i), *both, rest=rest)

    def shift(self, i: int) -> Doubt | None:
        """A lasting move by a ratio that splits or units have."""
        deviation, size = self.deviation(i), self.sizes[i]
        if size < _SPLIT_SIZE * deviation:
            return None
        fall = self.returns[i] < 0
        if self.quotes.kind == "level":
            at = np.searchsorted(self.history.quoted_days, self.days[i])
            before, after = np.abs(self.history.quoted[at - 1 : at + 1])
            if not before or not after:
                return None
            size, fall, deviation = abs(log(after / before)), after < before, 0.05
        power = min(round(size / log(10)), 99)
        if power >= 2 and abs(size - power * log(10)) < 0.1 + 3 * deviation:
            ratio = 10.0 ** (power if fall else -power)
            return self.by_ratio("unit_change", "looks like a change of unit.", i, ratio)
        if self.quotes.kind == "level" or self.is_borne_out(i):
            return None
        if self.rules.adjusted:
            if size > _BREAK:
                text = "is too large to trust, even in an adjusted series."
                return self.doubt("break", text, self.line("exclude", i), i)
            is_crash = evidence.market_move(self.quotes, self.days[i], self.returns[i]) >= _CRASH
            if size <= HALVING or is_crash or self.has_aftershocks(i):
                return None
        return self.split(i, deviation)

    def split(self, i: int, deviation: float) -> Doubt | None:
        size, fall = self.sizes[i], self.returns[i] < 0
        # Returns and adjusted closes have nearly always had their splits taken out.
        is_adjusted = self.quotes.adjusted or self.quotes.kind in RETURN_KINDS
        new, old = min(_SPLITS, key=lambda split: abs(log(split[0] / split[1]) - size))
        miss = abs(log(new / old) - size)
        if size > HALVING:
            is_near = miss < 0.02 + 3 * deviation and (fall or old == 1)
        elif is_adjusted or self.is_wild(size) or self.trades_every_day(i):
            return None
        else:
            is_near = miss < min(2 * deviation, 0.025) and (fall or new / old >= 1.5)
        if is_near:
            ratio = (new, old) if fall else (old, new)
            text = "looks like an unadjusted {}-for-{} split.".format(*ratio)
            doubt = self.by_ratio("split", text, i, ratio[0] / ratio[1])
        elif size > (log(1.4) if fall else HALVING) and not self.rules.adjusted:
            text = "is as large as an unadjusted split."
            doubt = self.doubt("split", text, self.line("exclude", i), i)
        else:
            return None
        # Real falls of a fifth or a third far outnumber such splits.
        is_three_for_two = is_near and fall and new / old >= 1.5
        is_likely = size > HALVING or (is_three_for_two and not self.has_aftershocks(i))
        return doubt if is_likely else replace(doubt, is_grave=False, is_faint=True)

    def has_aftershocks(self, i: int) -> bool:
        """Wild days follow a crash, and ordinary ones a split."""
        after = self.sizes[i + 1 : i + 1 + _REVERSAL_DAYS]
        return bool(after.sum() > _REVERSAL_DAYS * _AFTERSHOCK * self.deviation(i, after=0))

    def is_wild(self, size: float) -> bool:
        """Small splits lower a price, so rises nearly as large show that such days are real."""
        return bool(np.sum((self.returns > 0.7 * size) & (self.returns < HALVING)) >= 2)

    def trades_every_day(self, i: int) -> bool:
        """As coins do, which have no small splits."""
        near = self.days[max(i - _NEIGHBOURS, 0) : i + _NEIGHBOURS]
        return self.quotes.dated and bool(np.mean(np.diff(near) == 1) > 0.9)

    def by_ratio(self, code: str, text: str, i: int, ratio: float) -> Doubt:
        cure = remedies.adjust_line(self.quotes, self.rules, self.days[i], ratio)
        rest = 0.0 if self.quotes.kind == "level" else self.returns[i] + log(ratio)
        return self.doubt(code, text, cure, i, rest=rest)

    def last_move(self) -> Doubt | None:
        """A bad tick on the last day has had no time to be undone."""
        i = len(self.sizes) - 1
        if self.sizes[i] <= 4 * self.usual or self.is_borne_out(i):
            return None
        if self.returns[i - 1] / self.returns[i] > 1 / 3:  # a crash under way, not out of the blue
            return None
        if (times := self.sizes[i] / self.deviation(i)) < _LAST_SIZE:
            return None
        text = f"is {times:.0f} times the usual size, and no later quote confirms it yet."
        return self.doubt("jump", text, self.line("exclude", i), i)

    def jumps(self, explained: set[int]) -> Iterator[Finding]:
        """The last days' other extreme moves, which may yet be undone."""
        first = max(len(self.sizes) - _REVERSAL_DAYS, 0)
        for i, size in enumerate(self.sizes[first:].tolist(), first):
            extreme = size > 6 * self.usual and size > _JUMP_SIZE * self.deviation(i)
            if extreme and i not in explained:
                told = f"{self.told(i)} is {size / self.deviation(i):.0f} times the usual size"
                if self.is_borne_out(i):
                    status, rest = "ok", ", and the day's other quotes bear it out."
                else:
                    accept, exclude = self.line("accept", i), self.line("exclude", i)
                    status, rest = "warning", f". If it is real: {accept}. If not: {exclude}."
                yield Finding.on(self.quotes, self.days[i], "jump", status, told + rest)


def doubtful_moves(
    quotes: Quotes, history: Returns, start: int, rules: Rules
) -> tuple[list[Doubt], list[Finding]]:
    """The doubtful moves from return `start` on, and word of other extreme recent ones."""
    moves = _Moves(quotes, history, start, rules)
    doubts = list(moves.ticks())
    explained = {i for doubt in doubts for i in doubt.positions}
    smallest = 10 * moves.usual if quotes.kind == "level" else max(_SMALLEST_SPLIT, 2 * moves.usual)
    for i in (moves.sizes > smallest).nonzero()[0].tolist():
        if i not in explained and (doubt := moves.shift(i)):
            explained.add(i)
            doubts.append(doubt)
    if (last := len(moves.sizes) - 1) not in explained and (doubt := moves.last_move()):
        explained.add(last)
        doubts.append(doubt)
    if rules.accept:
        accepted = set(np.flatnonzero(np.isin(moves.days, day_numbers(rules.accept))).tolist())
        doubts = [doubt for doubt in doubts if not accepted.intersection(doubt.positions)]
        explained |= accepted
    return doubts, list(moves.jumps(explained))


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
