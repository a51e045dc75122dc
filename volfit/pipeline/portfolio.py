"""A run's portfolio: its positions' figures together, and its status."""

from collections.abc import Collection, Mapping
from datetime import date

from volfit.assessment.assess import status_of
from volfit.assessment.records import Inputs, SeriesResult
from volfit.assessment.windows import forecaster_of
from volfit.config import Settings
from volfit.errors import InputError, VolfitError, listing, suggestion
from volfit.flags import STATUSES, worst
from volfit.forecasting import Forecaster
from volfit.pipeline.stress import Histories, with_stress
from volfit.portfolios import Factor, Portfolio, PortfolioRisk
from volfit.store.records import Contribution, PortfolioFigure, PortfolioResult
from volfit.strict_json import jsonable


def held_portfolio(
    settings: Settings,
    results: Mapping[str, SeriesResult],
    inputs: Inputs,
    as_of: date,
    forecasters: Mapping[str, Forecaster],
    histories: Histories | None = None,
) -> Portfolio:
    """A series that is not among the forecasters is filtered again from its record."""

    def supply(names: Collection[str]) -> dict[str, Factor]:
        if absent := [name for name in names if name not in results]:
            hint = suggestion(absent[0], results)
            raise InputError(f"The data has no series for the position in {listing(absent)}.{hint}")
        if failed := [name for name in names if results[name].var is None]:
            raise InputError(f"There are no figures for the position in {listing(failed)}.")
        return {
            name: Factor.of(
                forecasters.get(name) or forecaster_of(results[name], inputs, as_of),
                str(results[name].kind),
            )
            for name in names
        }

    return Portfolio(
        dict(sorted(settings.positions.items())),
        supply,
        histories or Histories(results, inputs, as_of),
    )


def portfolio_of(
    settings: Settings,
    results: Mapping[str, SeriesResult],
    inputs: Inputs,
    as_of: date,
    forecasters: Mapping[str, Forecaster],
) -> PortfolioResult:
    """Figures that left a position out would look whole, so there are none without all."""
    asked, histories = settings.risk_options(), Histories(results, inputs, as_of)
    try:
        book = held_portfolio(settings, results, inputs, as_of, forecasters, histories)
        risks = [
            book.risk(asked.level, horizon, asked.es_level, asked.method, asked.paths, asked.seed)
            for horizon in asked.horizons
        ]
    except VolfitError as error:
        return PortfolioResult("failed", str(error), settings.currency)
    held = [results[name] for name, amount in sorted(settings.positions.items()) if amount]
    findings = [(status_of(flag.code), flag.message) for risk in risks for flag in risk.flags]
    for status in {result.status for result in held}:
        blamed = listing([result.series for result in held if result.status == status])
        findings.append((status, f"It holds {blamed}, whose status is {status}."))
    findings.sort(key=lambda finding: -STATUSES.index(finding[0]))
    result = PortfolioResult(
        worst(status for status, _ in findings),
        " ".join(dict.fromkeys(message for status, message in findings if status != "ok")),
        settings.currency,
        book.dates.size,
        tuple(map(_figure, risks)),
        max((result.last_date for result in held if result.last_date is not None), default=None),
        risks[0].filled,
    )
    return with_stress(result, settings, book, histories)


def _figure(risk: PortfolioRisk) -> PortfolioFigure:
    contributions = tuple(Contribution(*jsonable(row)) for row in risk.contributions.itertuples())
    errors = risk.var_error or None, risk.es_error or None
    return PortfolioFigure(
        risk.horizon, jsonable(risk.var), jsonable(risk.es), *errors, contributions
    )
