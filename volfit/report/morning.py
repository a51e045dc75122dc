"""The morning report of a stored run.

Every series has its row. Views cost time and space, so a file holds them for the series that
matter most, within a budget, and the server renders any of them when it is opened.
"""

from datetime import date
from functools import partial

from markupsafe import Markup

from volfit.assessment.records import SeriesResult
from volfit.portfolios.positions import TOTAL
from volfit.report.actions import actions_of
from volfit.report.facts import by_urgency, currency_of, verdict_of
from volfit.report.overview import Overview, overview_of
from volfit.report.page import addressed, book_link, link_to, render
from volfit.report.portfolio import Desk
from volfit.report.series import FEW_SERIES, charted_views, plain_view
from volfit.report.series_table import series_table
from volfit.report.views import BOOKS_BUDGET, MOST_CHARTED, MOST_VIEWS, views_of, within
from volfit.store import Run, Store
from volfit.store.actions import shared_remedies
from volfit.store.rows import book_of

_OTHERS_CHARTED = 20  # in a large run, besides those that need action
_OTHERS_VIEWED = 100
_LISTED = 5  # on the first screen, of each kind


def render_run(store: Store, run: Run, *, brief: bool = False) -> str:
    """A stored run's morning report, as one HTML page that needs no network.

    Parameters
    ----------
    store : Store
    run : Run
    brief : bool, default False
        Draw charts only for the series that need action.

    Returns
    -------
    str

    Examples
    --------
    >>> from volfit.report import render_run
    >>> run = volfit.run("configs/desk.yaml", as_of="2026-11-20")
    >>> with volfit.open_store("configs/desk.yaml") as store:
    ...     "fx-desk" in render_run(store, run)
    True
    """
    overview = overview_of(run)
    return _page(store, run, overview, _views(store, run, overview, brief), served=False)


def render_served_run(store: Store, run: Run) -> str:
    """The same page without views: it fetches each from the server."""
    return _page(store, run, overview_of(run), {}, served=True)


def render_book(store: Store, run: Run, name: str) -> str:
    """A book's or a tag's view, as a fragment of its run's page."""
    desk = Desk(store, run, book_of(run, TOTAL), store.run_before(run.as_of, ()))
    return addressed(desk.view(name, served=True), store.config_path())


def _page(
    store: Store, run: Run, overview: Overview, views: dict[str, Markup], served: bool
) -> str:
    before = store.run_before(run.as_of, [one.series for one in run.series if one.needs_action])
    is_corrected = store.latest_revision(run.as_of) > run.revision
    desk = Desk(store, run, run.portfolio, before) if run.portfolio else None
    views = {link_to(name): view for name, view in views.items()}
    if desk and not served:
        views |= within(BOOKS_BUDGET, ((book_link(name), desk.view(name)) for name in desk.names))
    page = render(
        "run.html",
        run=run,
        before=before,
        correction=store.run(run.as_of, series=()) if is_corrected else None,
        restated=store.correction_before(run) if served else None,
        latest=store.last_date_before(date.max) if served else run.as_of,
        actions=actions_of(run, before),
        verdict=verdict_of(run),
        shared=shared_remedies(run.series),
        desk=desk,
        portfolio=desk and desk.summary(),
        groups=[(name or TOTAL, book_link(name)) for name in desk.names] if desk else [],
        overview=overview,
        table=series_table(run),
        currency=currency_of(run),
        views=views,
        served=served,
    )
    return addressed(page, store.config_path())


def _views(store: Store, run: Run, overview: Overview, brief: bool) -> dict[str, Markup]:
    ranked, urgent = _by_interest(run, overview), sum(one.needs_action for one in run.series)
    charted = len(ranked) if len(ranked) <= FEW_SERIES else urgent + _OTHERS_CHARTED
    viewed = len(ranked) if len(ranked) <= MOST_VIEWS else urgent + _OTHERS_VIEWED
    return views_of(
        {result.series: result for result in ranked[: min(viewed, MOST_VIEWS)]},
        charted_views(store, run, ranked[: min(urgent if brief else charted, MOST_CHARTED)]),
        partial(plain_view, run),
    )


def _by_interest(run: Run, overview: Overview) -> list[SeriesResult]:
    results = by_urgency(run)
    by_name = {result.series: result for result in results}
    held = [result for result in results if result.position]
    groups = (
        (result for result in results if result.needs_action),
        (result for result, _ in overview.moves[:_LISTED]),
        (breach.result for breach in overview.breaches[:_LISTED]),
        (by_name[item.name] for item in overview.alerts[:_LISTED]),
        (breach.result for breach in overview.breaches),
        (result for result in results if result.alerts),
        sorted(held, key=lambda result: -max((f.var_amount or 0 for f in result.risk), default=0)),
        (result for result in results if result.crosscheck),
        (result for result in results if result.status != "ok"),
        results,
    )
    return list({result.series: result for group in groups for result in group}.values())
