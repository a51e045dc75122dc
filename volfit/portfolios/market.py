"""Where a portfolio, its books and its what-ifs get their series. Each is forecast once."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import pandas as pd

from volfit.errors import InputError
from volfit.options.limits import LimitOptions
from volfit.options.risk import RiskOptions
from volfit.options.stress import MarginOptions, StressOptions
from volfit.portfolios.book import Book
from volfit.portfolios.calendar import Daily, require_one_frequency
from volfit.portfolios.factors import Factor
from volfit.portfolios.joint import JointForecast
from volfit.portfolios.positions import Exposures, Position, merged, require_few
from volfit.portfolios.valuation import Valuer


class Market:
    def __init__(
        self,
        valuer: Valuer,
        forecast: Callable[[Collection[Any]], Mapping[Any, Factor]],
        returns: Callable[[Any], pd.Series],
    ) -> None:
        """`returns` gives all of any series', whatever the window, up to today and no further."""
        self.valuer, self._forecast = valuer, forecast
        self.returns = lambda name: Daily.of(returns(name))
        self.risk, self.margin = RiskOptions(), MarginOptions()  # what a portfolio defaults to
        self.nav: float | None = None
        self.benchmark: Mapping[Any, float] = {}  # weights, by series
        self.factors: Collection[Any] = ()
        self.limits: Mapping[str, LimitOptions] = {}
        self.stress: Mapping[str, StressOptions] = {}
        self._factors: dict[Any, Factor] = {}
        self._joints: list[JointForecast] = []

    def is_price(self, name: Any) -> bool:
        return self.valuer.marks.listings[name].kind != "level"

    def book(self, positions: Sequence[Position], series: Collection[Any] = ()) -> Book:
        """On the scenarios of the positions' series, and of any further ones."""
        if not positions:
            raise InputError("A portfolio needs at least one position.")
        require_few([position.book for position in positions])
        held = Exposures(positions)
        return Book(held, self.joint({*held.series, *series}))

    def traded(self, book: Book, trades: Any) -> Book:
        positions = merged([*book.held.positions, *self.valuer.positions(trades)])
        return self.book(positions, book.joint.factors)

    def joint(self, series: Collection[Any]) -> JointForecast:
        """The first is kept for good, and the latest for the next what-if."""
        names = sorted(series, key=str)
        for joint in self._joints:
            if list(joint.factors) == names:
                return joint
        if missing := [name for name in names if name not in self._factors]:
            self._factors |= self._forecast(missing)
        factors = {name: self._factors[name] for name in names}
        require_one_frequency({name: factor.residuals for name, factor in factors.items()})
        self._joints[1:] = [JointForecast(factors, self.returns)]
        return self._joints[-1]
