"""Stress tests in words: the worst first, each with its shocks and where its loss comes from."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from volfit.display import counted
from volfit.report.formats import day
from volfit.risk.spec import as_percent
from volfit.store.records import Run
from volfit.store.stress_records import StressResult

_MOST = 0.8  # of the losing parts' sum, which the parts that are named come to
_SHOCKS_NAMED = 4

Parts = list[tuple[str, float]]  # they add up to the loss, the last being all the others


class Explained(NamedTuple):
    test: StressResult
    scenario: str
    books: Parts  # none if there is only one
    series: Parts


def explained(run: Run, most_named: int) -> list[Explained]:
    tests = sorted(run.portfolio.stress if run.portfolio else (), key=lambda test: -test.harm)
    kinds = {result.series: result.kind for result in run.series} if tests else {}
    found = []
    for test in tests:
        parts = [(part, part.loss or part.var or 0) for part in test.contributions]
        books = _largest(((p.book or "no book", x) for p, x in parts), "book", most_named)
        series = _largest(((p.series, x) for p, x in parts), "series", most_named)
        found.append(Explained(test, _scenario(test, kinds), books * (len(books) > 1), series))
    return found


def _largest(parts: Iterable[tuple[str, float]], what: str, most_named: int) -> Parts:
    """Of a test that gains, the largest gains."""
    sums: dict[str, float] = defaultdict(float)
    for name, amount in parts:
        sums[name] += amount
    sign = -1 if sum(sums.values()) < 0 else 1
    ranked = sorted((p for p in sums.items() if p[1]), key=lambda part: -sign * part[1])
    left, count = _MOST * sum(max(sign * amount, 0) for _, amount in ranked), 0
    while left > 0 and count < most_named:
        left, count = left - sign * ranked[count][1], count + 1
    if len(rest := ranked[count:]) < 2:
        return ranked
    others = f"{len(rest):,} other {what.removesuffix('s')}s"
    return [*ranked[:count], (others, sum(amount for _, amount in rest))]


def _scenario(test: StressResult, kinds: Mapping[str, str | None]) -> str:
    if test.start is None:
        return _shocks(test, kinds)
    dates = f"{day(test.start)} to {day(test.end)}"
    if not (test.horizon and test.var_level and test.es_level):
        return f"{dates}, replayed"
    levels = f"{as_percent(test.var_level)} VaR and {as_percent(test.es_level)} ES"
    return f"{dates}: {levels} over {counted(test.horizon, 'day')}"


def _shocks(test: StressResult, kinds: Mapping[str, str | None]) -> str:
    by_size = defaultdict(list)
    for one in test.shocked:
        is_level = kinds.get(one.series) == "level"
        size = f"{one.move:+.4g} in level" if is_level else f"{100 * one.move:+.4g}%"
        by_size[size].append(one.series)
    told = [f"{_some(names, ', ')} {size}" for size, names in by_size.items()]
    is_implied = any(move.implied and move.move for move in test.moves)
    return _some(told, "; ", 3 * _SHOCKS_NAMED) + ", and the others follow" * is_implied


def _some(names: list[str], between: str, most: int = _SHOCKS_NAMED) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return between.join(names[:most]) + more
