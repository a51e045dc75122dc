"""One series' verdict, from its backtests and the findings on its data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from volfit.backtesting.comparison import Comparison
from volfit.backtesting.flags import REJECTING
from volfit.backtesting.result import Backtest
from volfit.flags import ACTION_STATUSES
from volfit.ingest import Finding
from volfit.risk.backtests import TITLES
from volfit.risk.backtests.table import SIGNIFICANCE

STATUSES = ("ok", "warning", "rejected", "failed")  # the gravest last
REJECTION = 0.01  # the share of right models that the tests may reject


@dataclass(frozen=True)
class Published:
    """What a run for the backtest's last date says of the series."""

    status: str
    reason: str
    volatility: float | None
    var: float | None
    es: float | None


@dataclass(frozen=True, eq=False)
class SeriesBacktest:
    name: str
    status: str
    reason: str
    kind: str | None = None
    findings: tuple[Finding, ...] = ()
    comparisons: Mapping[str, Comparison] = field(default_factory=dict)  # by side
    published: Published | None = None

    @classmethod
    def of(
        cls,
        name: str,
        kind: str,
        findings: Sequence[Finding],
        comparisons: Sequence[Comparison],
        published: Published | None = None,
    ) -> "SeriesBacktest":
        """Judged on the first model of each side."""
        by_side = {comparison.main.spec.side: comparison for comparison in comparisons}
        verdicts = [v for c in comparisons for v in _verdicts(c.main, len(comparisons))]
        if published and published.status in ACTION_STATUSES:
            verdicts.append(
                ("warning", f"A run for this date is {published.status}. {published.reason}")
            )
        if grave := sum(finding.status != "ok" for finding in findings):
            counted = f"{grave:,} findings" if grave > 1 else "1 finding"
            verdicts.append(("warning", f"The data has {counted}: see the report."))
        verdicts.sort(key=lambda verdict: -STATUSES.index(verdict[0]))
        reason = " ".join(dict.fromkeys(sentence for _, sentence in verdicts))
        return cls(
            name,
            verdicts[0][0] if verdicts else "ok",
            reason,
            kind,
            (*findings,),
            by_side,
            published,
        )

    @property
    def needs_action(self) -> bool:
        return self.status in ("rejected", "failed")

    def status_of(self, backtest: Backtest) -> str:
        """What the tests alone say of one model on one side."""
        verdicts = _verdicts(backtest, len(self.comparisons))
        return max((status for status, _ in verdicts), key=STATUSES.index, default="ok")

    def without_forecasts(self) -> "SeriesBacktest":
        comparisons = {side: c.without_forecasts() for side, c in self.comparisons.items()}
        return replace(self, comparisons=comparisons)


def _verdicts(backtest: Backtest, sides: int) -> Iterator[tuple[str, str]]:
    """The sides share the false alarms, as each table's tests do. Red always counts."""
    side, tests = f"{backtest.spec.side.capitalize()}: " if sides > 1 else "", backtest.tests
    chances = tests["adjusted_p_value"] * sides
    beyond_chance = chances.min() < SIGNIFICANCE
    for verdict, reading in zip(tests["verdict"], tests["reading"], strict=True):
        if verdict == "red" or (verdict == "yellow" and beyond_chance):
            yield "rejected" if verdict == "red" else "warning", side + reading
    if beyond_chance and (failed := backtest.failed_tests):
        worst = chances[failed].idxmin()
        status = "rejected" if chances[worst] < REJECTION else "warning"
        # Kupiec's test fails a cautious VaR too, and a desk must know which it has.
        told = ["kupiec"] * ("kupiec" in failed) + [worst] * (status == "rejected")
        readings = (f" {tests.at[test, 'reading']}" for test in dict.fromkeys(told))
        yield (
            status,
            f"{side}Fails {', '.join(TITLES[test] for test in failed)}.{''.join(readings)}",
        )
    for flag in backtest.flags:
        rejects = flag.code in REJECTING
        yield ("rejected", side + flag.message) if rejects else ("warning", flag.message)
