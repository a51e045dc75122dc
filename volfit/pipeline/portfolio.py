"""A run's portfolio: its positions' figures together, and its status."""

from collections.abc import Mapping
from datetime import date

from volfit.assessment.records import Inputs, SeriesResult
from volfit.assessment.windows import forecaster_of
from volfit.config import Settings
from volfit.errors import InputError, VolfitError, listing, suggestion
from volfit.flags import worst
from volfit.options.risk import RiskOptions
from volfit.portfolios import Position, Scenarios, portfolio_risk
from volfit.risk import RiskSpec
from volfit.store.records import Contribution, Portfolio, PortfolioFigure


def portfolio_of(
    settings: Settings, results: Mapping[str, SeriesResult], inputs: Inputs, as_of: date
) -> Portfolio:
    """Figures that left a position out would look whole, so there are none without all."""
    try:
        _require_figures(settings, results)
        held = [results[name] for name in sorted(settings.positions)]
        scenarios = Scenarios(
            [
                Position(forecaster_of(r, inputs, as_of), settings.positions[r.series], str(r.kind))
                for r in held
            ]
        )
        risk = settings.risk_options()
        figures = [_figure(scenarios, risk, horizon) for horizon in risk.horizons]
    except VolfitError as error:
        return Portfolio("failed", str(error), settings.currency)
    status = worst(result.status for result in held)
    blamed = [result.series for result in held if result.status == status != "ok"]
    reason = f"It holds {listing(blamed)}, whose status is {status}." if blamed else ""
    return Portfolio(status, reason, settings.currency, scenarios.dates.size, tuple(figures))


def _require_figures(settings: Settings, results: Mapping[str, SeriesResult]) -> None:
    if absent := [name for name in settings.positions if name not in results]:
        hint = suggestion(absent[0], results)
        raise InputError(f"The data has no series for the position in {listing(absent)}.{hint}")
    if failed := [name for name in settings.positions if results[name].var is None]:
        raise InputError(f"There are no figures for the position in {listing(failed)}.")


def _figure(scenarios: Scenarios, risk: RiskOptions, horizon: int) -> PortfolioFigure:
    spec = RiskSpec(risk.level, risk.es_level, horizon, method=risk.method)
    answer = portfolio_risk(spec, scenarios.pnl(spec, risk.path_count, risk.seed))
    shares = answer.var_contributions.tolist(), answer.es_contributions.tolist()
    contributions = tuple(
        Contribution(position.forecaster.name, position.amount, var, es)
        for position, var, es in zip(scenarios.positions, *shares, strict=True)
    )
    total = answer.total
    errors = total.var_error or None, total.es_error or None
    return PortfolioFigure(horizon, total.var, total.es, *errors, contributions)
