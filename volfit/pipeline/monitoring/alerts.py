"""What has moved since the run before. An alert changes no figure and no status."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from typing import Any

from volfit.assessment.records import Day, Estimate, Previous, Score, SeriesResult
from volfit.config import AlertsSection
from volfit.errors import listing
from volfit.flags import ACTION_STATUSES, Flag
from volfit.store.records import PortfolioResult, Run


def compared(run: Run, before: Run | None, limits: AlertsSection) -> Run:
    """The run with each series' figures in the run before, and with its alerts."""
    earlier = before.by_series if before else {}
    since = (before or run).as_of
    series = tuple(
        _compared(one, earlier.pop(one.series, None), since, limits) for one in run.series
    )
    notes, missing = run.notes, _missing(run, before) if before else {}
    if gone := [name for name, one in earlier.items() if one.recipe and name not in missing]:
        message = f"No longer among the series, as they were on {since}: {listing(gone)}."
        notes += (Flag("series_gone", message),)
    portfolio = run.portfolio
    if portfolio:
        then = before.portfolio if before else None
        old = {book.book: book for book in then.every_book} if then else {}
        whole, *books = (
            _compared_book(book, old.get(book.book), since, limits) for book in portfolio.every_book
        )
        began = {
            (use.book, use.measure): then.excess(use).since or since
            for use in (then.limits if then else ())
            if then and use.status == "breach"
        }
        excesses = (
            replace(one, since=began.get((one.book, one.measure), run.as_of))
            for one in whole.excesses
        )
        portfolio = replace(whole, books=tuple(books), excesses=tuple(excesses))
    return replace(run, series=series, notes=notes, portfolio=portfolio, missing=missing)


def _missing(run: Run, before: Run) -> dict[str, date]:
    """The series that have left their source, unless a change in the config explains it."""
    now, then = {*map(_read, run.config.get("data", ()))}, before.config.get("data", ())
    sources = {name: one.recipe.source for name, one in before.by_series.items() if one.recipe}
    kept = {number for number, source in enumerate(then) if _read(source) in now}
    seen = {name: before.as_of for name, number in sources.items() if number in kept}
    rules, present = run.config.get("series", {}), run.by_series
    return {
        name: day
        for name, day in (before.missing | seen).items()
        if name not in present and not rules.get(name, {}).get("ignore")
    }


def _read(source: dict[str, Any]) -> tuple[str, ...]:
    """What decides which series a source gives."""
    keys = "path", "url", "query", "sheet", "columns", "name", "prefix"
    return tuple(str(source.get(key)) for key in keys)


def _compared_book(
    book: PortfolioResult, before: PortfolioResult | None, before_date: date, limits: AlertsSection
) -> PortfolioResult:
    var = before.var if before else None
    if book.score and before:
        book = replace(book, score=_news_in(book.score, before.last_date))
    alerts = tuple(_of_portfolio(book, var, before_date, limits))
    return replace(book, previous_var=var, alerts=alerts)


def _news_in(score: Score, seen: Day | None) -> Score:
    """A day's move is told once. On a run for another market's day there is no new one."""
    return replace(score, latest=None) if score.latest and score.latest.date == seen else score


def _of_portfolio(
    portfolio: PortfolioResult, before: float | None, before_date: date, limits: AlertsSection
) -> Iterator[Flag]:
    if (score := portfolio.score) and (day := score.latest) and day.breach:
        loss = f"The loss on {day.date} was {-day.realised:,.0f}"
        yield Flag("breach", f"{loss}, past the VaR of {day.var:,.0f}.")
    if score and score.zone != "green":
        yield _light("The", score)
    if before and portfolio.var:
        yield from _var_move(before, portfolio.var, f"{before_date}", limits)


def _var_move(before: float, now: float, since: str, limits: AlertsSection) -> Iterator[Flag]:
    if abs(change := now / before - 1) > limits.var_move:
        yield Flag("var_move", f"VaR moved by {change:+.0%} since {since}.")


def _light(whose: str, score: Score) -> Flag:
    tally = f"breached on {score.breaches} of {score.days} days"
    return Flag("traffic_light", f"{whose} VaR's traffic light is {score.zone}: {tally}.")


def _compared(
    result: SeriesResult, before: SeriesResult | None, before_date: date, limits: AlertsSection
) -> SeriesResult:
    if before and result.scores:
        result = replace(result, scores=tuple(_news_in(s, before.last_date) for s in result.scores))
    alerts = list(_score_alerts(result))
    previous = None
    if before and before.var and before.volatility and result.var is not None:
        previous = Previous(before_date, before.volatility, before.var)
        then = f", when its status was {before.status}" if before.status in ACTION_STATUSES else ""
        # A change that the calendar foretold is no news.
        ordinary = before.var / before.day_scale, result.var / result.day_scale
        if max(before.day_scale, result.day_scale) > 1 + limits.var_move / 2:
            then += ", apart from what the calendar accounts for"
        alerts += _var_move(*ordinary, f"{before_date}{then}", limits)
        if before.estimate and result.estimate:
            alerts += _estimate_alerts(before.estimate, result.estimate, limits.parameter_move)
    return replace(result, previous=previous, alerts=tuple(alerts))


def _score_alerts(result: SeriesResult) -> Iterator[Flag]:
    from volfit.report.formats import loss, move  # workers import this module, and need no report

    for score in result.exposed_scores:
        if (day := score.latest) and day.breach:
            yield Flag(
                "breach",
                f"The move on {day.date} was {move(day.realised, result.kind)}, past the "
                f"{score.side} VaR of {loss(day.var, result.kind, score.side)}.",
            )
        if score.zone != "green":
            yield _light(f"The {score.side}", score)


def _estimate_alerts(before: Estimate, now: Estimate, limit: float) -> Iterator[Flag]:
    if before.model != now.model:
        yield Flag("model_change", f"The model changed from {before.label} to {now.label}.")
        return
    for name, value in now.params.items():
        # A parameter on its bound has no error on that day, so the other day's stands in.
        error = before.std_errors.get(name) or now.std_errors.get(name)
        old = before.params.get(name)
        if error and old is not None and abs(value - old) > limit * error:
            yield Flag(
                "parameter_move",
                f"{name} moved from {old:.4g} to {value:.4g}, by "
                f"{abs(value - old) / error:.1f} standard errors.",
            )
