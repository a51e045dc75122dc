"""The morning report's table of all series."""

from functools import partial
from math import sqrt

from volfit.assessment.records import Score, SeriesResult
from volfit.ingest.quality.remedies import without_remedies
from volfit.portfolios.holdings import Holding
from volfit.report import facts, formats
from volfit.report.contributors import tags_of
from volfit.report.formats import fixed, measure
from volfit.report.table import ZONES, Cell, Column, HtmlTable, figure, table_of, traffic_light
from volfit.risk.spec import as_percent
from volfit.store.records import Run


def series_table(run: Run) -> HtmlTable:
    var, es = f"{as_percent(run.var_level)} VaR", f"{as_percent(run.es_level)} ES"
    money = facts.currency_of(run)
    longest = max((f.horizon for result in run.series for f in result.risk), default=1)
    longer = Column(var, f"{longest} days", partial(_longer_var, longest))

    def held(result: SeriesResult) -> list[Holding]:
        return run.portfolio.holding(result.series) if run.portfolio else []

    def words(result: SeriesResult) -> str:
        own = held(result)
        return " ".join(sorted({*(row.book for row in own), *(t for r in own for t in tags_of(r))}))

    columns = [
        Column("Status", "", _status, "text"),
        Column("Volatility", "a day", lambda r: figure(r.volatility, measure, r.kind)),
        Column("Volatility", "a year", _yearly),
        Column(var, "1 day", lambda r: _loss(r.var, r)),
        Column(es, "1 day", lambda r: _loss(r.es, r)),
        *([longer] if longest > 1 else []),
        Column(
            "VaR change",
            "since last run",
            lambda r: figure(facts.var_change(r), formats.change),
            optional=True,
        ),
        Column("Traffic light", "breaches / days", _light, "text", True),
        Column("Position", money, lambda r: figure(r.position, fixed), optional=True),
        Column("Position VaR", f"{money}, 1 day", _money_var, optional=True),
        Column("Books", "that hold it", lambda r: _books(held(r)), "text", True),
        Column("Note", "", _note, "note", True),
    ]
    filters = {
        "Needs action": lambda r: r.needs_action,
        "Warnings": lambda r: r.status == "warning",
        "Breaches": lambda r: any(outcome.breach for _, outcome in facts.outcomes_of(r)),
        "Alerts": facts.alerts_of,
        "Positions": lambda r: r.position is not None,
        "Cross-checked": lambda r: r.crosscheck,
    }
    return table_of(facts.by_urgency(run), columns, filters, words)


def _books(held: list[Holding]) -> Cell:
    first, *others = sorted({row.book for row in held if row.book}) or [""]
    return Cell(first, aside=f"and {len(others):,} more" * bool(others)) if first else Cell()


def _status(result: SeriesResult) -> Cell:
    status = facts.shown_status(result)
    return Cell(status, facts.gravity_of(result) + result.needs_action, status)


def _yearly(result: SeriesResult) -> Cell:
    if result.volatility is None or not result.periods_per_year:
        return Cell()
    return figure(result.volatility * sqrt(result.periods_per_year), measure, result.kind)


def _longer_var(horizon: int, result: SeriesResult) -> Cell:
    var = next((f.var for f in result.risk if f.horizon == horizon), None)
    return _loss(var, result)


def _loss(value: float | None, result: SeriesResult) -> Cell:
    return figure(value, formats.loss, result.kind)


def _money_var(result: SeriesResult) -> Cell:
    amounts = (f.var_amount for f in result.risk if f.horizon == 1 and f.var_amount is not None)
    return figure(next(amounts, None), fixed)


def _light(result: SeriesResult) -> Cell:
    """Of the side that is held, or else of the one that has fared worst."""
    worst = max(result.exposed_scores, key=_severity, default=None)
    if worst is None:
        return Cell()
    side = f" {worst.side}" if len(result.scores) > 1 and worst.breaches else ""
    return traffic_light(worst.zone, f"{worst.breaches} / {worst.days}{side}")


def _severity(score: Score) -> tuple[int, int]:
    return ZONES.index(score.zone), score.breaches


def _note(result: SeriesResult) -> Cell:
    text = without_remedies(result.reason) or " ".join(alert.message for alert in result.alerts)
    return Cell(text) if text else Cell()
