"""From a day's holdings to positions in the base currency, at that day's prices and rates."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from volfit.assessment.records import Inputs, Recipe
from volfit.errors import InputError, suggestion
from volfit.ingest import Quotes, Rules
from volfit.ingest.series.quotes import day_numbers
from volfit.portfolios.currencies import currency_code, fx_name, major_unit
from volfit.portfolios.positions import Instrument, Position, lineage
from volfit.store.book_records import Holding

MOST_SUGGESTIONS = 20  # each searches all the names


@dataclass(frozen=True)
class Valued:
    holding: Holding
    position: Position | None = None  # None for a row that holds nothing, or cannot be valued
    problem: str = ""


class Valuer:
    """The inputs must hold nothing after the date."""

    def __init__(
        self,
        base: str | None,
        inputs: Inputs,
        recipes: Mapping[str, Recipe],
        unread: Collection[str],
    ) -> None:
        self._base, self._inputs, self._recipes, self._unread = base, inputs, recipes, unread
        self._quotes: dict[str, float] = {}
        self._suggestions = 0

    def valued(self, holdings: Iterable[Holding]) -> list[Valued]:
        return [self._valued(holding) for holding in holdings]

    def _valued(self, row: Holding) -> Valued:
        if row.status == "failed":
            return Valued(row, problem=row.reason)
        if not row.series:
            return Valued(row)
        try:
            return self._position(row)
        except InputError as error:
            if not (row.amount or row.quantity):  # nothing is held, so nothing is missing
                return Valued(row)
            return Valued(row, problem=f"{row.where}: {error}" if row.where else str(error))

    def _position(self, row: Holding) -> Valued:
        currency: str | None
        if is_cash := row.series not in self._recipes:
            currency, kind = self._cash(row.series), "cash"
        else:
            currency = self._recipes[row.series].currency or self._base
            kind = "level" if self._inputs.series[row.series].kind == "level" else "price"
        if row.currency and (currency is None or row.currency != currency_code(currency)):
            raise InputError(
                f"The position is in {row.currency}, but the config has {row.series!r} in "
                f"{currency or 'no currency'}. An amount is in its series' own currency: mend the "
                "row, or set `currency` on the series and at the top of the config."
            )
        fx, rate = self._conversion(currency, row.series)
        price = None if row.quantity is None or is_cash else self._price(row.series)
        size = row.quantity if row.amount is None else row.amount
        assert size is not None
        # Each unit of a level gains one as it rises by one, whatever its price.
        value = size * rate * (price if price and kind == "price" else 1.0)
        row = replace(row, currency=currency, price=price, rate=rate, value=value, kind=kind, fx=fx)
        return Valued(row, Position(row.book, Instrument(*row.instrument), value))

    def _cash(self, name: str) -> str:
        """A currency's code that is no series stands for money in that currency."""
        if name in self._unread:
            raise InputError(f"There are no figures for the position in {name!r}.")
        if self._base and (name == self._base or fx_name(name, self._base) in self._rates):
            return name
        self._suggestions += 1
        hint = suggestion(name, self._recipes) if self._suggestions <= MOST_SUGGESTIONS else ""
        raise InputError(f"The data has no series for the position in {name!r}.{hint}")

    @cached_property
    def _rates(self) -> dict[str, Quotes]:
        return self._inputs.regressors | self._inputs.series

    def _conversion(self, code: str | None, series: str) -> tuple[str | None, float]:
        """The series that carries the currency's risk, if it has any, and the day's rate."""
        if code is None or self._base is None or code == self._base:
            return None, 1.0
        currency, unit = major_unit(code)
        if currency == currency_code(self._base):
            return None, unit
        if (name := fx_name(currency, self._base)) not in self._rates:
            raise InputError(
                f"{series!r} is in {currency}, and `fx` has no rates that lead from {currency} to "
                f"{self._base}. Check the code, or add its rates."
            )
        return name if name in self._recipes else None, unit * self._last_quote(name)

    def _price(self, name: str) -> float:
        if self._inputs.series[name].kind not in ("price", "level"):
            raise InputError(f"{name!r} has returns and no price, so give an amount for it.")
        return self._last_quote(name)

    def _last_quote(self, name: str) -> float:
        if name not in self._quotes:
            quotes, rules = self._rates[name], self._recipes.get(name, Recipe(None)).rules
            values = quotes.values
            if "exclude" in rules:
                values = values[~np.isin(quotes.days, day_numbers(Rules(**rules).exclude))]
            least = -np.inf if quotes.kind == "level" else 0
            if not (values.size and least < values[-1] < np.inf):
                raise InputError(f"{name!r} has no usable quote to value the position at.")
            self._quotes[name] = float(values[-1])
        return self._quotes[name]


def problems_of(book: str, own: Iterable[Valued], every: Iterable[Valued]) -> list[str]:
    """Rows that are missing altogether may belong to any book within theirs."""
    above = lineage(book)
    gaps = (r for r in every if r.problem and not r.holding.series and r.holding.book in above)
    return list(dict.fromkeys(row.problem for row in (*gaps, *own) if row.problem))


def net_positions(rows: Iterable[Valued]) -> dict[str, float]:
    """By series, over all books. A series with a row that cannot be valued has none."""
    sizes: dict[str, float] = defaultdict(float)
    unknown = set()
    for row in rows:
        if row.position:
            sizes[row.holding.series] += row.position.size
        elif row.problem:
            unknown |= {row.holding.series}
    return {name: size for name, size in sizes.items() if name not in unknown}
