"""The instruments that a position can be in, by its `type`.

Each file has an `Instrument`, which gives the P&L of one unit, and a function that makes it from a
row and the day's marks. One that rests on a curve or an implied volatility also has a `value`, and
`on`, which gives it as it would have stood on a past day.
"""

from volfit.options.registry import Registry
from volfit.portfolios.instruments import bond, forward, future, option, own, sensitivities
from volfit.portfolios.instruments.rows import Maker

INSTRUMENTS: Registry[Maker] = Registry(
    "volfit.instruments",
    own.maker,
    {
        "": sensitivities.priced,
        "future": future.priced,
        "forward": forward.priced,
        "bond": bond.priced,
        "call": option.priced,
        "put": option.priced,
    },
)
