"""The quotes, exchange rates and curves that positions are valued at on one day."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from volfit import calendars
from volfit.errors import InputError, listing, suggestion
from volfit.ingest.series.quotes import day_number
from volfit.options.curves import CurveOptions
from volfit.portfolios.calendar import Daily
from volfit.portfolios.currencies import currency_code, fx_name, major_unit
from volfit.portfolios.curves import Curve

MOST_SUGGESTIONS = 20  # each searches all the names
_MONTH_ENDS = 0.02  # years, by which a par bond may be shorter than its tenor
_LOWEST_IN_PERCENT = 0.25  # no curve's long end has stayed under it all through its history


class Listing(NamedTuple):
    """What valuing a position takes of a series, or of a currency's value."""

    kind: str  # as its quotes'; or "peg", for a rate that carries no risk
    currency: str | None = None
    status: str = "ok"  # as far as it is known yet
    quote: float = nan  # the latest, unless that is left to its history
    history: Callable[[], Daily] | None = None  # of its quotes
    units: str | None = None  # of a yield or an implied volatility, if its source says

    @property
    def as_decimal(self) -> float:
        """A quote of 1, in a yield or an implied volatility."""
        return 1.0 if self.units == "decimal" else 0.01


@dataclass(frozen=True, eq=False)
class Marks:
    base: str | None
    listings: Mapping[Any, Listing]
    curves: Mapping[str, CurveOptions] = field(default_factory=dict)
    day: date | None = None  # None if the series have no dates
    is_past: bool = False
    _histories: dict[Any, Daily] = field(default_factory=dict)
    _hints: dict[Any, str] = field(default_factory=dict)
    _kept: dict[Any, Any] = field(default_factory=dict, init=False)  # of this day alone

    def _once(self, key: Any, make: Callable[[], Any]) -> Any:
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]

    def on(self, day: Any) -> "Marks":
        """Those of an earlier date; or these, if there is none."""
        if day is None or self.day is None or day >= self.day:
            return self
        return self._once(day, lambda: replace(self, day=day, is_past=True))

    def then(self, day: int) -> Callable[[Any], float]:
        """Each series' quote on a past day, which is given by its number."""

        def quote(name: Any) -> float:
            if not (values := self.history(name).until(day).values).size:
                raise InputError(
                    f"The quotes of {name!r} do not reach back to the first day tested. Give more "
                    "of them, or fewer `days`."
                )
            return float(values[-1])

        return quote

    @property
    def today(self) -> Any:
        if self.day is None:
            raise InputError("The series have no dates, so nothing can have a maturity.")
        return self.day

    def listing(self, name: Any) -> Listing:
        """A currency's code that is no series stands for money in that currency."""
        if own := self.listings.get(name):
            if own.status == "failed" and not self.is_past:
                raise InputError(f"There are no figures for the position in {name!r}.")
            return own
        if self.base and (name == self.base or fx_name(name, self.base) in self.listings):
            return Listing("cash", name)
        if name in self.curves:
            raise InputError(f"{name!r} is a curve: give the type bond, or name one of its tenors.")
        if name not in self._hints and len(self._hints) < MOST_SUGGESTIONS:
            self._hints[name] = suggestion(name, map(str, self.listings))
        hint = self._hints.get(name, "")
        raise InputError(f"The data has no series for the position in {name!r}.{hint}")

    def conversion(self, code: str | None, series: Any) -> tuple[str | None, float]:
        """The series that carries the currency's risk, if it has any, and the day's rate."""
        if code is None or self.base is None or code == self.base:
            return None, 1.0
        (currency, unit), base = major_unit(code), currency_code(self.base)
        if currency == base:
            return None, unit
        if (rate := self.listings.get(name := fx_name(currency, base))) is None:
            raise InputError(
                f"{series!r} is in {currency}, and `fx` has no rates that lead from {currency} to "
                f"{self.base}. Check the code, or add its rates."
            )
        if rate.status in ("stale", "failed"):
            raise InputError(
                f"There is no rate to convert {series!r} at: {name!r} is {rate.status}."
            )
        return None if rate.kind == "peg" else name, unit * self.quote(name)

    def quote(self, name: Any) -> float:
        own = self.listing(name)
        if own.kind not in ("price", "level", "peg") or (np.isnan(own.quote) and not own.history):
            raise InputError(
                f"{name!r} has returns and no price, so give an amount for it, or its quotes "
                "(`prices` in Python)."
            )
        quote = own.quote
        if own.history and (self.is_past or np.isnan(quote)):
            history = self.history(name)
            values = (history.until(day_number(self.today)) if self.is_past else history).values
            quote = float(values[-1]) if values.size else nan
        if not (-inf if own.kind == "level" else 0) < quote < inf:
            when = f" on {self.day}" if self.is_past else ""
            raise InputError(f"{name!r} has no usable quote{when} to value the position at.")
        return quote

    def history(self, name: Any) -> Daily:
        if name not in self._histories:
            read = self.listings[name].history
            days, values, dated = read() if read else Daily(np.empty(0, int), np.empty(0), True)
            self._histories[name] = Daily(days[good := np.isfinite(values)], values[good], dated)
        return self._histories[name]

    def steps_to(self, day: Any, name: Any) -> float:
        """How many of a series' returns will fall until then, which is what a horizon counts."""

        def gap() -> int:  # 0 for weekdays
            days = self.history(name).days[-60:] if name else ()
            if len(days) < 3:
                return 0
            spacing = calendars.spacing(np.asarray(days))
            return (
                spacing if spacing > 3 else int(calendars.is_weekend(np.asarray(days)).sum() > 12)
            )

        if spacing := self._once(("gap", name), gap):
            return max((day - self.today).days / spacing, 1)
        return max(int(np.busday_count(*np.array([self.today, day], "M8[D]") + 1)), 1)

    def currency_of(self, curve: str) -> str | None:
        return currency_code(code) if (code := self.curves[curve].currency) else self.base

    def curve(self, name: Any, years: float) -> Curve:
        """Without the tenors that have no bearing on a payment up to then, which may be faulty."""
        if name not in self.curves:
            raise InputError(
                f"A bond's series is its curve, and `curves` has no {name!r}."
                f"{suggestion(name, self.curves)}"
            )
        asked = self.curves[name]
        slack = _MONTH_ENDS * (asked.kind == "par")
        count = bisect_left([*asked.tenors.values()], years + slack) + 1
        return self._once(("curve", name, count), lambda: self._curve(name, count))

    def _curve(self, name: str, count: int) -> Curve:
        asked = self.curves[name]
        if absent := [str(tenor) for tenor in asked.tenors if tenor not in self.listings]:
            hint = suggestion(absent[0], map(str, self.listings))
            raise InputError(f"The data has no {listing(absent)} for the curve {name}.{hint}")
        own = {tenor: self.listing(tenor) for tenor in [*asked.tenors][:count]}
        if others := [str(tenor) for tenor, one in own.items() if one.kind != "level"]:
            raise InputError(
                f"The curve {name} takes yields, so read {listing(others)} with `kind: level` "
                "(`levels` in Python)."
            )
        longest = [*asked.tenors][-1]
        past = np.abs(self.history(longest).values)
        if not self.listings[longest].units and past.size and past.max() < _LOWEST_IN_PERCENT:
            raise InputError(
                f"The yields of {name} look like decimals, and are taken as percent. Set `units` "
                "on their source, or in Python multiply them by 100."
            )
        units, years = tuple(one.as_decimal for one in own.values()), tuple(asked.tenors.values())
        form = asked.kind == "par", asked.frequency, self.today
        return Curve(tuple(own), years[:count], tuple(map(self.quote, own)), units, *form)

    def discounting(self, currency: str | None, years: float) -> Curve | None:
        """A currency's curve, as far as it is needed. Without one its rates are zero."""
        code = currency and major_unit(currency_code(currency))[0]
        names = [name for name in self.curves if not code or self.currency_of(name) == code]
        names = [name for name in names if self.curves[name].discount] or names
        if len(names) > 1:
            raise InputError(
                f"{listing(names)} are in the same currency. Set `discount: true` on the one that "
                "options and forwards are to use."
            )
        return self.curve(names[0], years) if names else None
