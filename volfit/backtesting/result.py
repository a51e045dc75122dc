"""One forecaster's record on one series: its forecasts, and the tests of them."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from volfit.backtesting.flags import column_flags, size_flags, window_flags
from volfit.display import Shown, Summary, axes_for, figure
from volfit.errors import InputError
from volfit.fitting.specification.series import label as day_label
from volfit.flags import Flag
from volfit.options.backtest import Design
from volfit.risk import RiskSpec
from volfit.risk.spec import as_percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes
_NO_FORECASTS = pd.DataFrame()


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(Shown):
    """One forecaster's record: `forecasts` has a row for each period, and `tests` for each test."""

    name: Any
    label: str  # the model, or another system's column
    spec: RiskSpec
    design: Design | None  # None for another system's forecasts
    forecasts: pd.DataFrame  # indexed by the day forecast
    tests: pd.DataFrame
    subject: str  # such as '99% VaR and 97.5% ES (long, fhs), 2020-01-02 to 2023-12-29'
    days: int  # that the tests cover; or periods, beyond a horizon of one day
    bad_windows: int
    flags: tuple[Flag, ...]

    @classmethod
    def of(
        cls,
        name: Any,
        label: str,
        spec: RiskSpec,
        design: Design | None,
        forecasts: pd.DataFrame,
        tests: pd.DataFrame,
        fewest: int | None = None,
    ) -> "Backtest":
        """`fewest` is the days behind any of the forecasts, if known."""
        days = int((forecasts["var"] + forecasts["realised"]).count())
        bad = int((forecasts["status"] != "ok").sum()) if design else 0
        flags = (
            window_flags(forecasts, spec, design, fewest)
            if design
            else column_flags(forecasts, days)
        )
        subject, found = _subject(forecasts, spec, design), (*flags, *size_flags(forecasts, spec))
        return cls(name, label, spec, design, forecasts, tests, subject, days, bad, found)

    def without_forecasts(self) -> "Backtest":
        """Every other figure stays. The daily rows are nearly all of the memory."""
        return replace(self, forecasts=_NO_FORECASTS)

    @property
    def span(self) -> str:
        return (self.design or Design()).span

    @property
    def breaches(self) -> int:
        return int(self.tests.at["traffic_light", "statistic"])

    @property
    def breach_rate(self) -> float:
        return self.breaches / self.days

    @property
    def kupiec_p(self) -> float:
        return float(self.tests.at["kupiec", "p_value"])

    @property
    def zone(self) -> str:
        """The Basel traffic light over all the days."""
        return self.tests.at["traffic_light", "verdict"]

    @property
    def zone_last_250(self) -> str:
        return self.tests["verdict"].get("traffic_light_last_250", self.zone)

    @property
    def failed_tests(self) -> list[str]:
        return self.tests.index[self.tests["verdict"] == "fail"].tolist()

    def summary(self) -> Summary:
        name, tests = "" if self.name is None else f"{self.name}: ", self.tests
        to_read = (tests.index == "kupiec") | ~tests["verdict"].isin(["pass", "green"])
        parts = [
            f"{self.span} {self.subject}. {self.design or ''}".strip(),
            tests.drop(columns="reading").rename_axis(None),
            *(f"{test}: {reading}" for test, reading in tests["reading"][to_read].items()),
            *(f"Note: {flag}" for flag in self.flags),
        ]
        return Summary(f"{name}backtest of {self.label}", parts)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each period's outcome against its VaR and ES, with the breaches marked."""
        ax, days = self.plot_outcomes(ax, self.summary().title), self.forecasts
        for column, name, style in ("var", "VaR", "-"), ("es", "ES", ":"):
            if column in days:
                ax.plot(self.spec.sign * days[column], style, linewidth=1, label=name)
        breaches = days["realised"][days["breach"].astype(bool)]
        label = f"{breaches.size:,} breached, {self.days * (1 - self.spec.level):.1f} expected"
        ax.plot(breaches, "o", color="C3", markersize=4, label=label)
        ax.legend()
        return ax

    def plot_outcomes(self, ax: "Axes | None", title: str) -> "Axes":
        if self.forecasts.empty:
            raise InputError("This backtest did not keep its forecasts, so there is none to draw.")
        ax = axes_for(ax, f"{title}\n{self.span} {self.subject}")
        ax.plot(self.forecasts["realised"], color="0.7", linewidth=0.5, label="realised")
        ax.yaxis.set_major_formatter(lambda value, _: figure(round(float(value), 12)))
        return ax


def _subject(forecasts: pd.DataFrame, spec: RiskSpec, design: Design | None) -> str:
    (level, es_level), days = spec.levels, forecasts.index
    es = f" and {as_percent(es_level)} ES" if "es" in forecasts else ""
    how = f" ({spec.side}, {spec.method})" if design else ""
    return f"{as_percent(level)} VaR{es}{how}, {day_label(days[0])} to {day_label(days[-1])}"
