"""How much of each limit is in use. Python, a run and a what-if all check them here."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache
from math import isnan
from typing import TYPE_CHECKING, Any

import pandas as pd

from volfit.errors import InputError, SettingError, VolfitError, suggestion
from volfit.options.groups import given_as
from volfit.options.limits import AT_A_HORIZON, FACTOR, SHARES, LimitOptions
from volfit.options.stress import StressOptions
from volfit.portfolios.by_factor import SPECIFIC
from volfit.portfolios.positions import TOTAL
from volfit.portfolios.shocks import StressLoss

if TYPE_CHECKING:
    from volfit.portfolios.result import Portfolio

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
    part: Callable[[str], "Portfolio"],
    tests: Mapping[str, StressOptions],
) -> Iterator[LimitUse]:
    """`part` gives what a limit is on, or says why it cannot."""
    for name in sorted(limits):
        asked, found = limits[name], cache(part)
        for measure, limit in asked.amounts.items():
            use = LimitUse(name, measure, asked.horizon, limit, None, None, "unchecked")
            try:
                figure = _figure(found, name, measure, asked.horizon, tests)
                if isnan(figure):
                    raise InputError("the book has no such figure.")
            except VolfitError as error:
                yield replace(use, reason=f"The limit on the {use.title} cannot be checked: {error}")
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


def _figure(
    part: Callable[[str], "Portfolio"],
    name: str,
    measure: str,
    horizon: int,
    tests: Mapping[str, StressOptions],
) -> float:
    if name.startswith(FACTOR):
        return _of_factor(part(TOTAL), name.removeprefix(FACTOR), measure, horizon)
    book = part(name)
    if measure in ("gross", "net"):
        exposures = book._book.held.exposures
        return float(abs(exposures).sum() if measure == "gross" else abs(exposures.sum()))
    if measure == "tracking_error":
        if name != TOTAL:
            raise SettingError("only the total has a benchmark.")
        return book.tracking_error()
    if measure in AT_A_HORIZON:
        risk = book._book.measured(book._spec(None, horizon, None, None, None, None)).risk
        if measure != "var_of_nav":
            return getattr(risk, measure) + 0.0
        if not book._market.nav:
            raise SettingError("there is no `nav`.")
        return risk.var / book._market.nav
    if (test := measure.removeprefix("stress ")) not in tests:
        raise SettingError(f"`stress` has no such test.{suggestion(test, tests)}")
    if not book.series:
        return 0.0
    found = book.stress(**vars(tests[test]) | {"shocks": tests[test].shocks or None})
    return found.loss if isinstance(found, StressLoss) else found.var


def _of_factor(whole: "Portfolio", factor: str, measure: str, horizon: int) -> float:
    if factor not in (names := [*whole._market.factors, SPECIFIC]) or len(names) < 2:
        raise SettingError(f"`factors` has no {factor!r}.{suggestion(factor, names)}")
    if measure not in ("var", "es", "net"):
        raise SettingError("a factor has only a var, an es and a net exposure.")
    row = whole.by_factor(names[:-1], horizon=horizon).loc[factor]
    return float(abs(row["exposure"]) if measure == "net" else row[measure])


def limit_table(portfolio: "Portfolio", limits: Any, stress: Any) -> pd.DataFrame:
    market = portfolio._market
    asked = {name: given_as(LimitOptions, one) for name, one in (limits or market.limits).items()}
    if not asked:
        raise SettingError("Give the limits, such as {'total': {'var': 1e6}}.")
    tests = {name: given_as(StressOptions, one) for name, one in (stress or {}).items()}
    uses = limit_uses(asked, portfolio.book, {**market.stress, **tests})
    return pd.DataFrame(map(asdict, uses)).set_index(["book", "measure"])
