"""How much of each limit is in use."""

from collections.abc import Iterator, Mapping

from volfit.config.limits import LimitSection
from volfit.errors import suggestion
from volfit.portfolios.positions import TOTAL
from volfit.store.book_records import LimitUse
from volfit.store.records import PortfolioResult

_TITLES = {"var": "VaR", "es": "ES"}


def limit_uses(limits: Mapping[str, LimitSection], whole: PortfolioResult) -> tuple[LimitUse, ...]:
    books = {book.book or TOTAL: book for book in whole.every_book}
    return tuple(use for name in sorted(limits) for use in _uses(name, limits[name], books))


def _uses(
    name: str, limits: LimitSection, books: Mapping[str, PortfolioResult]
) -> Iterator[LimitUse]:
    figures = books[name].figures if name in books else ()
    at_horizon = next((figure for figure in figures if figure.horizon == limits.horizon), None)
    for measure, limit in limits.given(_TITLES).items():
        asked = name, measure, limits.horizon, limit
        title = f"{limits.horizon}-day {_TITLES[measure]}"
        if (figure := getattr(at_horizon, measure, None)) is None:
            why = "the book has no such figure."
            if name not in books:
                why = (
                    f"the positions have no such book.{suggestion(name, books)} If it is empty, "
                    "give it a row with an amount of 0."
                )
            reason = f"The limit on the {title} cannot be checked: {why}"
            yield LimitUse(*asked, None, None, "unchecked", reason)
        elif figure > limit:
            reason = (
                f"The {title} of {figure:,.0f} is {figure / limit:.1%} of its limit of "
                f"{limit:,.0f}. Cut the risk (`volfit what-if` tries trades), or raise the limit."
            )
            yield LimitUse(*asked, figure, figure / limit, "breach", reason)
        else:
            yield LimitUse(*asked, figure, figure / limit, "ok")
