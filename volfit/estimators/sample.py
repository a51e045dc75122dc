"""A sample of one variable, and the supports that it may have to lie in."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.columns import as_dates, as_numbers, refuse_rows
from volfit.errors import InputError
from volfit.flags import Flag
from volfit.inference.diagnostics import ljung_box

_MAGNITUDES = (1e-60, 1e60)  # fourth moments stay within floating point
_DATED = ("datetime64", "datetime", "date", "period")
_FEWEST_SERIAL, _SERIAL_P = 50, 0.001


def is_dated(index: pd.Index) -> bool:
    return index.inferred_type in _DATED


@dataclass(frozen=True)
class Support:
    description: str
    holds: Callable[[Array], Array]


REAL = Support("finite numbers", np.isfinite)
POSITIVE = Support("values above 0", lambda x: x > 0)
NON_NEGATIVE = Support("values of 0 or more", lambda x: x >= 0)
UNIT_INTERVAL = Support("values strictly between 0 and 1", lambda x: (x > 0) & (x < 1))
COUNTS = Support("whole numbers of 0 or more", lambda x: (x >= 0) & (x == np.floor(x)))
BINARY = Support("values of 0 or 1", lambda x: (x == 0) | (x == 1))


@dataclass(frozen=True, eq=False)
class IidSample:
    values: Array
    index: pd.Index
    flags: tuple[Flag, ...]

    @classmethod
    def of(cls, data: Any) -> "IidSample":
        """A private copy of the data, without its missing values."""
        column = as_numbers(data, "the sample")
        values, index = column.to_numpy(copy=True), as_dates(column.index)
        missing = np.isnan(values)
        flags: tuple[Flag, ...] = ()
        if missing.any():
            values, index = values[~missing], index[~missing]
            flags = (Flag("missing", f"Missing values left out: {missing.sum():,}."),)
        if not values.size:
            raise InputError("The sample holds no numbers.")
        largest = max(values.max(), -values.min())
        if largest and not _MAGNITUDES[0] <= largest <= _MAGNITUDES[1]:
            raise InputError(
                f"The sample's largest magnitude is {largest:g}: rescale it to lie between "
                f"{_MAGNITUDES[0]:g} and {_MAGNITUDES[1]:g}."
            )
        return cls(values, index, flags)

    @cached_property
    def in_time(self) -> Array:
        """The places of the values, from the first in time to the last."""
        return (
            self.index.argsort(kind="stable")
            if is_dated(self.index)
            else np.arange(len(self.index))
        )

    @cached_property
    def is_serial(self) -> bool:
        """Whether it is dated, and its values or their sizes plainly depend on earlier ones."""
        if not is_dated(self.index) or self.values.size < _FEWEST_SERIAL:
            return False
        x = pd.Series(self.values[self.in_time])
        ranks = (each.rank().to_numpy() for each in (x, (x - x.median()).abs()))
        return any(np.ptp(each) and ljung_box(each, 0)[1] < _SERIAL_P for each in ranks)

    def require(self, support: Support, dist: str) -> None:
        refuse_rows(
            ~support.holds(self.values),
            self.index,
            lambda i: (
                f"{self.values[i]:.12g} is outside the support of the {dist} distribution, "
                f"which takes {support.description}."
            ),
        )


def require_spread(x: Array, dist: str) -> None:
    if np.ptp(x) <= 1e-13 * abs(x[0]):
        raise InputError(f"Every value is {x[0]:g}: a {dist} fit needs values that differ.")


def require_a_positive_value(x: Array, dist: str) -> None:
    if not x.any():
        raise InputError(f"Every value is 0: a {dist} fit needs a value above 0.")
