"""Outside series in the mean or the variance, joined so that no day sees a later value."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import solve_toeplitz

from volfit.arrays import Array
from volfit.calendars import days_of, spacing
from volfit.columns import as_pandas
from volfit.display import counted
from volfit.errors import InputError, SettingError
from volfit.fitting.specification.series import as_series, label
from volfit.options.declaring import require_count

_LAGS = 22  # a month, since a day's range says little alone and its average is slow to fade
_STALE_SPACINGS = 10  # a value this many of its usual spacings old no longer describes the day


def require_lag(lag: int, known_ahead: bool) -> None:
    require_count("A regressor's lag", lag, 0, 1000)
    if not lag and not known_ahead:
        raise SettingError(
            "A lag of 0 would leak the future: the value of the day being forecast. Use lag 1, or "
            "set known_ahead for a calendar dummy and the like."
        )


@dataclass(frozen=True, eq=False)
class Regressor:
    """An outside series for the mean or the variance, joined on dates.

    Parameters
    ----------
    series : Series
        Its name goes into its coefficient's.
    lag : int
        With 1 a day uses the last value dated before it, and with 2 the one before that.
    known_ahead : bool, default False
        A promise that the values are known in advance, as a calendar's are. A lag of 0 needs
        it.

    Examples
    --------
    >>> sterling = volfit.Regressor(returns["GBP"] ** 2, lag=1)
    >>> "variance_GBP" in volfit.fit(returns["USD"], variance_regressors=[sterling]).params
    True
    """

    series: pd.Series
    lag: int
    known_ahead: bool = False

    def __post_init__(self) -> None:
        given = as_pandas(self.series, dated=True)
        given = given.squeeze(axis=1) if isinstance(given, pd.DataFrame) else given
        series = as_series(given.astype(float) if pd.api.types.is_bool_dtype(given) else given)
        object.__setattr__(self, "series", series.dropna())
        require_lag(self.lag, self.known_ahead)
        if self.series.empty or np.isinf(self.series.to_numpy()).any():
            raise InputError(f"Regressor {self.name!r} is empty or holds an infinite value.")

    @property
    def name(self) -> str:
        return "x" if self.series.name is None else str(self.series.name)

    def on(self, days: pd.Index) -> Array:
        """The value that each day may use; NaN before the first."""
        own, values = self._clock(self.series.index, days), self.series.to_numpy()
        times = self._clock(days, days)
        latest = own.searchsorted(times, "left" if self.lag else "right") - 1
        # Age is counted in the returns' own days, so that a long holiday does not count.
        missed = np.arange(times.size) - times.searchsorted(own[latest], "right")
        allowed = _STALE_SPACINGS * max(spacing(own) / spacing(times), 1)
        stale = (latest >= 0) & (missed >= allowed if self.lag else own[latest] != times)
        if stale.any():
            raise InputError(
                f"Regressor {self.name!r} has no {'recent ' if self.lag else ''}value for "
                f"{label(days[stale.argmax()])}. Extend it, or shorten the returns."
            )
        rows = latest - max(self.lag - 1, 0)
        return np.where(rows >= 0, values[np.maximum(rows, 0)], np.nan)

    def after(self, days: pd.Index, steps: int) -> Array:
        """Values for the days that follow these. Those not yet known revert to their mean."""
        own = self._clock(self.series.index, days)
        today = own.searchsorted(self._clock(days[-1:], days)[0], "right") - 1
        rows = today + np.arange(1, steps + 1) - self.lag
        if self.known_ahead and rows[-1] >= own.size:
            raise InputError(
                f"Regressor {self.name!r} is known ahead, so a forecast needs its values for the "
                f"{counted(steps, 'day')} after {label(days[-1])}."
            )
        values = self.series.to_numpy()
        if self.known_ahead or rows[-1] <= today:
            return values[rows]
        first = own.searchsorted(self._clock(days[:1], days)[0])
        recent = values[min(first, today) : today + 1]
        return np.concatenate([values[: today + 1], _reverting(recent, rows[-1] - today)])[rows]

    def _clock(self, index: pd.Index, days: pd.Index) -> Array:
        """Local days as numbers, so that an earlier hour of the same day is not 'before'."""
        if isinstance(index, pd.DatetimeIndex) and isinstance(days, pd.DatetimeIndex):
            return days_of(index)
        if index.dtype.kind in "iu" and days.dtype.kind in "iu":
            return index.to_numpy()
        raise InputError(
            f"Regressor {self.name!r} and the returns must both be dated, or both be numbered."
        )


def _reverting(values: Array, steps: int) -> Array:
    """The next values by a Yule-Walker autoregression, which always returns to the mean."""
    mean, lags = values.mean(), min(_LAGS, values.size // 20)
    path = np.concatenate([values - mean, np.zeros(steps)])
    covariances = np.array([path[lag:] @ path[: path.size - lag] for lag in range(lags + 1)])
    if lags and covariances[0] > 0:
        weights = solve_toeplitz(covariances[:-1], covariances[1:])[::-1]
        for day in range(values.size, path.size):
            path[day] = weights @ path[day - lags : day]
    return np.clip(mean + path[values.size :], values.min(), values.max())
