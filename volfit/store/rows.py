"""A series' result, or a portfolio's, as one flat row, for results.csv and for DataFrames."""

from collections.abc import Iterable
from datetime import date

from volfit.assessment.records import Score, SeriesResult
from volfit.errors import suggestion
from volfit.portfolios.positions import TOTAL
from volfit.store.database import NotStored
from volfit.store.records import PortfolioResult, Run

_ESTIMATE_COLUMNS = ("converged", "persistence", "half_life", "long_run_volatility", "aic", "bic")


def flat_row(result: SeriesResult) -> dict[str, object]:
    """The leading columns are always there; the others only where the series has them."""
    estimate = result.estimate
    row: dict[str, object] = {
        "series": result.series,
        "status": result.status,
        "reason": result.reason,
        "volatility": result.volatility,
        "var": result.var,
        "es": result.es,
        "loglik": estimate and estimate.loglik,
        "var_level": result.var_level,
        "es_level": result.es_level,
        "kind": result.kind,
        "last_date": result.last_date,
        "forecast_date": result.forecast_date,
        "nobs": result.nobs,
        "model": estimate and estimate.label,
        "fallback": result.fallback and result.fallback.source,
        "crosscheck": result.crosscheck and result.crosscheck.verdict,
        "alerts": " ".join(alert.message for alert in result.alerts),
    }
    for figure in result.risk:
        side = "" if figure.side == "long" else f"_{figure.side}"
        days = "" if figure.horizon == 1 else f"_{figure.horizon}d"
        columns = {
            f"volatility{days}": figure.volatility,
            f"var{side}{days}": figure.var,
            f"es{side}{days}": figure.es,
            f"var{side}{days}_error": figure.var_error,
            f"es{side}{days}_error": figure.es_error,
            f"var_amount{days}": figure.var_amount,
            f"es_amount{days}": figure.es_amount,
        }
        row |= {column: value for column, value in columns.items() if value is not None}
    if result.position is not None:
        row["position"] = result.position
    for score in result.scores:
        row |= score_columns(score)
    if estimate:
        row |= {column: getattr(estimate, column) for column in _ESTIMATE_COLUMNS}
        row |= estimate.params
        row |= {f"se_{name}": error for name, error in estimate.std_errors.items()}
    return row


def series_rows(past: Iterable[tuple[date, int, SeriesResult]]) -> list[dict[str, object]]:
    """A series' history, from each run's date, revision and result."""
    return [{"as_of": day, "revision": number, **flat_row(result)} for day, number, result in past]


def book_rows(past: Iterable[Run], book: str) -> list[dict[str, object]]:
    return [{"as_of": r.as_of, "revision": r.revision, **portfolio_row(r, book)} for r in past]


def book_of(run: Run, name: str) -> PortfolioResult:
    if run.portfolio is None:
        raise NotStored(f"Run {run.label} has no positions.")
    books = {book.book: book for book in run.portfolio.books} | {TOTAL: run.portfolio}
    if name not in books:
        raise NotStored(f"Run {run.label} has no book {name!r}.{suggestion(name, books)}")
    return books[name]


def portfolio_row(run: Run, book: str = TOTAL) -> dict[str, object]:
    """The run's portfolio as a whole, or one book, with the columns that a series has."""
    if run.portfolio is None:
        return {}
    portfolio = book_of(run, book)
    row: dict[str, object] = {"status": portfolio.status, "reason": portfolio.reason}
    row |= {"var": None, "es": None, "var_level": run.var_level, "es_level": run.es_level}
    for figure in portfolio.figures:
        days = "" if figure.horizon == 1 else f"_{figure.horizon}d"
        own: dict[str, object] = {"var": figure.var, "es": figure.es}
        own |= {"share": figure.share} if portfolio.book else {}
        own |= limit_columns(run.portfolio, portfolio, figure.horizon)
        row |= {f"{name}{days}": value for name, value in own.items()}
    row |= {"currency": portfolio.currency, "filled": portfolio.filled}
    return row | score_columns(portfolio.score)


def limit_columns(whole: PortfolioResult, book: PortfolioResult, horizon: int) -> dict[str, object]:
    row: dict[str, object] = {}
    for use in whole.limits:
        if (use.book, use.horizon) == (book.book or TOTAL, horizon):
            row |= {f"{use.measure}_limit": use.limit, f"{use.measure}_limit_used": use.used}
    return row


def score_columns(score: Score | None) -> dict[str, object]:
    if score is None:
        return {}
    side = "" if score.side in ("long", "fall") else f"_{score.side}"
    row: dict[str, object] = {f"scored_days{side}": score.days, f"breaches{side}": score.breaches}
    row[f"zone{side}"] = score.zone
    if score.latest:
        row |= {"realised": score.latest.realised, f"breach{side}": score.latest.breach}
    return row
