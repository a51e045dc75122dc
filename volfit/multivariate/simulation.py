"""Paths of all the series together. A copula ties their shocks, and each keeps its own model."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr, stdtr

from volfit.arrays import Array
from volfit.errors import SettingError, suggestion
from volfit.forecasting import Simulation, Snapshot
from volfit.inference.linear import eigen
from volfit.multivariate.forecasts import CovarianceForecasts
from volfit.multivariate.recursion import Dynamics
from volfit.multivariate.targets import normalised

MOST_RETURNS = 50_000_000  # 400 MB an array
_FORGOTTEN = 1e-9  # the weight of a day's news


@dataclass(frozen=True)
class JointSimulation:
    """Arrays are [path, day, series], and `simulation[name]` is one series' `Simulation`."""

    series: list[Any]
    returns: Array
    volatility: Array

    def __getitem__(self, name: Any) -> Simulation:
        if name not in self.series:
            hint = suggestion(name, map(str, self.series))
            raise SettingError(f"There is no series {name!r} in this simulation.{hint}")
        place = self.series.index(name)
        return Simulation(self.returns[..., place], self.volatility[..., place])


def simulate(
    forecasts: CovarianceForecasts, horizon: int, paths: int, nu: float, rng: np.random.Generator
) -> JointSimulation:
    """Under a t copula, or a normal one if `nu` is 0."""
    margins = forecasts.margins
    if paths * horizon * len(margins.names) > MOST_RETURNS:
        raise SettingError(
            f"{paths:,} paths of {horizon:,} days and {len(margins.names):,} series are over the "
            f"limit of {MOST_RETURNS:,} returns. Draw them in parts, each with its own seed."
        )
    draws = np.array([*_draws(forecasts, horizon, paths, nu, rng)])
    returns, volatility = np.empty((2, paths, horizon, len(margins.names)))
    for place, (name, fit) in enumerate(margins.fits.items()):
        own = draws[..., margins.places[name]].T
        ranks = stdtr(nu, own * np.sqrt(nu / (nu - 2))) if nu else ndtr(own)
        found = fit.simulate(shocks=fit.shocks.at(ranks.clip(1e-15, 1 - 1e-15)))
        returns[..., place], volatility[..., place] = found.returns, found.volatility
    return JointSimulation([*margins.fits], returns, volatility)


def _draws(
    forecasts: CovarianceForecasts, horizon: int, paths: int, nu: float, rng: np.random.Generator
) -> Iterator[Array]:
    """Each day's normal or t draws of unit variance, [path, series], which move the correlations.

    A path's Q is a weighted sum of today's, the intercept, and the squares of its own news. So a
    draw from it is a sum of draws from those, and no path needs a matrix of its own.
    """
    recursion, dynamics = forecasts.recursion, forecasts.dynamics
    first = recursion.next_q(dynamics)
    if forecasts.estimate.options.correlation == "blend":  # which mostly moves too slowly to matter
        first, dynamics = normalised(forecasts.shared(1)[0]), Dynamics(b=1.0)
    (a, g, b), intercept = dynamics.weights, recursion.intercept(dynamics)
    roots, size = (_root(first), _root(intercept)), len(first)
    own = np.transpose([Snapshot.of(f).own_shares(horizon) for f in forecasts.margins.forecasters])
    news, diagonal = np.empty((horizon, paths, size)), first.diagonal()
    for day in range(horizon):
        weights = b ** np.arange(day - 1.0, -1, -1)
        shares = b**day, weights.sum()
        y = sum(
            rng.standard_normal((paths, size)) @ (np.sqrt(share) * root.T)
            for share, root in zip(shares, roots, strict=True)
        )
        recent = np.sqrt(weights[weights > _FORGOTTEN])[:, None]
        past = news[day - len(recent) : day]
        for weight, terms in [(a, past), *([(g, np.minimum(past, 0))] if g else [])]:
            sizes = np.sqrt(weight) * recent * rng.standard_normal((len(recent), paths))
            y += np.einsum("dp,dps->ps", sizes, terms)
        z = y / np.sqrt(diagonal)
        if own[day].any():  # a series' own event is news to it alone
            z = np.sqrt(1 - own[day]) * z + np.sqrt(own[day]) * rng.standard_normal(z.shape)
        if nu:
            z *= np.sqrt((nu - 2) / rng.chisquare(nu, (paths, 1)))
        news[day] = x = z * np.sqrt(diagonal) if recursion.is_corrected else z
        diagonal = intercept.diagonal() + a * x**2 + g * np.minimum(x, 0) ** 2 + b * diagonal
        yield z


def _root(matrix: Array) -> Array:
    """The symmetric one, which a singular matrix has too, and which is the same on any machine."""
    values, vectors = eigen(matrix)
    return vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T
