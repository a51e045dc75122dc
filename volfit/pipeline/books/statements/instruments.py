"""How much a row holds of a future, a forward, a bond or an option."""

from datetime import date
from math import copysign, inf, isclose
from typing import Any

from volfit.errors import InputError
from volfit.pipeline.books.statements.sizes import Cells, Sizes, near
from volfit.pipeline.books.statements.terms import OPTIONS
from volfit.portfolios.currencies import currency_code
from volfit.portfolios.headers import currency_of, is_market_value


class InstrumentSizes(Sizes):
    def convert(self, series: str, kind: str, cells: Cells, day: date | None) -> str | None:
        """An instrument's sizes into its own currency, where a header gives them in another.

        Gives the currency that the row then says it is in.
        """
        universe, said = self.universe, cells.get("currency") and currency_code(cells["currency"])
        counter = cells.get("counter", "").upper()
        if kind == "forward" and counter not in ("", universe.base):
            raise InputError(
                f"the forward is against {counter[:60]}, and a forward is against the base "
                "currency. Give it as two, one for each currency."
            )
        own = universe.currency(series)
        for role in cells.keys() & {"amount", "value", "notional", "face"}:
            if (stated := currency_of(self.columns[role], universe.base)) in (None, own):
                continue
            if kind == "forward" and not is_market_value(self.columns[role]):
                if stated != universe.base or not cells.get("strike"):
                    raise InputError(
                        f"{self.columns[role]!r} is not in {series}, which the forward buys. Give "
                        f"its amount in {series}, or its strike."
                    )
                cells[role] /= cells["strike"]
            elif own and 0 < (rate := universe.worth(stated, day) / universe.worth(own, day)) < inf:
                cells[role] *= rate
            elif not is_market_value(self.columns[role]):
                said = stated
        return said

    def held(
        self, kind: str, cells: Cells, terms: dict[str, Any], sign: int
    ) -> tuple[float | None, float | None]:
        """Its amount and quantity. What the row only implies is added to the terms."""
        quantity, price = cells.get("quantity"), cells.get("price")
        is_value = is_market_value(self.columns.get("amount", ""))
        value = cells.get("amount" if is_value else "value")
        amount = cells.get("face", cells.get("notional", None if is_value else cells.get("amount")))
        if not kind:
            if sign < 0 and terms.keys() & {"delta", "gamma", "vega"}:
                raise InputError("a side does not say the signs of the sensitivities. Blank it.")
            if "dv01" not in terms:
                return (amount if quantity is None else None), quantity
            held = amount if value is None else value
            if sign or ("dv01" not in cells and _is_short(quantity, amount, value)):
                terms["dv01"], held = (x and copysign(x, sign or -1) for x in (terms["dv01"], held))
            terms.pop("price", None)
            return held, None
        # Some exports sign only one of the sizes. A future's or a forward's value is its gain.
        signed = {"future": [cells.get("notional")], "bond": [amount, value], "forward": []}
        if kind in (*signed, *OPTIONS) and _is_short(quantity, *signed.get(kind, [value])):
            if sign > 0:
                raise InputError("it is long, but one of its sizes is negative. Mend one.")
            amount, quantity = (size and -abs(size) for size in (amount, quantity))
        if kind in ("future", *OPTIONS) and quantity is not None:
            if "multiplier" in terms or not quantity:
                return None, quantity
            return self._of_contracts(kind, cells, terms, quantity, amount, value)
        if kind == "bond" and amount is None and quantity is not None:
            if not (value and price and near(value, quantity * price / 100)):
                raise InputError(
                    f"the bond's quantity, {quantity:,.10g}, may count bonds or their face value. "
                    "Give the face value in a column `face`."
                )
            return quantity, None
        is_at_home = cells.get("currency", "").upper() in ("", self.universe.base)
        if (
            kind == "bond"
            and amount
            and value
            and is_at_home
            and not 0.01 < abs(value / amount) < 3
        ):
            raise InputError(
                f"the bond's value, {value:,.10g}, does not go with its face of {amount:,.10g}. "
                "Give both in the same unit, or list the value under `ignore_columns`."
            )
        if amount is None and quantity is None:
            if kind in ("future", "forward", "bond", *OPTIONS) and value is not None:
                size = "face value" if kind == "bond" else "notional or quantity"
                raise InputError(f"the {kind} has no {size}, and its market value does not tell.")
            return value, None
        if kind == "forward" and amount is None:
            return quantity, None
        return amount, None if kind in ("bond", "forward") else quantity

    def _of_contracts(
        self,
        kind: str,
        cells: Cells,
        terms: dict[str, Any],
        quantity: float,
        amount: float | None,
        value: float | None,
    ) -> tuple[float | None, float | None]:
        """Futures or options without a multiplier, which what they are worth may tell."""
        worth, price = amount if kind == "future" else value, cells.get("price")
        if worth and price:
            terms["multiplier"] = multiplier = _round(abs(worth / quantity / price))
            # A bare `amount` may be a gain or a margin, and then gives no round number.
            if kind != "future" or "notional" in cells or multiplier == float(f"{multiplier:.3g}"):
                return None, copysign(quantity, min(quantity, worth))
        elif worth and kind == "future":
            return copysign(worth, min(quantity, worth)), None
        elif not is_market_value(self.columns.get("amount", "")):
            self.require_units()
            return None, quantity
        raise InputError(f"the {kind} has no `multiplier`, and no other cell tells it.")


def _is_short(*sizes: float | None) -> bool:
    return any(size and size < 0 for size in sizes)


def _round(multiplier: float) -> float:
    """Prices are rounded, and multipliers are round."""
    short = float(f"{multiplier:.3g}")
    return short if isclose(short, multiplier, rel_tol=2e-3) else multiplier
