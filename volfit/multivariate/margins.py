"""Each series' own fit, and their residuals side by side."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.calendars import days_of, skipped_days, spacing
from volfit.columns import as_pandas, as_table
from volfit.errors import InputError, first_few, listing
from volfit.fitting import Fit
from volfit.fitting.specification.series import as_series, label
from volfit.flags import Flag
from volfit.multivariate.targets import pairwise, products
from volfit.options.model import FEWEST_DAYS

LARGEST_RESIDUAL = 15.0  # a broken peg's 100 deviations would otherwise be most of the sample
FEWEST_SHARED = FEWEST_DAYS // 2  # days, for a correlation
_NEAR_TWINS = 0.999  # a correlation that makes a hedge ratio's error over 20 times as large
_ENDED = 10  # days without a return, at the end, that are no holiday
_SLOWER = 4  # times the spacing of another series, at which a series has another frequency


def table_of(returns: Any) -> pd.DataFrame:
    """Oldest first, with labels that tell the days apart."""
    frame = as_table(returns)
    rows = as_series(pd.Series(np.arange(len(frame), dtype=float), frame.index))
    index = rows.index
    is_counted = index.dtype.kind in "iu" and index.is_unique and index.is_monotonic_increasing
    if not (isinstance(index, pd.DatetimeIndex) or is_counted):
        index = pd.RangeIndex(len(index))
    if not rows.is_monotonic_increasing:
        frame = frame.iloc[rows.to_numpy(int)]
    return frame.set_axis(index)


def own_days(frame: pd.DataFrame) -> list[pd.Series]:
    gaps = frame.isna().any().to_numpy()
    return [s.dropna() if gap else s for (_, s), gap in zip(frame.items(), gaps, strict=True)]


@dataclass(frozen=True, eq=False)
class Margins:
    """Arrays have a column per series in order of name, so that no figure depends on the order."""

    fits: Mapping[Any, Fit]

    @cached_property
    def names(self) -> list[Any]:
        return sorted(self.fits, key=str)

    @cached_property
    def places(self) -> dict[Any, int]:
        return {name: place for place, name in enumerate(self.names)}

    @cached_property
    def forecasters(self) -> list[Fit]:
        return [self.fits[name].forecaster for name in self.names]

    @cached_property
    def _residuals(self) -> list[pd.Series]:
        return [forecaster.std_residuals for forecaster in self.forecasters]

    @cached_property
    def index(self) -> pd.Index:
        """Every day on which any series has a return."""
        indexes = [series.index for series in self._residuals]
        if len({str(getattr(index, "tz", "undated")) for index in indexes}) > 1:
            raise InputError("The series must all have dates, in one time zone, or all have none.")
        return reduce(lambda old, new: old if old.equals(new) else old.union(new), indexes)

    def _side_by_side(self, series: list[pd.Series]) -> Array:
        index = self.index
        rows = [one if len(one) == len(index) else one.reindex(index) for one in series]
        return np.array([row.to_numpy() for row in rows]).T.copy()

    @cached_property
    def residuals(self) -> Array:
        """As the fits give them."""
        return self._side_by_side(self._residuals)

    @cached_property
    def volatility(self) -> Array:
        return self._side_by_side([forecaster.volatility for forecaster in self.forecasters])

    @cached_property
    def z(self) -> Array:
        """The residuals that correlations are learnt from.

        The return after a series' own holiday spans days on which most others moved. To set it
        beside their one day would understate every correlation, so it counts as missing.
        """
        z = np.clip(self.residuals, -LARGEST_RESIDUAL, LARGEST_RESIDUAL)
        if (seen := ~np.isnan(z)).all():
            return z
        live = np.maximum.accumulate(seen) & np.maximum.accumulate(seen[::-1])[::-1]
        was_shut = live & ~seen & (2 * seen.sum(axis=1) >= live.sum(axis=1))[:, None]
        spans = was_shut[:-1] & seen[1:]
        spans &= 2 * spans.sum(axis=0) < seen.sum(axis=0)  # unless little else would be left
        z[1:][spans] = np.nan
        return z

    @cached_property
    def sample(self) -> Array:
        """Each pair's correlation."""
        return pairwise(self.z)

    def twins(self, correlation: float) -> dict[Any, Any]:
        """Each series that is more closely related than this to an earlier one, with that one."""
        is_twin, seen = np.tril(np.abs(self.sample) > correlation, -1), ~np.isnan(self.z)
        if is_twin.any() and not seen.all():
            is_twin &= products(seen.astype(float)) >= FEWEST_SHARED
        return {
            self.names[i]: self.names[row.argmax()] for i, row in enumerate(is_twin) if row.any()
        }

    def require_one_frequency(self) -> None:
        if not isinstance(self.index, pd.DatetimeIndex) or not np.isnan(self.residuals).any():
            return
        days = days_of(self.index)
        steps = np.array([spacing(days[seen]) for seen in ~np.isnan(self.residuals.T)])
        if (slow := steps >= _SLOWER * steps.min()).any():
            raise InputError(
                f"{self._listing(slow)} has a return every {steps[slow].min()} days or more, and "
                f"{self.names[steps.argmin()]!r} every {steps.min()}. One matrix cannot mix "
                "frequencies: bring them to one, or fit them apart."
            )

    def _listing(self, chosen: Any) -> str:
        return listing([str(self.names[place]) for place in np.flatnonzero(chosen)])

    @property
    def flags(self) -> list[Flag]:
        missing = np.isnan(self.residuals)
        cases = {
            "fallback": (
                [self.fits[name].fallback is not None for name in self.names],
                "The volatility of {} comes from a fallback. Its fit in `margins` says why.",
            ),
            "filled": (
                missing.any(axis=0),
                f"Some days lack {{}}: up to {missing.mean(axis=0).max():.1%} of a series. For "
                "the correlations they are filled from the series that it moves with.",
            ),
            "ended": (
                missing[-_ENDED:].all(axis=0),
                f"The last {_ENDED} days lack {{}}, whose volatility is as on its own last day.",
            ),
            "jumps": (
                (np.abs(self.residuals) > LARGEST_RESIDUAL).any(axis=0),
                f"A move in {{}} is beyond {LARGEST_RESIDUAL:g} standard deviations, and counts "
                "as that many in the correlations and the likelihood.",
            ),
        }
        flags = [
            Flag(code, text.format(self._listing(chosen)))
            for code, (chosen, text) in cases.items()
            if np.any(chosen)
        ]
        if twins := self.twins(_NEAR_TWINS):
            pairs = first_few(
                [f"{str(a)!r} is nearly the same as {str(b)!r}." for a, b in twins.items()]
            )
            message = (
                f"{pairs} Their correlation is over {_NEAR_TWINS}, so a hedge or an optimiser will "
                "take huge opposite positions in the two, of which only the sum means anything. "
                "Leave one out."
            )
            flags.append(Flag("near_twins", message))
        return flags

    def updated(
        self, new_returns: Any, holidays: Any, realised: Any = None, **more: Any
    ) -> "Margins":
        frame = self._coming(new_returns, holidays)
        series = zip(self.fits.items(), own_days(frame), strict=True)
        realised, fits = as_pandas(realised, dated=True), {}
        for (name, fit), new in series:
            own = {} if realised is None or name not in realised else {"realised": realised[name]}
            fits[name] = fit.update(new, holidays=None, **more, **own)
        return Margins(fits)

    def _coming(self, new_returns: Any, holidays: Any) -> pd.DataFrame:
        """The new rows, with the fitted columns and labels that follow the last day's."""
        names, index = list(self.fits), self.index
        if isinstance(new_returns, pd.Series):
            new_returns = new_returns.to_frame().T
        elif isinstance(new_returns, np.ndarray | list):
            if (values := np.atleast_2d(new_returns)).shape[1:] != (len(names),):
                raise InputError(f"Expected {len(names)} columns; got shape {values.shape}.")
            new_returns = pd.DataFrame(values, columns=pd.Index(names))
        frame = table_of(new_returns)
        if absent := [str(name) for name in names if name not in frame.columns]:
            raise InputError(
                f"The new returns lack {listing(absent)}. Give NaN for a series that did not trade."
            )
        frame = frame[names]
        if frame.empty:
            return frame
        is_dated = isinstance(index, pd.DatetimeIndex)
        if is_dated != isinstance(frame.index, pd.DatetimeIndex):
            raise InputError("New returns need dates if the fitted ones had them, and none if not.")
        if not is_dated:
            return frame.set_axis(frame.index + max(index[-1] + 1 - frame.index[0], 0))
        first = frame.index[0].tz_localize(None).tz_localize(index.tz)
        start = f"The fit runs to {label(index[-1])}, but the new returns start on {label(first)}"
        if first <= index[-1]:
            raise InputError(f"{start}. Pass every day after the last, and no others.")
        if holidays is not None and skipped_days(index, first, holidays):
            raise InputError(
                f"{start}. Pass every day after the last or, if markets were shut, give `holidays`."
            )
        return frame
