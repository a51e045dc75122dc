"""The held series' forecasts together, and the scenarios that each method makes of them."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from volfit.arrays import Array
from volfit.errors import InputError, SettingError
from volfit.forecasting.risk import stream_of, stretched
from volfit.multivariate.directions import over_days
from volfit.options.risk import DEFAULT_PATHS, require_paths
from volfit.portfolios.calendar import Daily, aligned, calendar
from volfit.portfolios.dependence import as_today
from volfit.portfolios.factors import Factor
from volfit.portfolios.filling import filling
from volfit.portfolios.history import History
from volfit.portfolios.pairing import paired_anew, ranked, set_apart
from volfit.portfolios.scenarios import Scenarios
from volfit.risk import RiskSpec
from volfit.risk.history import serial_scale
from volfit.risk.sampling import resample_days
from volfit.risk.simulation import Draws

FEWEST_DATES = 50
_SOME = 0.05  # of a day's variance: less own news than this would add more noise than it removes
MOST_OUTCOMES = 100_000_000  # series times paths: 800 MB


class JointForecast:
    """A scenario takes every series' residual from the same past date.

    That keeps their dependence, in the tails too, without a model of it.
    """

    def __init__(self, factors: Mapping[Any, Factor], returns: Callable[[Any], Daily]) -> None:
        """`returns` gives all of any series', up to today and no further."""
        self.factors, self.returns = factors, returns
        self.rows = {name: row for row, name in enumerate(factors)}
        self._residuals = [factor.residuals for factor in factors.values()]
        self.dated, self.days = any(one.dated for one in self._residuals), calendar(self._residuals)
        self._sums, self._counts = aligned(self._residuals, self.days)
        if not self._counts.all():
            self._start_with_the_fullest()
        if factors and self.days.size < FEWEST_DATES:
            raise InputError(f"The positions have {self.days.size} dates, and need {FEWEST_DATES}.")
        self._paired: dict[int, Array] = {}
        self._draws: dict[tuple[int, int, int], Draws] = {}
        self._made: dict[tuple, Scenarios] = {}

    def _start_with_the_fullest(self) -> None:
        """The window of a thinly traded or dead series reaches back beyond the others'."""
        known = self._counts > 0
        counts = known.sum(axis=1)
        kept = np.s_[..., known[counts > 0.99 * counts.max()].argmax(axis=1).max() :]
        self.days, self._sums, self._counts = self.days[kept], self._sums[kept], self._counts[kept]

    @cached_property
    def filled(self) -> Array:
        """Each series' share of the dates on which it had no return."""
        return (self._counts == 0).sum(axis=1) / self.days.size

    @cached_property
    def history(self) -> History:
        """Whatever the window."""
        return History.of({name: self.returns(name) for name in self.factors})

    def residuals(self, horizon: int = 1) -> Array:
        """`[series, date]`: each series' own, paired as they are today over so many days."""
        if horizon not in self._paired:
            if len(self.factors) == 1:
                found = self._sums
            elif horizon == 1:
                found = paired_anew(self._without_gaps(), as_today, self._ranked)
            else:
                daily = self.residuals()
                found = paired_anew(daily, lambda z: over_days(z, horizon)(z), self._ranked)
            self._paired[horizon] = found
        return self._paired[horizon]

    def _without_gaps(self) -> Array:
        if (self._counts == 1).all():
            return self._sums
        known, residuals = self._counts > 0, self._sums / np.sqrt(np.maximum(self._counts, 1))
        for row in np.flatnonzero(known.sum(axis=1) < FEWEST_DATES // 2):
            # It shares too few dates with the rest to show how it moves with them.
            residuals[row], known[row] = (
                np.resize(self._residuals[row].values, self.days.size),
                True,
            )
        if not known.all():
            rows, implied, noise, _ = filling(residuals, known.astype(float), self.days)
            residuals[rows] = implied + noise
        return residuals

    @cached_property
    def _ranked(self) -> Array | None:
        return ranked([own.values for own in self._residuals], self.days.size)

    def scenarios(self, spec: RiskSpec, paths: int) -> Scenarios:
        """One day ahead, each date is used once and nothing is random.

        Asking for more paths extends the same ones.
        """
        make, horizon, rounds = SCENARIOS[spec.method], spec.horizon, []
        if not self.factors:  # nothing but cash
            return Scenarios.of([], np.empty((0, 1)), horizon)
        if spec.is_simulated:
            require_paths(paths, horizon)
            if (count := len(self.factors)) * paths > MOST_OUTCOMES:
                raise SettingError(
                    f"{paths:,} paths of {count:,} series are over the limit of "
                    f"{MOST_OUTCOMES:,} outcomes."
                )
            rounds = self._dates_drawn(horizon, min(paths, DEFAULT_PATHS), spec.seed).rounds(paths)
        if (key := (make, horizon, *map(id, rounds))) not in self._made:
            self._made[key] = make(self, horizon, rounds)
        return self._made[key]

    def _dates_drawn(self, horizon: int, at_a_time: int, seed: int) -> Draws:
        """`[day, path]`, as a single series draws them."""
        size, rng = self.days.size, stream_of(None, seed)

        def draw(count: int) -> Array:
            return resample_days(size, horizon, count, rng).astype(np.min_scalar_type(size)).T

        return self._draws.setdefault((horizon, at_a_time, seed), Draws(draw))


def _filtered(joint: JointForecast, horizon: int, rounds: list[Array]) -> Scenarios:
    move = partial(_move, joint.factors, joint.rows, joint.residuals(horizon), rounds)
    if horizon == 1:
        return Scenarios(move, joint.days.size, 1, joint.days)
    return Scenarios(move, sum(dates.shape[1] for dates in rounds), horizon)


def _move(
    factors: Mapping[Any, Factor], rows: Mapping[Any, int], paired: Array, rounds: list, name: Any
) -> Array:
    factor, residuals = factors[name], paired[rows[name]]
    horizon = len(rounds[0]) if rounds else 1
    shares = factor.own(horizon).tolist() if factor.own and len(factors) > 1 else []
    events = {day: set_apart(residuals, own, name) for day, own in enumerate(shares) if own > _SOME}
    if not rounds:
        return factor.mean + factor.volatility * events.get(0, residuals)

    def shocks(dates: Array) -> Array:
        found = residuals.take(dates.T)
        for day, own in events.items():
            found[:, day] = own.take(dates[day])
        return found

    paths = np.concatenate([factor.paths(shocks(dates)) for dates in rounds])
    return stretched(paths, serial_scale(factor.residuals.values, horizon))


def _normal(joint: JointForecast, horizon: int, rounds: list[Array]) -> Scenarios:
    """Only their covariance counts: no mean, and each series at its model's volatility."""
    filtered, rows, paired = _filtered(joint, horizon, rounds), joint.rows, joint.residuals()

    def move(name: Any) -> Array:
        return (filtered[name] - filtered[name].mean()) / (paired[rows[name]].std() or 1.0)

    return Scenarios(move, filtered.size, horizon, filtered.days, linear=True)


def _historical(joint: JointForecast, horizon: int, _: list[Array]) -> Scenarios:
    """The window's returns as they fell."""
    first = min(factor.residuals.days[0] for factor in joint.factors.values())
    past = History.of({name: joint.returns(name).since(first) for name in joint.factors})
    return past.scenarios(horizon, slice(past.days.searchsorted(joint.days[0]), None))


SCENARIOS = {"fhs": _filtered, "gpd": _filtered, "parametric": _normal, "historical": _historical}
