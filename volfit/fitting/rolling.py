"""Refits over a moving or growing window, each day's forecast made from the days before it alone.

The days are cut into stretches. Each begins with a fresh search, and then follows the maxima from
day to day. Stretches are independent, so they run side by side.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from volfit.arrays import Array, is_padding
from volfit.distributions import DISTRIBUTIONS
from volfit.fitting.following import TOLERANCE, Follower
from volfit.fitting.search import soundness
from volfit.fitting.search.blend import Member, as_member, blended
from volfit.fitting.search.regression import by_regression
from volfit.fitting.search.starts import has_ridge
from volfit.fitting.specification.batch import Batch, batch_size
from volfit.fitting.specification.model import EWMA
from volfit.fitting.specification.sample import Sample, Specification, checked_sample, specify
from volfit.fitting.specification.windows import FilteredWindows, Windows
from volfit.forecasting import Shocks, Snapshot
from volfit.forecasting.days import ComingDays
from volfit.forecasting.flat_ends import flat_ends
from volfit.forecasting.rolling import Forecasts
from volfit.forecasting.sources import LAST_GOOD_DAYS, Defect, Source, fall_back_rows
from volfit.options.backtest import Design
from volfit.options.declaring import require_count
from volfit.parameters import Theta
from volfit.risk.history import rescalable

_DAYS_BETWEEN_SEARCHES = 25


def roll(
    specification: Specification,
    returns: pd.Series,
    design: Design,
    last_good_days: int = LAST_GOOD_DAYS,
) -> Iterator[Forecasts]:
    """Forecast each of the design's days."""
    require_count("window", design.shortest, specification.fewest_days)
    first = design.first_day(len(returns))
    sample = checked_sample(returns.iloc[design.start(first) :], specification, False, returns)
    return _Roller(specification, sample, design, last_good_days).run()


