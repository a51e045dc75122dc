"""What `volfit fit` prints: everything about one series, or a line for each of many."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from volfit.assessment.assess import Assessment
from volfit.assessment.jobs import Work
from volfit.assessment.records import RiskFigure, SeriesResult
from volfit.cli.series_table import event_words, series_table
from volfit.cli.terminal import json_text, printable, size, with_amount
from volfit.display import Summary, save_figure, with_share
from volfit.errors import InputError, SettingError
from volfit.fitting import Fit
from volfit.fitting.specification.series import label
from volfit.risk import Risk
from volfit.risk.spec import as_percent
from volfit.strict_json import jsonable


@dataclass
class Output:
    work: Work
    assessments: list[Assessment]
    horizons: Sequence[int]  # to show; the next day is always assessed
    diagnostics: bool
    profile: bool
    bootstrap: int

    def __post_init__(self) -> None:
        unread = self.work.unread.items()
        self.assessments += [Assessment(SeriesResult(name, "failed", why)) for name, why in unread]
        if not any(each.forecaster for each in self.assessments):
            results = (each.result for each in self.assessments[:10])
            raise InputError("\n".join(f"{result.series}: {result.reason}" for result in results))

    def json(self) -> str:
        documents = [self._document(each) for each in self.assessments]
        return json_text(jsonable(documents if len(documents) > 1 else documents[0]))

    def text(self) -> str:
        checked = any(each.result.crosscheck for each in self.assessments)
        is_detailed = checked or self.diagnostics or self.profile or self.bootstrap
        if is_detailed or len(self.assessments) == 1:
            return printable("\n\n\n".join(map(self._page, self.assessments)))
        return printable(self._overview())

    def save_plot(self, path: str) -> None:
        (first, *others) = self.assessments
        if others:
            raise SettingError("--plot draws one series: choose it with --column.")
        if fit := first.fit or first.forecaster:
            save_figure(fit.plot(), path)

    def _risks(self, one: Assessment) -> list[tuple[RiskFigure, Risk]]:
        pairs = zip(one.result.risk, one.risks, strict=True)
        return [(figure, risk) for figure, risk in pairs if risk.horizon in self.horizons]

    def _forecast(self, one: Assessment, forecaster: Fit) -> pd.DataFrame:
        risk, rules = self.work.plan.risk, one.result.recipe.rules if one.result.recipe else {}
        horizon = max(self.horizons)
        return forecaster.forecast(horizon, rules.get("calendar"), risk.seed, risk.path_count)

    def _tables(self, one: Assessment) -> Iterator[tuple[str, pd.DataFrame]]:
        if one.selection:
            yield "ranking", one.selection.table
        if one.fit and self.profile:
            yield "profile_intervals", one.fit.interval()
        if one.fit and self.bootstrap and one.fit.has_maximum:
            yield "bootstrap_intervals", one.fit.bootstrap(self.bootstrap).interval()
        if one.fit and self.diagnostics:
            yield "diagnostics", one.fit.diagnostics()

    def _document(self, one: Assessment) -> dict[str, Any]:
        """The run's record of the series, with its estimate at the top level."""
        record = asdict(one.result)
        document = {key: record[key] for key in ("series", "status", "reason", "findings")}
        if one.forecaster is None:
            return document
        risks = [asdict(figure) | asdict(risk) for figure, risk in self._risks(one)]
        return document | {
            "as_of": one.forecaster.returns.index[-1],
            "nobs": (one.fit or one.forecaster).nobs,
            **(record["estimate"] or {}),
            **{key: record[key] for key in ("fallback", "crosscheck", "events") if record[key]},
            "volatility": one.result.volatility,
            **{key: risks[0][key] for key in ("var", "es", "level", "es_level")},
            "risk": risks,
            "forecast": self._forecast(one, one.forecaster).to_dict("records"),
            **{name: rows.to_dict("index") for name, rows in self._tables(one)},
        }

    def _page(self, one: Assessment) -> str:
        result = one.result
        if one.forecaster is None:
            return f"{result.series}: failed. {result.reason}"
        parts = [(one.fit or one.forecaster).summary(self.work.plan.fitting.std_errors)]
        if check := result.crosscheck:
            title = f"Against arch: {check.verdict.replace('_', ' ')}"
            parts.append(Summary(title, [check.reason, pd.DataFrame(check.table).T]))
        for name, rows in self._tables(one):
            readings = [f"{test}: {text}" for test, text in rows.get("reading", {}).items()]
            figures = rows.drop(columns="reading", errors="ignore").rename_axis(None)
            parts.append(Summary(name.replace("_", " ").capitalize(), [figures, *readings]))
        days = self._forecast(one, one.forecaster)[["date", "volatility", "cumulative_volatility"]]
        days = days.assign(date=days["date"].map(label)).rename_axis(None)
        if len(days) > 1:
            places = np.unique(np.geomspace(1, len(days), 12).round().astype(int))
            parts.append(Summary("Forecast", [days.loc[places]]))
        volatility = one.forecaster.next_volatility
        yearly = volatility * (result.periods_per_year or 0) ** 0.5
        lines = [
            f"Volatility for {days.at[1, 'date']}: {size(volatility, result.kind)} "
            f"({size(yearly, result.kind)} a year)",
            *(_risk(figure, risk, result.kind) for figure, risk in self._risks(one)),
            *(f"Due: {event_words(e, result.kind)}" for e in result.events if e.horizon),
        ]
        notes = [f"{f.status.upper()}: {f.message}" for f in result.findings if f.status != "ok"]
        status = Summary(f"Status: {result.status}", notes)
        return "\n\n".join([*map(repr, parts), "\n".join(lines), repr(status)])

    def _overview(self) -> str:
        results, risk = [one.result for one in self.assessments], self.work.plan.risk
        grid, legend = series_table(results, risk.level, risk.es_level, in_money=True)
        reasons = [f"{result.series}: {result.reason}" for result in results if result.reason]
        legend.append("Use --column for one series in full.")
        return repr(Summary(grid, [" ".join(legend), *reasons]))


def _risk(figure: RiskFigure, risk: Risk, kind: str | None) -> str:
    def told(value: float | None, error: float | None, amount: float | None) -> str:
        text = size(value, kind) + (f" ± {size(error, kind)}" if error else "")
        return with_amount(with_share(text, value, kind, risk.side), amount)

    var = told(figure.var, figure.var_error, figure.var_amount)
    es = told(figure.es, figure.es_error, figure.es_amount)
    levels = as_percent(risk.level), as_percent(risk.es_level)
    how = f"({risk.side}, {risk.method})"
    return f"{risk.horizon}-day {levels[0]} VaR {var}, {levels[1]} ES {es} {how}"
