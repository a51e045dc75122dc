"""The rows of portfolio.csv and positions.csv."""

from collections.abc import Iterator, Mapping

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
    rows: dict[tuple[str, str], dict[str, object]] = {}
    for book in (book for book in (*whole.books, whole) if book.figures):
        figure, prefix = book.figures[place], "book_" if book.book else ""
        # A whole desk's reason, on each of its positions, would be most of the file.
        shared = _shared(run, book) | {"horizon": figure.horizon} | _levels(run)
        shared |= {"reason": None} if whole.books else {}
        for part in (part for part in figure.contributions if part.series):
            own = {"book": part.book, "series": part.series, "position": part.position}
            row = rows.setdefault((part.book, part.series), shared | own)
            row |= {f"{prefix}var": part.var, f"{prefix}es": part.es, "filled": part.filled}
    return iter(rows.values())


def holding_rows(run: Run) -> Iterator[Row]:
    """What the run was given, and what each position came to."""
    for row in run.portfolio.positions if run.portfolio else ():
        names = "date book series amount quantity price currency rate value status reason"
        yield {"as_of": run.as_of} | {name: getattr(row, name) for name in names.split()}
