"""A future. It is settled daily, so a currency moves its P&L and not its notional."""

from volfit.errors import InputError
from volfit.portfolios.instruments.plain import Level, Spot
from volfit.portfolios.instruments.rows import Priced, Row, paid_in
from volfit.portfolios.marks import Marks


def priced(row: Row, marks: Marks) -> Priced:
    """An `amount` is its notional."""
    size = "amount" if row.quantity is None and row.amount is not None else "quantity"
    row.takes(size, "multiplier maturity price")
    kind, currency = marks.listing(row.series).kind, paid_in(row.series, marks)
    if kind == "cash":
        raise InputError(f"A future's series is its price. For {row.series}, use a forward.")
    if row.amount is not None and kind != "level":
        return Priced(Spot(row.series), row.amount, currency, 0.0, 1.0, is_notional=True)
    # Where the series has a price, that is fresher than the row's.
    is_own = row.terms.price is not None and kind not in ("price", "level")
    price = row.terms.price if is_own and row.terms.price else marks.quote(row.series)
    if kind != "level":
        return Priced(
            Spot(row.series), row.units * price, currency, 0.0, 1.0, {"price": price}, True
        )
    if row.amount is not None:
        raise InputError(f"{row.series!r} is a level, so give the future's quantity.")
    return Priced(Level(row.series), row.units, currency, 0.0, price, {"price": price}, True)
