"""A series as its owner thinks of it, where its source quotes it otherwise."""

from dataclasses import replace

import numpy as np

from volfit.errors import SettingError
from volfit.ingest.series.quotes import Quotes
from volfit.ingest.series.rolls import ROLL

_OPPOSITES = {"high": "low", "low": "high"}


def inverted(quotes: Quotes) -> Quotes:
    """The other way round, as euros per dollar for dollars per euro. A fault stays one."""
    if quotes.kind == "level":
        raise SettingError(f"{quotes.name!r} is a level, and only a price has an inverse.")
    with np.errstate(all="ignore"):
        if quotes.kind == "log_return":
            values = -quotes.values
        elif quotes.kind == "simple_return":
            values = np.where(quotes.values > -1, 1 / (1 + quotes.values) - 1, quotes.values)
        else:
            values = np.where(quotes.values > 0, 1 / quotes.values, quotes.values)
        extras = {
            _OPPOSITES.get(key, key): bar if key == "realised" else 1 / bar
            for key, bar in quotes.extras.items()
        }
    values = np.where(np.isinf(quotes.values), quotes.values, values)
    return replace(quotes, values=values, extras=extras)


def as_level(quotes: Quotes) -> Quotes:
    """A price that is modelled by its changes, so that it may be zero or negative."""
    if quotes.kind not in ("price", "level"):
        raise SettingError(f"{quotes.name!r} is read as returns, and has no level to model.")
    rolls = {key: column for key, column in quotes.extras.items() if key in ROLL}
    return replace(quotes, kind="level", extras=rolls)
