"""Where a portfolio, its books and its what-ifs get their series. Each is forecast once."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import pandas as pd

from volfit.errors import listing
from volfit.flags import Flag
from volfit.forecasting import Forecaster
from volfit.options.risk import RiskOptions
from volfit.options.stress import MarginOptions
from volfit.portfolios.calendar import Daily, require_one_frequency
from volfit.portfolios.factors import Factor
from volfit.portfolios.joint import JointForecast
from volfit.portfolios.valuation import Valuer

SERIES_FLAGS = {
    "fallback": "The fit of {} is unsound, so its forecast comes from a fallback.",
    "stale": "The quotes of {} have stopped, so its forecast is as old. Check the feed.",
}


class Source(Valuer):
    """A table of returns, or a run."""

    risk, margin = RiskOptions(), MarginOptions()  # what a portfolio's methods default to

    @abstractmethod
    def returns(self, name: Any) -> pd.Series:
        """All of a series', held or not, whatever the window, up to today and no further."""

    @abstractmethod
    def is_stale(self, name: Any) -> bool: ...

    def is_fallback(self, name: Any, forecaster: Forecaster) -> bool:
        return getattr(forecaster, "forecaster", forecaster) is not forecaster

    def kind(self, name: Any) -> str:
        found = self.listing(name)
        return found.kind if found else "cash"

    def daily(self, name: Any) -> Daily:
        return Daily.of(self.returns(name))


class Market:
    def __init__(
        self, source: Source, forecast: Callable[[Collection[Any]], Mapping[Any, Forecaster]]
    ) -> None:
        self.source, self._forecast = source, forecast
        self._factors: dict[Any, Factor] = {}
        self._marked: dict[str, set[Any]] = {code: set() for code in SERIES_FLAGS}
        self._joints: list[JointForecast] = []

    def joint(self, series: Collection[Any]) -> JointForecast:
        """The first is kept for good, and the latest for the next what-if."""
        names = sorted(series, key=str)
        for joint in self._joints:
            if list(joint.factors) == names:
                return joint
        missing = [name for name in names if name not in self._factors]
        for name, forecaster in self._forecast(missing).items() if missing else ():
            # A fit whose estimate is unsound forecasts through another.
            self._factors[name] = Factor.of(getattr(forecaster, "forecaster", forecaster))
            if self.source.is_fallback(name, forecaster):
                self._marked["fallback"].add(name)
            if self.source.is_stale(name):
                self._marked["stale"].add(name)
        factors = {name: self._factors[name] for name in names}
        require_one_frequency({name: factor.residuals for name, factor in factors.items()})
        self._joints[1:] = [JointForecast(factors, self.source.daily)]
        return self._joints[-1]

    def flags(self, series: Collection[Any]) -> Iterator[Flag]:
        for code, marked in self._marked.items():
            if names := [str(name) for name in series if name in marked]:
                yield series_flag(code, names)


def series_flag(code: str, names: list[str]) -> Flag:
    return Flag(code, SERIES_FLAGS[code].format(listing(names)))
