"""The rows of portfolio.csv, positions.csv, limits.csv and the breakdown's files."""

from collections import Counter
from collections.abc import Iterator, Mapping

from volfit.portfolios.holdings import FIGURES
from volfit.portfolios.positions import TOTAL
from volfit.store import Run
from volfit.store.records import PortfolioFigure, PortfolioResult
from volfit.store.rows import limit_columns, score_columns

Row = Mapping[str, object]


def portfolio_rows(run: Run) -> Iterator[Row]:
    """For each horizon the total, then each book, and then each position's contribution.

    The total has neither a book nor a series, and a book has no series.
    """
    if (whole := run.portfolio) is None:
        return
    books = whole.every_book
    for place in range(max(1, *(len(book.figures) for book in books))):
        for book in books:
            if place < len(book.figures):
                yield _book_row(run, whole, book, book.figures[place])
            elif not place:
                yield _shared(run, book) | {"book": book.book, "series": None}
        yield from _position_rows(run, whole, place)


def _shared(run: Run, book: PortfolioResult) -> dict[str, object]:
    row = {"as_of": run.as_of, "status": book.status, "reason": book.reason}
    return row | {"currency": book.currency}


def _levels(run: Run) -> dict[str, object]:
    return {"var_level": run.var_level, "es_level": run.es_level}


def _book_row(
    run: Run, whole: PortfolioResult, book: PortfolioResult, figure: PortfolioFigure
) -> Row:
    row = _shared(run, book) | {"horizon": figure.horizon, "book": book.book}
    row |= {"series": None, "position": None}
    row |= {name: getattr(figure, name) for name in ("var", "es", "var_error", "es_error")}
    row |= _levels(run) | {"filled": book.filled, "volatility": figure.volatility}
    if book.book:
        row |= {n: getattr(figure, n) for n in ("var_contribution", "es_contribution", "share")}
    row |= limit_columns(whole, book, figure.horizon)
    return row | (score_columns(book.score) if figure.horizon == 1 else {})


def _position_rows(run: Run, whole: PortfolioResult, place: int) -> Iterator[Row]:
    """`var` and `es` are parts of the total's, and `book_var` and `book_es` of their book's."""
    rows: dict[tuple[str, int], dict[str, object]] = {}
    for book in (book for book in (*whole.books, whole) if book.figures):
        figure, prefix = book.figures[place], "book_" if book.book else ""
        # A whole desk's reason, on each of its positions, would be most of the file.
        shared = _shared(run, book) | {"horizon": figure.horizon} | _levels(run)
        shared |= {"reason": None} if whole.books else {}
        counts: Counter[str] = Counter()  # a book's positions come in the same order in both
        for part in (part for part in figure.contributions if part.series):
            counts[part.book] += 1
            own = {"book": part.book, "series": part.series, "position": part.position}
            own |= {"instrument": part.instrument} if part.instrument else {}
            row = rows.setdefault((part.book, counts[part.book]), shared | own)
            row |= {f"{prefix}var": part.var, f"{prefix}es": part.es, "filled": part.filled}
    return iter(rows.values())


def holding_rows(run: Run) -> Iterator[Row]:
    """What the run was given, and what each position came to."""
    if not run.portfolio:
        return
    reasons = {book.book: book.reason for book in run.portfolio.every_book}
    for row in run.portfolio.positions:
        names = "date book series amount quantity price currency rate value status reason"
        own = {name: getattr(row, name) for name in (*names.split(), "exposure")}
        if row.series and row.value is None and row.status != "failed" and not row.is_empty:
            own |= {"status": "failed", "reason": reasons.get(row.book)}  # read, and not valued
        figures = {name: x for name in (*FIGURES, "note") if (x := getattr(row, name)) is not None}
        more = (row.terms.given if row.terms else {}) | figures
        tags = {f"{tag} tag" if tag in (*own, *more) else tag: value for tag, value in row.tags}
        yield {"as_of": run.as_of} | own | more | tags


def breakdown_files(run: Run) -> dict[str, list[Row]]:
    """The rows of each, by its name."""
    if not (run.portfolio and (found := run.portfolio.breakdown)):
        return {}
    whole = {
        name: getattr(found, name)
        for name in ("net", "gross", "nav", "var_of_nav", "tracking_error")
    }
    today = run.portfolio.figures[0]
    total = {"by": TOTAL, "name": None, "var": today.var, "es": today.es, "share": 1.0} | whole
    files = {
        "breakdown.csv": [total, *map(vars, found.splits)] if found.splits or found.nav else [],
        "hedges.csv": [*map(vars, found.hedges)],
        "key_rates.csv": [*map(vars, found.key_rates)],
    }
    return {name: [{"as_of": run.as_of} | row for row in rows] for name, rows in files.items()}


def limit_rows(run: Run) -> list[Row]:
    uses = run.portfolio.limits if run.portfolio else ()
    return [{"as_of": run.as_of} | vars(use) for use in uses]
