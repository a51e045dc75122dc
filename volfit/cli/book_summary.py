"""Books, limits and what-ifs as the terminal shows them."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import TYPE_CHECKING

from volfit.cli.terminal import MOST_ROWS, cell, in_currency, listed, money, over, printable, table
from volfit.display import counted
from volfit.portfolios.limits import LimitUse
from volfit.portfolios.positions import TOTAL
from volfit.store.records import PortfolioResult

if TYPE_CHECKING:
    from volfit.analysis.trades import WhatIf


def book_tables(whole: PortfolioResult) -> Iterator[str]:
    if whole.limits:
        yield _limits(whole.limits)
    if whole.books:
        yield _books(whole)


def breakdown_tables(whole: PortfolioResult) -> Iterator[str]:
    if not (found := whole.breakdown):
        return
    for by, splits in found.splits_by.items():
        rows = (
            [one.name[:40], *map(money, (one.net, one.var, one.es)), cell(one.share, "z.0%")]
            for one in splits[:MOST_ROWS]
        )
        more = f"\n{MOST_ROWS} are shown; breakdown.csv has all." * (len(splits) > MOST_ROWS)
        yield table([f"by {by[:40]}", "net", "VaR", "ES", "share"], rows) + more
    if rates := [[r.series[:40], money(r.dv01)] for r in found.key_rates if r.book == TOTAL]:
        yield table(["key rate", "DV01"], rates[:MOST_ROWS])
    if any(one.amount for one in found.hedges):
        rows = (
            [one.series[:40], money(one.amount, "+"), money(one.var), money(one.var_change, "+")]
            for one in found.hedges[:MOST_ROWS]
            if one.amount
        )
        yield table(["best hedge", "trade", "VaR after", "change"], rows)
    if found.nav:
        line = f"The VaR is {cell(found.var_of_nav, '.2%')} of the NAV of {money(found.nav)}"
        if found.tracking_error is not None:
            line += f", and the tracking error is {found.tracking_error:.2%} a year"
        yield f"{line}.\nExposure is {money(found.gross)} gross, and {money(found.net)} net."


def _books(whole: PortfolioResult) -> str:
    books = whole.every_book
    horizons = sorted({figure.horizon for book in books for figure in book.figures})
    header = [in_currency("book", whole.currency), "status"]
    header += ["VaR", "ES", *(over("VaR", days) for days in horizons[1:])]
    rows = []
    for book in books[:MOST_ROWS]:
        figures = [x for figure in book.figures for x in (figure.var, figure.es)]
        figures = figures[:2] + figures[2::2]
        change = book.var / book.previous_var - 1 if book.var and book.previous_var else None
        score = book.score
        rows.append(
            [
                book.book[:60] or "total",
                book.status,
                *map(money, figures or [None] * max(2, len(horizons) + 1)),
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
            use.title[:60],
            use.shown(use.figure),
            use.shown(use.limit),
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
