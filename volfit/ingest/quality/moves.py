"""Moves that look like errors: a split, a change of unit, a bad tick that reverses.

Prices alone cannot tell these from a crash, so nothing is mended here. A cheap screen leaves a few
candidates, and only those are compared with the volatility around them.
"""

from collections.abc import Iterator
from math import exp, log

import numpy as np

from volfit.arrays import Array
from volfit.ingest.quality.findings import Doubt, Finding
from volfit.ingest.quality.returns import Returns
from volfit.ingest.series.quotes import Quotes, day_numbers
from volfit.options.reading import RETURN_KINDS
from volfit.options.rules import Rules

# Sizes are in standard deviations of the neighbouring days.
_SPLIT_SIZE, _TICK_SIZE, _JUMP_SIZE = 5, 8, 10
_NEIGHBOURS = 25  # on each side
_REVERSAL_DAYS = 5
_SMALLEST_SPLIT = 0.19
_SPLITS = (
    (5, 4),
    (4, 3),
    (3, 2),
    (5, 2),
    *((n, 1) for n in (*range(2, 11), 12, 15, 20, 25, 30, 40, 50)),
)


class _Moves:
    def __init__(self, quotes: Quotes, history: Returns, start: int) -> None:
        self.quotes, self.history = quotes, history
        self.days, self.returns = history.days[start:], history.returns[start:] / quotes.unit
        self.sizes = np.abs(self.returns)
        moved = max(np.count_nonzero(self.sizes > 0), 1)
        # Clipped, so that one absurd quote does not hide the others.
        self.usual = np.minimum(self.sizes, 4 * self.sizes.sum() / moved).sum() / moved

    def deviation(self, i: int) -> float:
        """A robust standard deviation of the days around day i."""
        near = self.sizes[max(i - _NEIGHBOURS, 0) : i + _NEIGHBOURS + 1]
        near = np.sort(near[near > 0])
        return 1.48 * float(near[len(near) // 2] if len(near) > 10 else self.usual)

    def told(self, i: int) -> str:
        move = self.returns[i]
        size = f"{move:+.4g}" if self.quotes.kind == "level" else f"{exp(min(move, 99)) - 1:+.1%}"
        return f"The move of {size} on {self.quotes.label(self.days[i])}"

    def doubt(self, code: str, text: str, *positions: int) -> Doubt:
        message = f"{self.told(positions[0])} {text}"
        finding = Finding.on(self.quotes, self.days[positions[0]], code, "warning", message)
        return Doubt(finding, positions)

    def ticks(self) -> Iterator[Doubt]:
        places = (self.sizes > 4 * self.usual).nonzero()[0]
        large = list(zip(places.tolist(), self.returns[places].tolist(), strict=True))
        close = (places[1:] - places[:-1] <= _REVERSAL_DAYS).nonzero()[0].tolist()
        pairs = [
            (large[k][0], j)
            for k in close
            for j, back in large[k + 1 : k + 4]
            if j - large[k][0] <= _REVERSAL_DAYS and abs(1 + back / large[k][1]) < 0.3
        ]
        used: set[int] = set()
        for i, j in pairs:
            deviation, size = self.deviation(i), min(self.sizes[i], self.sizes[j])
            left = abs(self.returns[i] + self.returns[j])
            if used & {i, j} or size < _TICK_SIZE * deviation or left > 0.1 * size + 3 * deviation:
                continue
            used |= {i, j}
            wrong = (i, j) if self.quotes.kind in RETURN_KINDS else range(i, j)
            dates = ", ".join(self.quotes.label(self.days[k]) for k in wrong)
            text = (
                f"is undone on {self.quotes.label(self.days[j])}, like a bad tick. "
                f"If it is real, `accept` that date; if not, `exclude` {dates}."
            )
            yield self.doubt("bad_tick", text, i, j)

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
        cure = "If it is real, `accept` that date; if not, `adjust` it by {:g} or `exclude` it."
        power = min(round(size / log(10)), 99)
        if power >= 2 and abs(size - power * log(10)) < 0.1 + 3 * deviation:
            ratio = 10.0 ** (power if fall else -power)
            return self.doubt(
                "unit_change", f"looks like a change of unit. {cure.format(ratio)}", i
            )
        if self.quotes.kind == "level":
            return None
        new, old = min(_SPLITS, key=lambda split: abs(log(split[0] / split[1]) - size))
        miss = abs(log(new / old) - size)
        # Real moves of a fifth are common, and reverse splits nearly all come in whole numbers.
        unlikely = new / old < 1.5 or not (fall or old == 1)
        tolerance = min(2 * deviation, 0.025) if unlikely else 0.02 + 3 * deviation
        if miss < tolerance and (fall or new / old >= 1.5):
            new, old = (new, old) if fall else (old, new)
            text = f"looks like an unadjusted {new}-for-{old} split. {cure.format(new / old)}"
            return self.doubt("split", text, i)
        if size > log(1.4 if fall else 1.8):
            text = "is as large as an unadjusted split. If it is real, `accept` that date; if not, "
            return self.doubt("split", text + "`adjust` or `exclude` it.", i)
        return None

    def jumps(self, explained: set[int]) -> Iterator[Finding]:
        """The last days' extreme moves, which have had no time to reverse."""
        count = len(self.sizes)
        first = max(count - _REVERSAL_DAYS, 0)
        for i, size in enumerate(self.sizes[first:].tolist(), first):
            extreme = size > 6 * self.usual and size > _JUMP_SIZE * self.deviation(i)
            if extreme and i not in explained:
                message = (
                    f"{self.told(i)} is {size / self.deviation(i):.0f} times the usual size. "
                    "If it is real, `accept` that date; if not, `exclude` it."
                )
                yield Finding.on(self.quotes, self.days[i], "jump", "warning", message)


def doubtful_moves(
    quotes: Quotes, history: Returns, start: int, rules: Rules
) -> tuple[list[Doubt], list[Finding]]:
    """The doubtful moves from return `start` on, and warnings of extreme recent ones."""
    moves = _Moves(quotes, history, start)
    doubts = list(moves.ticks())
    explained = {i for doubt in doubts for i in doubt.positions}
    smallest = 10 * moves.usual if quotes.kind == "level" else max(_SMALLEST_SPLIT, 2 * moves.usual)
    for i in (moves.sizes > smallest).nonzero()[0].tolist():
        if i not in explained and (doubt := moves.shift(i)):
            explained.add(i)
            if not (rules.adjusted and doubt.finding.code == "split"):
                doubts.append(doubt)
    if rules.accept:
        accepted = set(np.flatnonzero(np.isin(moves.days, day_numbers(rules.accept))).tolist())
        doubts = [doubt for doubt in doubts if not accepted.intersection(doubt.positions)]
        explained |= accepted
    return sorted(doubts, key=lambda doubt: doubt.positions), list(moves.jumps(explained))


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
