"""Refits over a moving window, each day's forecast made from the days before it alone.

Every so often, and whenever an outlier enters or leaves the window, the search starts afresh and
notes the rival maxima. In between, each window climbs from the maxima of the one before, which
takes about two passes. Where maxima compete, two further starts are tried each day, in case a new
one has risen. Stretches between fresh searches are independent, so they run side by side.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from volfit.arrays import Array
from volfit.distributions import DISTRIBUTIONS
from volfit.fitting.search import soundness
from volfit.fitting.search.climbing import Climbs, climb, every_peak, may_have_rivals, search
from volfit.fitting.search.finishing import finish
from volfit.fitting.search.first_step import first_step
from volfit.fitting.search.starts import (
    DRIFT,
    FIRST_SHAPES,
    FURTHER_SHAPES,
    moment_starts,
    variations,
    with_shapes,
)
from volfit.fitting.specification.batch import Batch, batch_size, prepare
from volfit.fitting.specification.model import EWMA
from volfit.fitting.specification.sample import Sample, Specification, checked_sample, specify
from volfit.fitting.specification.windows import FilteredWindows
from volfit.forecasting import Shocks, Snapshot
from volfit.forecasting.flat_ends import flat_ends
from volfit.forecasting.rolling import Forecasts
from volfit.forecasting.sources import LAST_GOOD_DAYS, Source, Trouble
from volfit.options.backtest import Design
from volfit.options.declaring import require_count
from volfit.parameters import Theta
from volfit.risk.history import rescalable

_DAYS_BETWEEN_SEARCHES = 25
_RIVALS, _RIVAL_GAP = 3, 20.0  # peaks followed, and how far below the highest they may be
_PROBES = [shape for shape in FIRST_SHAPES + FURTHER_SHAPES if shape != DRIFT]
_FEEBLE = 1.2  # the volatility after a move of three standard deviations, over that after none
_OUTLIER = 6.0  # standard deviations
_TOLERANCE = 1e-6


def roll(
    specification: Specification,
    returns: pd.Series,
    design: Design,
    last_good_days: int = LAST_GOOD_DAYS,
) -> Iterator[Forecasts]:
    """Forecast each of the design's days."""
    require_count("window", design.shortest, specification.fewest_days)
    first = design.first_day(len(returns))
    sample = checked_sample(returns.iloc[design.start(first) :], specification, trim=False)
    return _Roller(specification, sample, design, last_good_days).run()


