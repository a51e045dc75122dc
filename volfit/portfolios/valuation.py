"""From holdings as they are given to positions in the base currency, at a day's quotes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from volfit.errors import InputError, SettingError, first_few, suggestion
from volfit.portfolios.currencies import CODES, currency_code
from volfit.portfolios.given import holdings_of
from volfit.portfolios.holdings import FIGURES, Holding
from volfit.portfolios.instruments import INSTRUMENTS, own
from volfit.portfolios.instruments.plain import Cash, Foreign, instrument_of
from volfit.portfolios.instruments.rows import Priced, Row
from volfit.portfolios.marks import MOST_SUGGESTIONS, Marks
from volfit.portfolios.positions import Position, Unit

__all__ = ["MOST_SUGGESTIONS", "Holding", "Valued", "Valuer"]


@dataclass(frozen=True)
class Valued:
    holding: Holding
    problem: str = ""
    held: Position | None = None

    @property
    def position(self) -> Position:
        """Of no size if the row holds nothing, or cannot be valued."""
        row = self.holding
        unit = Unit(currency=row.currency, tags=row.tags, terms=row.terms)
        return self.held or Position(row.book, row.series, Cash(row.series), 0.0, unit)


class Valuer:
    """The same for Python, a run, a what-if and a backtest."""

    def __init__(self, marks: Marks, functions: Mapping[str, own.Function] | None = None) -> None:
        """`functions` value the user's own types."""
        self.marks, self._functions = marks, functions or {}
        self._makers = {name.lower(): own.maker(one) for name, one in self._functions.items()}
        self._unknown: dict[str, str] = {}  # each costs a search of the installed packages

    def on(self, day: Any) -> "Valuer":
        return Valuer(self.marks.on(day), self._functions)

    def positions(self, given: Any) -> list[Position]:
        """From any of the forms that `portfolio` takes."""
        rows = self.valued(holdings_of(given))
        if problems := [row.problem for row in rows if row.problem]:
            raise InputError(first_few(list(dict.fromkeys(problems))))
        return [row.position for row in rows]

    def valued(self, holdings: Iterable[Holding]) -> list[Valued]:
        return [self._valued(holding) for holding in holdings]

    def _valued(self, row: Holding) -> Valued:
        if row.status == "failed":
            return Valued(row, row.reason)
        if row.series == "":
            return Valued(row)
        try:
            return self._instrument(row) if row.terms else self._plain(row)
        except (InputError, SettingError) as error:
            if row.is_empty:  # nothing is held, so nothing is missing
                return Valued(row)
            known = self.marks.listings, self.marks.curves, CODES
            is_unknown = not any(row.series in names for names in known)
            cure = " Its source can `rename` it, or `skip` the row." if is_unknown else ""
            return Valued(row, f"{row.where}: {error}{cure}" if row.where else str(error))

    def _plain(self, row: Holding) -> Valued:
        listed = self.marks.listing(row.series)
        currency = listed.currency or self.marks.base
        _require_currency(row, currency)
        fx, rate = self.marks.conversion(currency, row.series)
        kind, price = listed.kind if listed.kind in ("level", "cash") else "price", None
        if row.quantity is not None and kind != "cash":
            price = self.marks.quote(row.series)
        size = row.quantity if row.amount is None else row.amount
        assert size is not None
        # Each unit of a level gains one as it rises by one, whatever its price.
        value = size * rate * (price if price and kind == "price" else 1.0)
        exposure = (price or 0.0) if kind == "level" else float(row.series != self.marks.base)
        found: dict[str, Any] = {"price": price, "value": value, "exposure": value * exposure}
        row = replace(row, currency=currency, rate=rate, kind=kind, fx=fx, **found)
        unit, instrument = Unit(1.0, exposure, currency, row.tags), instrument_of(*row.instrument)
        return Valued(row, held=Position(row.book, row.series, instrument, value, unit))

    def _instrument(self, row: Holding) -> Valued:
        terms, marks = row.terms, self.marks
        assert terms
        if terms.maturity and terms.maturity <= marks.today:
            if terms.maturity < min(row.date or marks.today, marks.today):
                raise InputError(
                    f"The {terms.type or 'position'} on {row.series!r} ended on {terms.maturity}. "
                    "Mend the date, or remove the row."
                )
            note = "It has just ended, so it holds nothing. What it delivers needs its own row."
            return Valued(replace(row, value=0.0, exposure=0.0, note=note))
        priced = self._priced(Row(row.series, row.amount, row.quantity, terms, row.date))
        _require_currency(row, priced.figures.get("currency"), priced.currency)
        fx, rate = marks.conversion(priced.currency, row.series)
        instrument, size = priced.instrument, priced.units * rate
        instrument = Foreign(instrument, fx, priced.value) if fx else instrument
        shown = priced.exposure if priced.is_notional else priced.value
        found: dict[str, Any] = {"currency": priced.currency, "rate": rate, **priced.figures}
        found |= {"value": size * shown + 0.0, "exposure": size * priced.exposure + 0.0}
        row = replace(row, kind=terms.type or "sensitivities", fx=fx, **found)
        figures = tuple((name, found[name]) for name in (*FIGURES, "note") if found.get(name))
        unit = Unit(shown, priced.exposure, row.currency, row.tags, terms, figures)
        return Valued(row, held=Position(row.book, row.series, instrument, size, unit))

    def _priced(self, row: Row) -> Priced:
        name = row.terms.type
        if name not in self._makers and name not in self._unknown and name not in INSTRUMENTS:
            self._unknown[name] = suggestion(name, [*INSTRUMENTS, *self._makers])
        if name in self._unknown:
            raise InputError(
                f"There is no instrument of type {name[:60]!r}.{self._unknown[name]} The types are "
                f"{', '.join(filter(None, INSTRUMENTS))}. Give any other by its sensitivities, "
                "with a blank type, or by a function of your own."
            )
        return (self._makers.get(name) or INSTRUMENTS[name])(row, self.marks)


def _require_currency(row: Holding, *codes: str | None) -> None:
    if row.currency and row.currency not in (known := [currency_code(c) for c in codes if c]):
        raise InputError(
            f"The position is in {row.currency}, but the config has {row.series!r} in "
            f"{known[0] if known else 'no currency'}. An amount is in its series' own currency: "
            "mend the row, or set `currency` on the series and at the top of the config."
        )
