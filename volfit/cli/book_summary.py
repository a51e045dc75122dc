"""Books, limits and what-ifs as the terminal shows them."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import TYPE_CHECKING

from volfit.cli.terminal import MOST_ROWS, cell, in_currency, listed, money, over, printable, table
from volfit.display import counted
from volfit.store.book_records import LimitUse
from volfit.store.records import PortfolioResult

if TYPE_CHECKING:
    from volfit.analysis.trades import WhatIf


def book_tables(whole: PortfolioResult) -> Iterator[str]:
    if whole.books:
        yield _books(whole)
    if whole.limits:
        yield _limits(whole.limits)


def _books(whole: PortfolioResult) -> str:
    books = whole.every_book
    horizons = sorted({figure.horizon for book in books for figure in book.figures})
    header = [in_currency("book", whole.currency), "status"]
    header += [over(measure, days) for days in horizons for measure in ("VaR", "ES")]
    rows = []
    for book in books[:MOST_ROWS]:
        figures = [x for figure in book.figures for x in (figure.var, figure.es)]
        change = book.var / book.previous_var - 1 if book.var and book.previous_var else None
        score = book.score
        rows.append(
            [
                book.book[:60] or "total",
                book.status,
                *map(money, figures or [None] * 2 * len(horizons)),
                cell(book.figures[0].share if book.figures else None, "z.0%") if book.book else "",
                cell(change, "+.1%"),
                f"{score.breaches} in {score.days}, {score.zone}" if score else "-",
            ]
        )
    lines = [table([*header, "share", "change", "breaches"], rows, text_columns=2)]
    lines.append("Each book's own figures. Its share is its part in the total's one-day VaR.")
    if len(books) > MOST_ROWS:
        lines.append(f"{MOST_ROWS} of {len(books):,} are shown; portfolio.csv has all.")
    return "\n".join(lines)


def _limits(limits: Sequence[LimitUse]) -> str:
    shown = sorted(limits, key=lambda use: inf if use.used is None else use.used, reverse=True)
    rows = (
        [
            use.book[:60],
            f"{use.horizon}-day {'VaR' if use.measure == 'var' else 'ES'}",
            money(use.figure),
            money(use.limit),
            cell(use.used, ".0%"),
            "" if use.status == "ok" else use.status.upper(),
        ]
        for use in shown[:MOST_ROWS]
    )
    return table(["limit on", "", "figure", "limit", "used", ""], rows, text_columns=2)


def what_if_summary(found: "WhatIf") -> str:
    def before_and_after(before: float | None, after: float | None) -> list[str]:
        change = None if before is None or after is None else after - before
        return [money(before), money(after), money(change, "+")]

    rows = (
        [
            book.book[:60],
            *before_and_after(book.var_before, book.var_after),
            *before_and_after(book.es_before, book.es_after),
        ]
        for book in found.books
    )
    unit = f", in {found.currency}" if found.currency else ""
    trades, days = counted(len(found.trades), "trade"), counted(found.horizon, "day")
    parts = [
        f"Run {found.run} with {trades}, over {days}{unit}",
        table(["book", "VaR", "after", "change", "ES", "after", "change"], rows),
    ]
    if found.limits:
        parts.append(_limits(found.limits))
    notes = [*found.notes, *(f"{b.book} ({b.status}): {b.reason}" for b in found.books if b.reason)]
    if notes:
        parts.append(listed("Notes", notes))
    return printable("\n\n".join(parts))
