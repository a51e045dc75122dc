"""A run's risk by tag, currency and factor, its hedges and key rates, and its fund's figures."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from volfit.config import Settings
from volfit.errors import VolfitError
from volfit.portfolios import Portfolio, PortfolioRisk
from volfit.portfolios.positions import TOTAL, Exposures
from volfit.store.book_records import Breakdown, Hedge, KeyRate, Split
from volfit.strict_json import jsonable


def breakdown_of(book: Portfolio, held: Exposures, settings: Settings) -> Breakdown:
    risk, problems = book.risk(), []

    def attempt(setting: str, work: Callable[[], Any]) -> Any:
        try:
            return work() if getattr(settings, setting) and book.series else None
        except VolfitError as error:
            problems.append(f"`{setting}` cannot be used. {error}")
            return None

    factors = attempt("factors", lambda: [*factor_splits(book.by_factor(settings.factors))])
    hedges = attempt("hedges", lambda: hedge_records(book.hedges(settings.hedges or ())))
    tracking_error = attempt("benchmark", book.tracking_error)
    return Breakdown(
        "failed" if problems else "ok",
        " ".join(problems),
        float(abs(held.exposures).sum()),
        float(held.exposures.sum()),
        settings.nav,
        jsonable(risk.var_of_nav),
        tracking_error,
        (*_by_tags(risk, held), *(factors or ())),
        tuple(hedges or ()),
        tuple(_key_rates(book, held)),
    )


def _records(table: pd.DataFrame) -> Iterator[tuple[str, dict[str, Any]]]:
    return zip(map(str, table.index), jsonable(table.to_dict("records")), strict=True)


def hedge_records(table: pd.DataFrame) -> list[Hedge]:
    return [Hedge(name, **row) for name, row in _records(table)]


def factor_splits(table: pd.DataFrame) -> Iterator[Split]:
    rows = _records(table.rename(columns={"exposure": "net"}))
    return (Split("factor", name, **row) for name, row in rows)


def _by_tags(risk: PortfolioRisk, held: Exposures) -> Iterator[Split]:
    """By currency and by type only where the positions differ in that."""
    units = {(p.unit.currency, p.unit.tags) for p in held.positions if p.size}
    tags = sorted({tag for _, own in units for tag, _ in own})
    usual = {"currency": len({code for code, _ in units}) > 1, "type": held.has_terms}
    for tag in dict.fromkeys([*tags, *(tag for tag, differs in usual.items() if differs)]):
        rows = _records(risk.by(tag))
        yield from (Split(tag, name, **row) for name, row in rows if row["gross"] or row["var"])


def _key_rates(book: Portfolio, held: Exposures) -> Iterator[KeyRate]:
    table = book.key_rates()
    for name, places in held.members.items() if table.size else ():
        sums = table.iloc[places].sum()
        yield from (KeyRate(name or TOTAL, tenor, dv01) for tenor, dv01 in sums.items() if dv01)
