"""How much of each limit is in use. Python, a run and a what-if all check them here."""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import asdict, dataclass, replace
from functools import cache
from math import isnan
from typing import Any

import pandas as pd

from volfit.errors import InputError, SettingError, VolfitError, suggestion
from volfit.options.groups import given_as
from volfit.options.limits import AT_A_HORIZON, FACTOR, SHARES, LimitOptions
from volfit.options.stress import StressOptions
from volfit.portfolios.book import Book
from volfit.portfolios.by_factor import SPECIFIC, by_factor
from volfit.portfolios.fund import tracking_error
from volfit.portfolios.market import Market
from volfit.portfolios.positions import TOTAL
from volfit.portfolios.shocks import stress_test
from volfit.portfolios.stress import BookHistory
from volfit.risk import RiskSpec

_TITLES = {
    "var": "VaR",
    "es": "ES",
    "var_of_nav": "VaR over NAV",
    "tracking_error": "tracking error",
    "gross": "gross exposure",
    "net": "net exposure",
}


@dataclass(frozen=True)
class LimitUse:
    """A run stores it."""

    book: str  # or "total", or a tag such as "sector=energy"
    measure: str  # as the limit is named, such as var; or "stress" and the test's name
    horizon: int
    limit: float
    figure: float | None
    used: float | None  # the figure over the limit
    status: str  # ok, amber, breach, or unchecked where there is no figure
    reason: str = ""

    @property
    def needs_action(self) -> bool:
        return self.status in ("breach", "unchecked")

    @property
    def title(self) -> str:
        name = _TITLES.get(self.measure) or f"loss in {self.measure.removeprefix('stress ')}"
        return f"{self.horizon}-day {name}" if self.measure in AT_A_HORIZON else name

    def shown(self, figure: float | None) -> str:
        if figure is None:
            return "-"
        return f"{figure:.2%}" if self.measure in SHARES else f"{figure:z,.0f}"


def limit_uses(
    limits: Mapping[str, LimitOptions],
    part: Callable[[str], Book],
    market: Market,
) -> Iterator[LimitUse]:
    """`part` gives what a limit is on, or says why it cannot."""
    for name in sorted(limits):
        asked, found = limits[name], cache(part)
        for measure, limit in asked.amounts.items():
            use = LimitUse(name, measure, asked.horizon, limit, None, None, "unchecked")
            try:
                book = found(TOTAL if name.startswith(FACTOR) else name)
                figure = _figure(book, market, use)
                if isnan(figure):
                    raise InputError("the book has no such figure.")
            except VolfitError as error:
                yield replace(
                    use, reason=f"The limit on the {use.title} cannot be checked: {error}"
                )
            else:
                yield _judged(replace(use, figure=figure, used=figure / limit), asked.amber or 1)


def _judged(use: LimitUse, amber: float) -> LimitUse:
    assert use.used is not None
    reason = (
        f"The {use.title} of {use.shown(use.figure)} is {use.used:.1%} of its limit of "
        f"{use.shown(use.limit)}."
    )
    if use.used > 1:
        remedy = "Cut the risk (`volfit what-if` tries trades), or raise the limit."
        return replace(use, status="breach", reason=f"{reason} {remedy}")
    if amber < 1 and use.used >= amber:
        return replace(use, status="amber", reason=reason)
    return replace(use, status="ok")


def _figure(book: Book, market: Market, use: LimitUse) -> float:
    measure, spec, tests = use.measure, RiskSpec.of(market.risk, use.horizon), market.stress
    if use.book.startswith(FACTOR):
        return _of_factor(book, market, use.book.removeprefix(FACTOR), measure, spec)
    if measure in ("gross", "net"):
        exposures = book.held.exposures
        return float(abs(exposures).sum() if measure == "gross" else abs(exposures.sum()))
    if measure == "tracking_error":
        if use.book != TOTAL:
            raise SettingError("only the total has a benchmark.")
        return tracking_error(book, market)
    if measure == "var_of_nav":
        if not market.nav:
            raise SettingError("there is no `nav`.")
        return book.measured(spec).risk.var / market.nav
    if measure in AT_A_HORIZON:
        return getattr(book.measured(spec).risk, measure) + 0.0
    if (test := measure.removeprefix("stress ")) not in tests:
        raise SettingError(f"`stress` has no such test.{suggestion(test, tests)}")
    if not book.held.series:
        return 0.0
    found = stress_test(
        book, market, tests[test], lambda: BookHistory(book.held, book.joint.history)
    )
    return found.loss


def _of_factor(book: Book, market: Market, factor: str, measure: str, spec: RiskSpec) -> float:
    if not len(market.factors) or factor not in (*market.factors, SPECIFIC):
        raise SettingError(f"`factors` has no {factor!r}.{suggestion(factor, market.factors)}")
    if measure not in ("var", "es", "net"):
        raise SettingError("a factor has only a var, an es and a net exposure.")
    row = by_factor(book, market, market.factors, spec).loc[factor]
    return float(abs(row["exposure"]) if measure == "net" else row[measure])


def limit_table(book: Book, market: Market, limits: Any, stress: Any, factors: Any) -> pd.DataFrame:
    asked = {name: given_as(LimitOptions, one) for name, one in (limits or market.limits).items()}
    if not asked:
        raise SettingError("Give the limits, such as {'total': {'var': 1e6}}.")
    tests = {name: given_as(StressOptions, one) for name, one in (stress or {}).items()}
    market = copy(market)
    market.stress = {**market.stress, **tests}
    market.factors = market.factors if factors is None else factors
    uses = limit_uses(asked, book.within, market)
    return pd.DataFrame(map(asdict, uses)).set_index(["book", "measure"])