class _Roller:
    """A window is known by its number: 0 for the one that forecasts the first day."""

    def __init__(
        self, specification: Specification, sample: Sample, design: Design, last_good_days: int
    ) -> None:
        self.specification, self.engine, self.sample = specification, specification.engine, sample
        self.every, self.last_good_days = design.refit_every, last_good_days
        self.first = design.first_day(len(sample.index))
        self.count = count = len(sample.index) - self.first
        self.windows = Windows(sample.columns, design, self.first, specification.fewest_days)
        self.x = np.full((count, self.engine.size), np.nan)
        self.constants = np.full((count, len(self.engine.constants)), np.nan)
        self.flat = flat_ends(sample.columns[0])[self.first - 1 : -1]
        self.logliks = np.full(count, -np.inf)
        self.arrived, self.sound = np.zeros((2, count), bool)
        index = sample.index[self.first - 1 : -1]
        is_dated = isinstance(index, pd.DatetimeIndex)
        self.clock = np.asarray((index - index[0]).days if is_dated else range(count))

    def run(self) -> Iterator[Forecasts]:
        # The window's first return echoes along an ARMA's ridge, whose maxima are new each day.
        stretch = 1 if has_ridge(self.engine) else max(1, _DAYS_BETWEEN_SEARCHES // self.every)
        for numbers, windows in self.windows.groups(stretch * self.every):
            refits = numbers[:: self.every]
            self._estimate(windows, [refits[i::stretch] for i in range(min(stretch, refits.size))])
            for first in range(0, numbers.size, together := batch_size(windows.width)):
                block = self._forecast(windows, own := numbers[first : first + together])
                yield self._on_their_days(block, own) if self.sample.scales else block

    def _on_their_days(self, ordinary: Forecasts, numbers: Array) -> Forecasts:
        scales = self.sample.scales
        assert scales and ordinary.logliks is not None
        places = len(scales.days) - self.count + numbers

        def coming(place: int, steps: int) -> ComingDays:
            days = scales.days[place : place + steps]
            more = scales.ahead(steps).days if len(days) < steps else days
            return scales.on(np.append(days, more)[:steps], place)

        def snapshot(row: int) -> Snapshot:
            return ordinary.snapshot(row).on_days(cache(partial(coming, int(places[row]))))

        logs = np.append(0, np.log(scales.past).cumsum())
        return replace(
            ordinary,
            mean=ordinary.mean * scales.past[places],
            volatility=ordinary.volatility * scales.past[places],
            snapshot=snapshot,
            logliks=ordinary.logliks
            - (logs[places] - logs[places - ordinary.sizes]) / ordinary.sizes,
            own=scales.own_shares[places],
        )

    @np.errstate(all="ignore")  # a constant window has no scale, and ends as a bad one
    def _estimate(self, windows: Windows, steps: list[Array]) -> None:
        """steps[i] holds the ith refit of each stretch."""
        follower, members = Follower(self.every), self.specification.members
        followers = {name: Follower(self.every) for name in members}

        def member(name: str, numbers: Array) -> Member:
            batch = windows.prepared(members[name], numbers)
            return as_member(batch, followers[name].highest(batch), TOLERANCE)

        for numbers in steps:
            batch = windows.prepared(self.specification, numbers)
            if names := self.specification.first_step:
                fitted = {name: member(name, numbers) for name in members}
                found = blended(fitted) if fitted else by_regression(batch)
                for name in names:
                    batch.constant(name)[:] = found[name]
            best = follower.highest(batch)
            self.x[numbers] = best.inputs[:, : self.engine.size]
            self.arrived[numbers], self.constants[numbers] = best.arrived, batch.constants
            per_day = best.loglik / batch.days - np.log(batch.constant("scale"))
            self.logliks[numbers] = np.where(best.arrived, per_day, -np.inf)

    @np.errstate(all="ignore")
    def _forecast(self, windows: Windows, numbers: Array) -> Forecasts:
        batch = windows.prepared(self.specification, numbers)
        refits = numbers - numbers % self.every
        ahead, sizes = self.sample.columns[:, self.first + numbers], batch.days.astype(int)
        inputs = self._inputs(batch, refits)
        filtered = batch.filtered(inputs)
        defects = soundness.defects(batch, inputs, filtered.behaviour, self.arrived[refits])
        self.sound[numbers] = defects == Defect.NONE
        offers = {
            Source.REACTIVE_PEAK: partial(soundness.make_reactive, batch, inputs, TOLERANCE),
            Source.LAST_GOOD: partial(self._last_good, batch, numbers, inputs),
        }
        sources = fall_back_rows(defects, offers)
        if defects.any():
            filtered = batch.filtered(inputs)
        own = FilteredWindows(batch, inputs, filtered, self.flat[numbers])
        mean, volatility = own.next_day(self.engine.equations.parted(ahead[1:])[0])
        residuals, past, ewma = filtered.z, filtered.volatility, own
        if (is_ewma := sources == Source.EWMA).any():
            plain = windows.prepared(specify(EWMA), numbers)
            fixed = plain.inputs(np.empty((len(plain), 0)))
            ewma = FilteredWindows(plain, fixed, plain.filtered(fixed), self.flat[numbers])
            mean, volatility = np.where(is_ewma, ewma.next_day(ahead[:0]), (mean, volatility))
            rescale = plain.constant("scale") / batch.constant("scale")
            residuals[is_ewma] = ewma.filtered.z[is_ewma, -past.shape[1] :]
            past[is_ewma] = (rescale[:, None] * ewma.filtered.volatility)[is_ewma, -past.shape[1] :]
            residuals[is_padding(sizes, past.shape[1])] = 0  # EWMA has the days that lags take

        failed = ~((volatility > 0) & np.isfinite(volatility + mean + residuals.sum(axis=1)))
        mean[failed] = volatility[failed] = np.nan
        residuals[failed] = 0
        is_own, scale = ~is_ewma & ~failed, batch.constant("scale")
        shocks = [
            (is_own, own.shocks(np.flatnonzero(is_own))),
            (is_ewma & ~failed, Shocks(DISTRIBUTIONS[EWMA.dist], Theta())),
        ]
        marks = [failed, sources == Source.LAST_GOOD, defects != Defect.NONE]

        def snapshot(row: int) -> Snapshot:
            day = self.first + numbers[row]
            seen = self.sample.index[windows.start(numbers[row]) : day]
            regressors = () if is_ewma[row] else self.specification.regressors
            process, paths = (ewma if is_ewma[row] else own).paths(row, regressors, seen)
            history = residuals[row, -sizes[row] :], past[row, -sizes[row] :] * scale[row]
            today = float(mean[row]), float(volatility[row])
            return Snapshot(self.sample.name, *today, *history, process.shocks, paths)

        bounded = rescalable(residuals, past, (volatility / scale)[:, None], sizes)
        status = np.select(marks, ["failed", "carried", "fallback"], "ok")
        logliks = np.where(failed | (defects == Defect.DEGENERATE), -np.inf, self.logliks[refits])
        return Forecasts(mean, volatility, bounded, sizes, shocks, status, snapshot, logliks)

    def _inputs(self, batch: Batch, refits: Array) -> Array:
        """The parameters of these refits, in the scale of the batch's windows."""
        inputs = batch.inputs(batch.carried(self.x[refits, None], self.constants[refits])[:, 0])
        for name in self.specification.first_step:
            place = self.engine.constants.index(name) - len(self.engine.constants)
            inputs[:, place] = self.constants[refits, place]
        return inputs

    def _last_good(self, batch: Batch, numbers: Array, inputs: Array, rows: Array) -> Array:
        """Give these rows the latest sound parameters, and say which took them."""
        batch, numbers = batch.take(rows), numbers[rows]
        latest = np.maximum.accumulate(np.where(self.sound, np.arange(self.count), 0))[numbers]
        is_recent = self.clock[numbers] - self.clock[latest] <= self.last_good_days
        offered = self._inputs(batch, latest - latest % self.every)
        is_sound = self.sound[latest] & is_recent & soundness.is_sound(batch, offered)
        inputs[rows[is_sound]] = offered[is_sound]
        return is_sound
