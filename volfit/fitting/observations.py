"""The days that a fit has seen: those it was estimated on, and any added since."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.calendars import days_of, next_dates, skipped_days
from volfit.display import counted
from volfit.errors import InputError
from volfit.fitting.measuring import pooled_with
from volfit.fitting.search.optimum import Optimum
from volfit.fitting.specification.measures import OTHER_UNIT, measures_of, on
from volfit.fitting.specification.sample import Sample, Specification, divided
from volfit.fitting.specification.series import as_series, label, require_finite, title
from volfit.flags import Flag
from volfit.forecasting.days import ComingDays
from volfit.forecasting.flat_ends import flat_end
from volfit.forecasting.paths import Process
from volfit.ingest.series.quotes import index_of
from volfit.models.base import POOL, REALISED, State

_NOTHING = np.empty((2, 0))
LARGEST_DECIMAL = 0.12  # a typical return above this is in percent


@dataclass(frozen=True, eq=False)
class Observations:
    optimum: Optimum
    sample: Sample
    added: int = 0  # days at the end that the estimates have not seen

    @property
    def fitted(self) -> Sample:
        return self.sample[: -self.added] if self.added else self.sample

    @property
    def span(self) -> str:
        index = self.fitted.index[-self.optimum.days :]
        is_dated = isinstance(index, pd.DatetimeIndex)
        dates = f", {label(index[0])} to {label(index[-1])}" if is_dated else ""
        updated = f", then updated over {self.added:,}" if self.added else ""
        return f"{len(index):,} days{dates}{updated}"

    @property
    def filtered(self) -> Array:
        """Two rows: the standardised residuals, and the volatility of the scaled returns."""
        if not self.added:
            return self.optimum.filtered
        return np.concatenate([self.optimum.filtered, self._since[0]], axis=1)

    @property
    def returns(self) -> Array:
        """As they were given."""
        scales, ordinary = self.sample.scales, self.sample.columns[0]
        return scales.returns[-ordinary.size :] if scales else ordinary

    def past_scales(self, count: int) -> Array:
        """Of the last so many days."""
        return self.sample.scales.past[-count:] if self.sample.scales else np.ones(count)

    def coming(self, steps: int, calendar: str | None = None) -> ComingDays | None:
        return self.sample.scales.ahead(steps, calendar) if self.sample.scales else None

    @property
    def loglik(self) -> float:
        """Of the returns as they were given, and of any measure that the likelihood has."""
        if not self.sample.scales:
            return self.optimum.loglik
        scales = self.past_scales(self.optimum.days + self.added)[: self.optimum.days]
        return self.optimum.loglik - float(np.log(scales).sum())

    @property
    def states(self) -> State:
        """What the equation carried into each day."""
        optimum = self.optimum
        fitted = optimum.engine.states(optimum.inputs[None], optimum.batch.data)
        since = (
            self._after(self.added, [*fitted])[0][2:] if self.added else np.empty((len(fitted), 0))
        )
        return {name: np.append(fitted[name], new) for name, new in zip(fitted, since, strict=True)}

    @cached_property
    def _since(self) -> tuple[Array, Process]:
        return self._after(self.added)

    def _after(self, days: int, kept: Sequence[str] = ()) -> tuple[Array, Process]:
        """So many of the added days filtered, and the process after them. It may be negative."""
        optimum, state = self.optimum, self.optimum.description.state
        if days < 0:
            earlier = optimum.engine.filter(optimum.inputs[None], optimum.batch.data[..., :days])
            state = {name: values[0] for name, values in earlier.state.items()}
        process = Process(optimum.equations, optimum.theta, state)
        if days <= 0:
            return _NOTHING, process
        added = self.sample.columns[: optimum.units.size, -self.added :] / optimum.units[:, None]
        return process.observe(added[0, :days], added[1:, :days].T, kept)

    @cached_property
    def process(self) -> Process:
        """On scaled returns, standing before the next day."""
        flat = min(flat_end(self.sample.columns[0]), self.optimum.days + self.added - 1)
        return self._after(self.added - flat)[1] if flat else self._since[1]

    @property
    def flags(self) -> list[Flag]:
        found, index = [], self.sample.index
        if count := self.sample.flat_start:
            message = f"The first {count:,} returns are zero, and are left out of the fit."
            found.append(Flag("flat_start", message))
        if count := flat_end(self.sample.columns[0]):
            message = (
                f"The last {count:,} returns are zero, as when a feed stops. Forecasts and risk "
                f"stand as they did on {label(index[-count - 1])}, the last day that moved."
            )
            found.append(Flag("flat_end", message))
        return [*found, *self.sample.scales.flags()] if self.sample.scales else found

    def regressors_ahead(self, specification: Specification, steps: int) -> Array:
        """Scaled, with a row for each coming day."""
        ahead = np.empty((steps, len(specification.regressors)))
        for i, regressor in enumerate(specification.regressors):
            ahead[:, i] = regressor.after(self.sample.index, steps) / self.optimum.units[1 + i]
        return ahead

    def days_ahead(self, steps: int, calendar: str | None = None) -> pd.Index:
        index = self.sample.index
        if coming := self.coming(steps, calendar):
            return index_of(coming.days, True).rename(None).tz_localize(index.tz)
        if not isinstance(index, pd.DatetimeIndex):
            return next_dates(index, steps, calendar)
        if (spacing := (index[-20:][1:] - index[-20:][:-1]).median()) < pd.Timedelta(hours=12):
            return pd.date_range(index[-1] + spacing, periods=steps, freq=spacing)
        return next_dates(index, steps, calendar).tz_localize(None).tz_localize(index.tz)

    def require_decimals(self) -> None:
        """A sum of money can be had only from returns whose unit is known."""
        if np.median(np.abs(self.sample.columns[0])) > LARGEST_DECIMAL:
            raise InputError(
                f"{title(self.sample.name)} is too large to be decimal log returns, which "
                "`amount` needs. If it is in percent, fit it divided by 100."
            )

    def extended(
        self,
        new_returns: Any,
        specification: Specification,
        holidays: Any,
        realised: Any,
        pool: Any,
    ) -> "Observations":
        given = [new_returns] if np.isscalar(new_returns) else new_returns
        new = as_series(given)
        if new.empty:
            return self
        sample, name = self.sample, self.sample.name
        labelled = isinstance(new_returns, pd.Series | pd.DataFrame)
        measures = {key: own.to_numpy() for key, own in measures_of(given, realised).items()}
        new = new.set_axis(self._days_for(new, labelled, holidays))
        require_finite(name, new.index, new.to_numpy())
        sizes = np.abs(new.to_numpy()) / self.optimum.scale
        if sizes.max() > 1e3 or (sizes.size >= 3 and np.median(sizes) > 15):
            raise InputError(
                f"{title(name)} has new values {np.median(sizes):,.0f} times its standard "
                "deviation: they look like prices, or are in another unit."
            )
        index = sample.index.append(new.index)
        added = [new.to_numpy(), *(r.on(index)[-len(new) :] for r in specification.regressors)]
        names = specification.engine.equations.volatility.measures
        if REALISED in names and REALISED in measures:
            self._require_same_unit(new.to_numpy(), measures[REALISED])
        if pool is not None:
            whole = pd.Series(np.append(self.returns, new), index, name=name)
            measures[POOL] = on(pooled_with(whole, pool), new.index)
        measured = [measures.get(each, np.zeros(len(new))) for each in names]
        columns, scales = np.array(added + measured), sample.scales
        if scales:
            if not np.diff(days := days_of(index[-len(new) - 1 :])).all():
                raise InputError(f"{title(name)} has a return a day, and the new ones share dates.")
            scales = scales.extended(days[1:], columns[0])
            columns = divided(columns, specification, scales)
        columns = np.hstack([sample.columns, columns])
        longer = replace(sample, index=index, columns=columns, scales=scales)
        return replace(self, sample=longer, added=self.added + len(new))

    def _require_same_unit(self, returns: Array, realised: Array) -> None:
        optimum, seen = self.optimum, realised > 0
        sizes = realised[seen] / optimum.given[f"scale of {REALISED}"]
        usual = self.filtered[1, -1] ** 2 + np.square(returns[seen] / optimum.scale)
        if seen.any() and not OTHER_UNIT**-2 < (ratio := np.median(sizes / usual)) < OTHER_UNIT**2:
            raise InputError(
                f"The new `realised` is {ratio:.3g} times what the moves of "
                f"{title(self.sample.name)} suggest. Give it in the unit that was fitted."
            )

    def _days_for(self, new: pd.Series, labelled: bool, holidays: Any) -> pd.Index:
        index, name = self.sample.index, title(self.sample.name)
        if not isinstance(index, pd.DatetimeIndex):
            after = index[-1] + 1 if index.dtype.kind in "iu" else len(index)
            continues = labelled and new.index.dtype.kind in "iu" and new.index[0] >= after
            return new.index if continues else pd.RangeIndex(after, after + len(new))
        if not isinstance(new.index, pd.DatetimeIndex):
            if labelled:
                raise InputError(f"{name} is dated, so new returns need dates too.")
            return self.days_ahead(len(new))
        days = new.index.tz_localize(None).tz_localize(index.tz)
        start = f"{name} runs to {label(index[-1])}, but the new returns start on {label(days[0])}"
        if days[0] <= index[-1]:
            raise InputError(f"{start}. Pass every day after the last, and no others.")
        if holidays is not None and (skipped := skipped_days(index, days[0], holidays)):
            raise InputError(
                f"{start}, so the forecast would miss the moves of {counted(skipped, 'day')}. "
                "Pass every day after the last or, if the market was shut, give `holidays`."
            )
        return days
