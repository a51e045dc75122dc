"""A future. It is settled daily, so a currency moves its P&L and not its notional."""

from volfit.errors import InputError
from volfit.portfolios.instruments.plain import Level, Spot
from volfit.portfolios.instruments.rows import Priced, Row, paid_in
from volfit.portfolios.marks import Marks

_FAR = 0.5  # between the row's price and the series', which is fresher and so is the one used


def priced(row: Row, marks: Marks) -> Priced:
    """An `amount` is its notional."""
    size = "amount" if row.quantity is None and row.amount is not None else "quantity"
    row.takes(size, "multiplier maturity price")
    kind, currency = marks.listing(row.series).kind, paid_in(row.series, marks)
    if kind == "cash":
        raise InputError(f"A future's series is its price. For {row.series}, use a forward.")
    if any(row.series in curve.tenors for curve in marks.curves.values()):
        raise InputError("A future's series is its price. On a yield, give its dv01 and no type.")
    if row.amount is not None and kind != "level":
        return Priced(Spot(row.series), row.amount, currency, 0.0, 1.0, is_notional=True)
    stated, has_price = row.terms.price, kind in ("price", "level")
    price = stated if stated and not has_price else marks.quote(row.series)
    if stated and abs(stated - price) > _FAR * max(abs(stated), abs(price)):
        raise InputError(
            f"The future's price is {stated:g}, and {row.series!r} is at {price:g}, so that is not "
            "its price. Name its own series, or give its notional as the amount."
        )
    if kind != "level":
        return Priced(
            Spot(row.series), row.units * price, currency, 0.0, 1.0, {"price": price}, True
        )
    if row.amount is not None:
        raise InputError(f"{row.series!r} is a level, so give the future's quantity.")
    return Priced(Level(row.series), row.units, currency, 0.0, price, {"price": price}, True)
