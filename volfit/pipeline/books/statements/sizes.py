"""How much a row holds. Where it says so in several ways, those are held to each other."""

import re
from dataclasses import dataclass
from datetime import date
from math import inf, isclose, isnan, nan
from typing import Any

from volfit.config.positions import PositionSource
from volfit.errors import InputError
from volfit.ingest.reading.vocabulary import word
from volfit.pipeline.books.statements.terms import is_bond, says_short, type_of
from volfit.pipeline.books.statements.universe import Universe
from volfit.portfolios.currencies import currency_code, major_unit
from volfit.portfolios.headers import currency_of, is_market_value, sign_of

Cells = dict[str, Any]  # a row's filled cells, by role
_SHORT_HEADING = re.compile(r"\W*(short( positions?| sales?)?|.*sold short|written .*)\W*", re.I)
_SIGNS = {"€": "EUR", "£": "GBP", "₹": "INR"}  # each is one currency's, unlike $
_AGREEMENT = 0.1  # between a value and its quantity times a price, which may be of another hour


def sign_in(cells: Cells, heading: str, kind: str) -> int:
    """That the row's words give its size; 0 to leave it as it is written."""
    sizes = (cells.get(role) for role in ("quantity", "face", "amount", "notional", "dv01"))
    size = next(filter(None, sizes), 0)
    said = next(filter(says_short, (cells.get("type", ""), cells.get("class", ""))), "")
    if said and is_bond(kind or type_of(said, "")):  # short gilts mature soon
        if size > 0 and "side" not in cells:
            raise InputError(
                f"{said[:60]!r} may mean sold short, or soon to mature. Give the row a `side`."
            )
        said = ""
    if not (side := cells.get("side")):
        return -1 if said or _SHORT_HEADING.fullmatch(heading) else 0
    if said and sign_of(side) > 0:
        raise InputError(f"the side {side[:60]!r} does not go with {said[:60]!r}. Mend one.")
    if not (sign := sign_of(side)) or sign > 0 > size:
        raise InputError(
            f"the side {side[:60]!r} does not go with {size:,.10g}. "
            "Write long or short, or leave the sign to say it."
        )
    return sign


@dataclass(frozen=True)
class Sizes:
    columns: dict[str, str]
    source: PositionSource
    universe: Universe

    def plain(
        self, series: str, cells: Cells, written: str, day: date | None
    ) -> tuple[float | None, float | None, str | None]:
        """The amount or else the quantity, and the currency that the row says it is in."""
        source, universe, own = self.source, self.universe, self.universe.currency(series)
        role = "amount" if "amount" in cells else "notional"
        amount, column = cells.get(role), self.columns.get(role, "")
        quantity = cells["quantity"] * cells.get("multiplier", 1) if "quantity" in cells else None
        if amount and quantity is None and (value := cells.get("value")):
            prices = cells.get("price", nan), universe.price(series, day)
            if not near(value, amount) and any(near(value, amount * p) for p in prices):
                amount, quantity, column = value, amount, self.columns["value"]  # of shares
        if source.quantity_column and not source.amount_column and quantity is not None:
            amount = None
        if amount is not None and quantity and (source.quantity_column or not source.amount_column):
            if not self._is_local(series, amount, quantity, cells, day):
                amount = None
            elif quantity < 0 < amount:  # some exports sign only the quantity
                amount = -amount
        self._require_plain(series, amount, quantity, cells, column)
        said = currency_code(cells.get("currency", "")) or None
        signed = (code for sign, code in _SIGNS.items() if sign in written)
        stated = next(signed, currency_of(written, None) or currency_of(column, universe.base))
        if amount is not None and stated and own:
            rate = universe.worth(stated, day) / universe.worth(own, day)
            said, amount = (own, amount * rate) if 0 < rate < inf else (stated, amount)
        elif said and own and major_unit(said)[0] == major_unit(own)[0]:  # pounds, or pence
            said, amount = own, amount and amount * major_unit(said)[1] / major_unit(own)[1]
        elif amount is None and "amount" in cells and said == universe.base:  # the value's alone
            said = None
        return amount, quantity if amount is None else None, said

    def _require_plain(
        self, series: str, amount: float | None, quantity: float | None, cells: Cells, column: str
    ) -> None:
        source, is_level = self.source, self.universe.is_level(series)
        if amount is None and quantity is None:
            raise InputError(
                "there is no amount or quantity. Write 0 for no position, or list the row under "
                "`skip`."
            )
        if amount == 0 and cells.get("notional"):
            raise InputError(
                f"the amount is 0, but the notional is {cells['notional']:,.10g}. Give the row a "
                "`type`, or list the column that is not the position under `ignore_columns`."
            )
        if amount and is_level and word(column) != "amount" and not source.amount_column:
            raise InputError(
                f"{series!r} is a level, and {column!r} does not say what a move in it is worth. "
                "Give a `dv01`, a `duration`, or a bond's terms. If it is the money gained when "
                "the level rises by one, name it with `amount_column`."
            )
        if amount is None and quantity and "multiplier" not in cells:
            self.require_units()

    def require_units(self) -> None:
        """Of a quantity that has no multiplier."""
        is_counted = word(self.columns["quantity"]) in ("contracts", "lots")
        if is_counted and not self.source.quantity_column:
            raise InputError(
                "it counts contracts, but has no `multiplier`. Give one, or if each is one unit, "
                "name the column with `quantity_column`."
            )

    def _is_local(
        self, series: str, amount: float, quantity: float, cells: Cells, day: date | None
    ) -> bool:
        """Whether the amount is the quantity's worth. False if it is so in another currency."""
        universe, stated = self.universe, cells.get("price", nan)
        own, quoted = universe.currency(series), universe.price(series, day)
        worths = [abs(quantity * price) for price in (stated, quoted) if not isnan(price)]
        rates = [1.0]
        if own and own != universe.base and worths:
            # The file's price may be converted too, so the data's must bear it out.
            if isclose(abs(amount), worths[0], rel_tol=0.005) and near(worths[0], worths[-1], 0.02):
                return True
            rates += [major_unit(own)[1], universe.worth(own, day)] * (not isnan(quoted))
        elif not universe.is_priced(series):
            return True
        elif isnan(stated) and amount:  # the data's price may be of another day, or adjusted
            is_value = is_market_value(self.columns.get("amount", ""))
            if not (is_value and worths) or near(amount, worths[0], 0.5):
                return True
        if any(isnan(rate) or near(amount, worth * rate) for worth in worths for rate in rates):
            return len(rates) == 1
        raise InputError(
            f"the amount, {amount:,.10g}, is not the worth of the quantity, {quantity:,.10g}"
            + "".join(f" at {abs(worth / quantity):,.10g}" for worth in worths[:1])
            + ". If it is a derivative, give its `type` and `multiplier`. If not, name only one of "
            "`amount_column` and `quantity_column`, to say which is the position."
        )


def near(one: float, other: float, share: float = _AGREEMENT) -> bool:
    return isclose(abs(one), abs(other), rel_tol=share, abs_tol=1)
