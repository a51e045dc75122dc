"""The backtests of many series, with a verdict on each: what the files and the report show."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

import pandas as pd

from volfit.backtesting.comparison import LOSSES, MCS, Comparison
from volfit.backtesting.margins import MarginBacktest
from volfit.backtesting.result import Backtest
from volfit.backtesting.verdict import STATUSES, SeriesBacktest
from volfit.display import Shown, Summary, first_rows
from volfit.fitting.specification.series import label as day_label
from volfit.options.backtest import Design
from volfit.risk.backtests.table import FEW_BREACHES
from volfit.risk.spec import as_percent
from volfit.strict_json import jsonable

FORMAT = 1
_TALLY = ("days", "breaches", "breach_rate", "kupiec_p", "zone", "zone_last_250", "bad_windows")
_COLUMNS = (
    *("series", "side", "model", "status", "days", "breaches", "expected", "breach_rate"),
    *("kupiec_p", "zone", "zone_last_250", "failed_tests", "bad_windows", "reason"),
)
_COUNTS = ("days", "breaches", "failed_tests", "bad_windows")
_HOW = {
    "fhs": "by filtered historical simulation: the forecast volatility times the tail of the "
    "window's standardised residuals",
    "historical": "from the window's returns as they fell",
    "parametric": "from the fitted distribution of the shocks",
    "gpd": "from a generalised Pareto tail over the worst tenth of the window's standardised "
    "residuals",
}
_VERDICTS = (
    "A breach is a loss above the day's VaR. The tests are judged together, with exact "
    "or simulated p-values, so that they give a right model a warning at most 5% of the time. "
    "The yellow zone counts as one of them. A series is rejected when they fail it at 1%, when its "
    "breaches are in the Basel red zone, over all the days or over the last 250, or when its "
    "losses come nowhere near its VaR or go far beyond its ES."
)
HYPOTHETICAL = (
    "The P&L of the portfolio and its books is hypothetical: today's positions, held unchanged "
    "through the past, with no trades, fees or carry. It is not what the desk made."
)


@dataclass(frozen=True, eq=False, repr=False)
class Evidence(Shown):
    """The backtests of a config's series and books, as `volfit.validate` returns them."""

    name: str
    as_of: date | None
    level: float
    es_level: float
    series: tuple[SeriesBacktest, ...]
    design: Design | None = None  # None for another system's forecasts, as is the method
    risk_method: str | None = None
    sources: Mapping[str, Sequence[str]] = field(default_factory=dict)  # what was inferred
    notes: tuple[str, ...] = ()
    versions: Mapping[str, str] = field(default_factory=dict)
    config: Mapping[str, Any] = field(default_factory=dict)
    margin: MarginBacktest | None = None

    @property
    def needs_action(self) -> bool:
        return any(series.needs_action for series in self.series)

    @property
    def headline(self) -> str:
        series, books = _statuses(self.singles), _statuses(self.books)
        parts = f"{series}; of the portfolio and its books, {books}" if series and books else ""
        parts = parts or series or books
        return f"Backtest of {self.name}{f' to {self.as_of}' if self.as_of else ''}: {parts}"

    @property
    def books(self) -> list[SeriesBacktest]:
        """The portfolio and its books. They share their series, so no tally counts them."""
        return [one for one in self.series if self.design and one.kind == "pnl"]

    @property
    def singles(self) -> list[SeriesBacktest]:
        return [one for one in self.series if not (self.design and one.kind == "pnl")]

    @property
    def weakness(self) -> str:
        """Why a pass shows little, if it does."""
        expected = self.table.groupby("series")["expected"].min().dropna()
        if not len(few := expected[expected < FEW_BREACHES]):
            return ""
        which = "each series" if len(few) == len(expected) else f"{len(few):,} of the series"
        return (
            f"The tests are weak: they expect no more than {few.max():,.1f} breaches on {which}, "
            "so a wrong model would often pass. Test more days."
        )

    def summary(self) -> Summary:
        table = self.table.set_index("series").filter(["side", "status", "breaches", "expected"])
        return Summary(self.headline, [first_rows(table), *filter(None, [self.weakness])])

    @property
    def span(self) -> str:
        return (self.design or Design()).span

    @property
    def method(self) -> tuple[str, ...]:
        """How the evidence was made, in plain paragraphs."""
        var, es = (as_percent(level) for level in (self.level, self.es_level))
        if not (self.design and self.risk_method):
            return f"The P&L and the one-day {var} VaR come from another system.", _VERDICTS
        return (
            f"{self.design} No forecast uses its own day or a later one. A window that cannot be "
            "fitted takes the last good parameters, and is marked.",
            f"{self.span} {var} VaR and {es} ES are made {_HOW[self.risk_method]}.",
            *[HYPOTHETICAL] * bool(self.books),
            _VERDICTS,
            "Models are compared with one another and with EWMA, whose VaR is made in the same "
            "way, by QLIKE (volatility) and quantile loss (VaR). Lower is better, and a "
            "Diebold-Mariano test says whether a lead is beyond chance. The model confidence "
            "set holds those that may be the best, allowing for how many are compared.",
        )

    def comparisons(self) -> Iterator[tuple[str, str, Comparison]]:
        """Each series' name, side and comparison."""
        for series in self.series:
            yield from ((series.name, *item) for item in series.comparisons.items())

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each series and side, on the model in use."""
        rows: list[dict[str, Any]] = []
        for series in self.series:
            verdict: dict[str, Any] = {
                "series": series.name,
                "status": series.status,
                "reason": series.reason,
            }
            mains = [comparison.main for comparison in series.comparisons.values()]
            rows += [
                verdict | _tally(main) | {"failed_tests": len(main.failed_tests)} for main in mains
            ] or [verdict]
        return pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_COUNTS, "Int64"))

    @cached_property
    def pooled(self) -> pd.DataFrame:
        """A row for each model and side, over the series that are no book.

        Kupiec's test passes as it does in each series' table, where the tests are judged together.
        """
        columns = ["model", "side", "series", "days", "breaches", "pass_kupiec", "red"]
        rows = []
        for side, comparison in (item for s in self.singles for item in s.comparisons.items()):
            best = [comparison.best(loss) for loss in LOSSES]
            for label, b in comparison.backtests.items():
                counts = (1, b.days, b.breaches, "kupiec" not in b.failed_tests, b.zone == "red")
                rows.append((label, side, *counts, *(label == winner for winner in best)))
        table = pd.DataFrame(rows, columns=columns + [f"best_{loss}" for loss in LOSSES])
        table = table.groupby(["model", "side"], sort=False).sum()
        table.insert(3, "breach_rate", table["breaches"] / table["days"])
        return table.assign(pass_kupiec=table["pass_kupiec"] / table["series"])

    def to_dict(self) -> dict[str, Any]:
        """Everything but the daily forecasts, as strict JSON holds it."""
        document = {
            "format": FORMAT,
            "name": self.name,
            "as_of": self.as_of and self.as_of.isoformat(),
            "needs_action": self.needs_action,
            "level": self.level,
            "es_level": self.es_level,
            "method": self.risk_method,
            "design": self.design and asdict(self.design),
            "sources": dict(self.sources),
            "notes": self.notes,
            "versions": dict(self.versions),
            "config": dict(self.config),
            "pooled": self.pooled.reset_index().to_dict("records"),
            "margin": self.margin and self.margin.to_dict(),
            "series": [_series_record(series) for series in self.series],
        }
        return jsonable(document)


def _statuses(series: Sequence[SeriesBacktest]) -> str:
    counts = Counter(one.status for one in series)
    return ", ".join(f"{counts[status]:,} {status}" for status in STATUSES if counts[status])


def _tally(backtest: Backtest) -> dict[str, Any]:
    spec, figures = backtest.spec, {key: getattr(backtest, key) for key in _TALLY}
    expected = round(figures["days"] * (1 - spec.level), 9)
    return {"side": spec.side, "model": backtest.label, "expected": expected, **figures}


def _series_record(series: SeriesBacktest) -> dict[str, Any]:
    comparisons = series.comparisons
    return {
        "series": series.name,
        "status": series.status,
        "reason": series.reason,
        "kind": series.kind,
        "run": series.published and asdict(series.published),
        "findings": [asdict(finding) for finding in series.findings],
        "backtests": [
            _tally(backtest)
            | {loss: comparison.table.at[label, loss] for loss in (*LOSSES, *MCS.values())}
            | {
                "in_use": backtest is comparison.main,
                "breach_dates": [day_label(day) for day in backtest.breached.index],
                "flags": [asdict(flag) for flag in backtest.flags],
                "tests": backtest.tests.to_dict("index"),
            }
            for comparison in comparisons.values()
            for label, backtest in comparison.backtests.items()
        ],
        "pairs": [
            {"side": side, **pair}
            for side, comparison in comparisons.items()
            for pair in comparison.pairs.to_dict("records")
        ],
        "failures": {k: why for c in comparisons.values() for k, why in c.failures.items()},
    }