class _Roller:
    """A window is known by its number: 0 for the one that forecasts the first day."""

    def __init__(
        self, specification: Specification, sample: Sample, design: Design, last_good_days: int
    ) -> None:
        self.specification, self.engine, self.sample = specification, specification.engine, sample
        self.design, self.every, self.last_good_days = design, design.refit_every, last_good_days
        self.first = design.first_day(len(sample.index))
        self.count = count = len(sample.index) - self.first
        # Windows that are still growing differ in length, so they cannot share a batch.
        self.growing = count if design.expanding else min(design.window - self.first, count)
        self.x = np.full((count, self.engine.size), np.nan)
        self.constants = np.full((count, len(self.engine.constants)), np.nan)
        self.flat = flat_ends(sample.columns[0])[self.first - 1 : -1]
        self.arrived, self.sound = np.zeros((2, count), bool)
        index = sample.index[self.first - 1 : -1]
        is_dated = isinstance(index, pd.DatetimeIndex)
        self.clock = np.asarray((index - index[0]).days if is_dated else range(count))
        # The maxima of richer models come and go too freely to be followed.
        anywhere = np.zeros((1, self.engine.size))
        self.follows = self.engine.has_shape and not variations(self.engine, anywhere, anywhere)

    def run(self) -> Iterator[Forecasts]:
        stretch = max(1, _DAYS_BETWEEN_SEARCHES // self.every) if self.follows else 1
        parts = np.split(np.arange(self.count), [self.growing])
        for numbers, together in zip(parts, (1, batch_size(self.design.window)), strict=True):
            refits = numbers[numbers % self.every == 0]
            for first in range(0, refits.size, span := stretch * together):
                self._estimate([refits[first + i : first + span : stretch] for i in range(stretch)])
            for first in range(0, numbers.size, together):
                yield self._forecast(numbers[first : first + together])

    def _columns(self, numbers: Array) -> Array:
        size = self.first + numbers[0] - self.design.start(self.first + numbers[0])
        windows = sliding_window_view(self.sample.columns, size, axis=1).swapaxes(0, 1)
        return windows[self.first + numbers - size]

    @np.errstate(all="ignore")  # a constant window has no scale, and ends as a bad one
    def _estimate(self, steps: list[Array]) -> None:
        """steps[i] holds the ith refit of each stretch."""
        engine = self.engine
        # The maxima being followed, and then the day's two further starts.
        starts = np.full((steps[0].size, _RIVALS + 2, engine.size), np.nan)
        contested = np.zeros(steps[0].size, bool)
        for step, numbers in enumerate(filter(len, steps)):
            columns = self._columns(numbers)
            found = first_step(self.specification, columns, _TOLERANCE)
            batch = prepare(self.specification.holding(found), columns)
            starts, contested = starts[: numbers.size], contested[: numbers.size]
            if step:
                before = numbers - self.every
                starts = batch.carried(starts, self.constants[before])
                probes = (DRIFT, _PROBES[step % len(_PROBES)])
                starts[:, _RIVALS:] = with_shapes(engine, starts[:, 0], probes)[:, 1:]
                starts[~(contested | _react_feebly(batch, starts[:, 0])), _RIVALS:] = np.nan
                starts[self._outlier_passed(batch, numbers, before)] = np.nan
            climbs = _rivals(climb(batch, starts, _TOLERANCE, _RIVAL_GAP))
            if (lost := np.flatnonzero(~climbs.arrived[:, 0])).size:
                climbs[lost], contested[lost] = self._afresh(batch.take(lost))
            reached = climbs.inputs[..., : engine.size]
            starts[:, :_RIVALS] = np.where(climbs.arrived[..., None], reached, np.nan)
            self.x[numbers], self.arrived[numbers] = starts[:, 0], climbs.arrived[:, 0]
            self.constants[numbers] = batch.constants
            if (stalled := np.flatnonzero(~climbs.arrived[:, 0])).size:
                self._finish(batch.take(stalled), numbers[stalled])

    def _finish(self, batch: Batch, numbers: Array) -> None:
        """Where Newton's steps stall, scipy's solve carries on, as it does in a single fit."""
        best = search(batch, moment_starts(batch))
        for row in np.flatnonzero(np.isfinite(best.loglik)):
            peak, _ = finish(batch.take(slice(row, row + 1)), best[row])
            self.x[numbers[row]], self.arrived[numbers[row]] = peak.point.x, peak.converged

    def _afresh(self, batch: Batch) -> tuple[Climbs, Array | bool]:
        """The highest peaks, and whether others may rise before the next fresh search."""
        moments = moment_starts(batch)
        if not self.follows:
            return search(batch, moments, _TOLERANCE)[:, None], False
        peaks = every_peak(batch, moments, _TOLERANCE)
        return _rivals(peaks), may_have_rivals(batch, peaks, peaks.highest())

    def _outlier_passed(self, batch: Batch, numbers: Array, before: Array) -> Array:
        entered = np.abs(batch.residuals[:, -self.every :]).max(axis=1) > _OUTLIER
        scales = (
            batch.constant("scale") / self.constants[before, self.engine.constants.index("scale")]
        )
        return entered | (scales**2 < 1 - _OUTLIER**2 / batch.data.shape[2])

    @np.errstate(all="ignore")
    def _forecast(self, numbers: Array) -> Forecasts:
        columns, ahead = self._columns(numbers), self.sample.columns[:, self.first + numbers]
        batch, refits = prepare(self.specification, columns), numbers - numbers % self.every
        inputs = self._inputs(batch, refits)
        filtered = batch.filtered(inputs)
        troubles = soundness.troubles(batch, inputs, filtered.behaviour, self.arrived[refits])
        self.sound[numbers] = troubles == Trouble.NONE
        sources = self._fall_back(batch, numbers, troubles, inputs)
        if troubles.any():
            filtered = batch.filtered(inputs)
        own = FilteredWindows(batch, inputs, filtered, self.flat[numbers])
        mean, volatility = own.next_day(self.engine.equations.parted(ahead[1:])[0])
        residuals, past, ewma = filtered.z, filtered.volatility, own
        if (is_ewma := sources == Source.EWMA).any():
            plain = prepare(specify(EWMA), columns[:, :1])
            fixed = plain.inputs(np.empty((len(plain), 0)))
            ewma = FilteredWindows(plain, fixed, plain.filtered(fixed), self.flat[numbers])
            mean, volatility = np.where(is_ewma, ewma.next_day(ahead[:0]), (mean, volatility))
            rescale = plain.constant("scale") / batch.constant("scale")
            residuals[is_ewma] = ewma.filtered.z[is_ewma, -past.shape[1] :]
            past[is_ewma] = (rescale[:, None] * ewma.filtered.volatility)[is_ewma, -past.shape[1] :]

        failed = ~((volatility > 0) & np.isfinite(volatility + mean + residuals.sum(axis=1)))
        mean[failed] = volatility[failed] = np.nan
        residuals[failed] = 0
        is_own, scale = ~is_ewma & ~failed, batch.constant("scale")
        params = zip(self.specification.labels, filtered.params[is_own].T[..., None], strict=True)
        shocks = [
            (is_own, Shocks(self.engine.equations.shocks, Theta(**dict(params)))),
            (is_ewma & ~failed, Shocks(DISTRIBUTIONS[EWMA.dist], Theta())),
        ]
        marks = [failed, sources == Source.LAST_GOOD, troubles != Trouble.NONE]

        def snapshot(row: int) -> Snapshot:
            day = self.first + numbers[row]
            seen = self.sample.index[self.design.start(day) : day]
            regressors = () if is_ewma[row] else self.specification.regressors
            process, paths = (ewma if is_ewma[row] else own).paths(row, regressors, seen)
            history = residuals[row], past[row] * scale[row]
            today = float(mean[row]), float(volatility[row])
            return Snapshot(self.sample.name, *today, *history, process.shocks, paths)

        bounded = rescalable(residuals, past, (volatility / scale)[:, None])
        status = np.select(marks, ["failed", "carried", "fallback"], "ok")
        return Forecasts(mean, volatility, bounded, shocks, status, snapshot)

    def _inputs(self, batch: Batch, refits: Array) -> Array:
        """The parameters of these refits, in the scale of the batch's windows."""
        inputs = batch.inputs(batch.carried(self.x[refits, None], self.constants[refits])[:, 0])
        for name in self.specification.first_step:
            place = self.engine.constants.index(name) - len(self.engine.constants)
            inputs[:, place] = self.constants[refits, place]
        return inputs

    def _fall_back(self, batch: Batch, numbers: Array, troubles: Array, inputs: Array) -> Array:
        """Each troubled row's source, by the policy. Its parameters replace the row's inputs."""
        offers = {Source.REACTIVE_PEAK: self._reactive, Source.LAST_GOOD: self._last_good}
        sources = np.full(len(batch), None)
        for trouble in map(Trouble, np.unique(troubles[troubles != Trouble.NONE])):
            rows = np.flatnonzero(troubles == trouble)
            sources[rows] = Source.EWMA
            for source in trouble.sources:
                if source in offers and rows.size:
                    offered, sound = offers[source](batch.take(rows), numbers[rows])
                    inputs[rows[sound]], sources[rows[sound]] = offered[sound], source
                    rows = rows[~sound]
        return sources

    def _reactive(self, batch: Batch, numbers: Array) -> tuple[Array, Array]:
        climbed = soundness.best_reacting(batch, moment_starts(batch), _TOLERANCE)
        return climbed.inputs, climbed.arrived

    def _last_good(self, batch: Batch, numbers: Array) -> tuple[Array, Array]:
        latest = np.maximum.accumulate(np.where(self.sound, np.arange(self.count), 0))[numbers]
        is_recent = self.clock[numbers] - self.clock[latest] <= self.last_good_days
        inputs = self._inputs(batch, latest - latest % self.every)
        return inputs, self.sound[latest] & is_recent & soundness.is_sound(batch, inputs)


def _react_feebly(batch: Batch, x: Array) -> Array:
    """Where the variance barely reacts to a shock, a quite different maximum is often near."""
    equations = batch.engine.equations
    theta = equations.theta(list(x.T), batch.given)
    calm, *shaken = (equations.volatility_after(theta, shock) for shock in (0.0, -3.0, 3.0))
    return np.maximum(*shaken) < _FEEBLE * calm


def _rivals(climbs: Climbs) -> Climbs:
    """Each series' highest few distinct peaks, in order."""
    rows = np.arange(len(climbs.status))[:, None]
    climbs = climbs.keeping(climbs.arrived)
    climbs = climbs[rows, np.argsort(-climbs.loglik, axis=1, kind="stable")]
    heights = climbs.loglik
    distinct = ~(np.diff(heights, axis=1, prepend=np.inf) > -1e-4)
    wanted = distinct & (heights > heights[:, :1] - _RIVAL_GAP)
    return climbs.keeping(wanted)[rows, np.argsort(~wanted, axis=1, kind="stable")[:, :_RIVALS]]
