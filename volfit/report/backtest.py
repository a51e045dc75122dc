"""The validation report of a backtest: method, data, tests and the models compared."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from markupsafe import Markup

from volfit.backtesting import Backtest, Evidence, SeriesBacktest
from volfit.backtesting.evidence import HYPOTHETICAL
from volfit.backtesting.verdict import STATUSES
from volfit.display import counted
from volfit.ingest.quality.remedies import without_remedies
from volfit.report.actions import Item, grouped
from volfit.report.charts import Chart, Trace, chart, marks
from volfit.report.conclusions import conclusion, contests_of, outcomes_of, standings_of
from volfit.report.formats import day, fixed, in_percent, p_value, percent
from volfit.report.page import link_to, render
from volfit.report.table import Cell, Column, HtmlTable, figure, table_of, traffic_light
from volfit.report.views import MOST_CHARTED, MOST_VIEWS, views_of
from volfit.risk.backtests.table import SIGNIFICANCE
from volfit.risk.spec import as_percent


def render_backtest(validation: Evidence) -> str:
    """One self-contained page."""
    ranked = sorted(validation.series, key=lambda one: -_gravity(one.status))
    actions = [
        Item(one.name, link_to(one.name), one.status, one.reason)
        for one in ranked
        if one.needs_action
    ]
    views = views_of({one.name: one for one in ranked[:MOST_VIEWS]}, _charted(ranked), _view)
    page = render(
        "validation.html",
        validation=validation,
        actions=grouped(actions),
        urgent=len(actions),
        standings=standings_of(validation.singles),
        conclusion=conclusion(validation.singles),
        contests=contests_of(validation.singles),
        books=[(one, outcomes_of(one)) for one in validation.books if one.comparisons],
        hypothetical=HYPOTHETICAL,
        tallies=_tallies(validation),
        table=_table(validation),
        views={link_to(name): view for name, view in views.items()},
        served=False,
    )
    return str(page)


def may_be_charted(status: str, earlier: Counter[str]) -> bool:
    """Whether a series can still get charts, given the earlier series' charts by their status."""
    return sum(earlier[graver] for graver in STATUSES[_gravity(status) :]) < MOST_CHARTED


def charts_of(one: SeriesBacktest) -> int:
    return sum(len(comparison.backtests) for comparison in one.comparisons.values())


def _charted(ranked: list[SeriesBacktest]) -> Iterator[tuple[str, Markup]]:
    drawn = 0
    for one in ranked:
        if drawn >= MOST_CHARTED:
            return
        drawn += charts_of(one)
        yield one.name, _view(one, charted=True)


def _gravity(status: str) -> int:
    return STATUSES.index(status)


def _tallies(validation: Evidence) -> dict[str, Counter[str]]:
    """How often each test gave each verdict, and how often it would have failed by itself."""
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for comparison in (c for one in validation.singles for c in one.comparisons.values()):
        for row in comparison.main.tests.itertuples():
            tallies[row.Index].update([row.verdict, *["alone"] * bool(row.p_value < SIGNIFICANCE)])
    return tallies


def _table(validation: Evidence) -> HtmlTable:
    columns = [
        Column("Status", "", lambda r: Cell(r.status, _gravity(r.status), r.status), "text"),
        Column("Model", "in use", lambda r: _text(r.model), "text"),
        Column("Side", "", lambda r: _text(r.side), "text"),
        Column("Days", "out of sample", lambda r: figure(r.days, fixed)),
        Column("Breaches", "days", lambda r: figure(r.breaches, fixed)),
        Column("Expected", "days", lambda r: figure(r.expected, fixed, 1)),
        Column("Breach rate", "of days", lambda r: figure(r.breach_rate, percent)),
        Column("Kupiec", "p-value", lambda r: figure(r.kupiec_p, p_value)),
        Column("Traffic light", "all days", lambda r: traffic_light(r.zone), "text"),
        Column("Traffic light", "last 250", lambda r: traffic_light(r.zone_last_250), "text"),
        Column("Tests failed", "at 5%", lambda r: figure(r.failed_tests, fixed)),
        Column("Bad windows", "days", lambda r: figure(r.bad_windows, fixed)),
        Column("Note", "", lambda r: _text(without_remedies(r.reason)), "note", optional=True),
    ]
    urgent = {one.name for one in validation.series if one.needs_action}
    filters = {
        "Needs action": lambda r: r.series in urgent,
        "Warnings": lambda r: r.status == "warning",
        "Failed a test": lambda r: r.failed_tests > 0,
    }
    frame = validation.table
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("Int64"), float))  # NaN for pd.NA
    rows = sorted(frame.itertuples(), key=lambda r: r.series not in urgent)
    return table_of(rows, columns, filters)


def _text(value: object) -> Cell:
    return Cell(value) if value and isinstance(value, str) else Cell()


def _view(one: SeriesBacktest, charted: bool = False) -> Markup:
    comparisons = one.comparisons if charted else {}
    charts = {
        (side, label): _forecasts(backtest, one.kind)
        for side, comparison in comparisons.items()
        for label, backtest in comparison.backtests.items()
    }
    return render("validated.html", one=one, charts=charts, hypothetical=HYPOTHETICAL)


def _forecasts(backtest: Backtest, kind: str | None) -> Chart:
    frame, spec = backtest.forecasts, backtest.spec
    realised, breaches = frame["realised"].to_numpy(), frame["breach"].to_numpy()
    what = {"level": "Change", "pnl": "P&L"}.get(str(kind), "Log return")
    traces = [
        Trace(what, "bars", realised),
        Trace(f"{as_percent(spec.level)} VaR", "published", spec.sign * frame["var"]),
        Trace("Breach", "breach", marks(realised, breaches)),
    ]
    if "status" in frame:
        traces.append(Trace("Bad window", "ring", marks(0.0, frame["status"] != "ok")))
    first, last = map(day, frame.index[[0, -1]].tolist())
    reading = (
        f"{counted(int(breaches.sum()), 'breach', 'breaches')} from {first} to {last}. "
        "Each VaR is a forecast for the day that it is drawn on."
    )
    unit = "" if in_percent(kind) else ", in the input's units"
    return chart(f"{what} against VaR, out of sample{unit}", reading, frame.index, traces, kind)
