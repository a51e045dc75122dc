"""Covariance matrices of the coming days. Each is a sum of positive definite ones."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from volfit.arrays import Array
from volfit.forecasting import Snapshot
from volfit.inference.lags import follows
from volfit.multivariate.directions import over_days
from volfit.multivariate.estimation import CorrelationEstimate, decaying
from volfit.multivariate.margins import Margins
from volfit.multivariate.recursion import Dynamics, Recursion
from volfit.multivariate.targets import normalised, pairwise, products, target
from volfit.risk.history import serial_scale

HALF_LIVES = (100, 1000)  # in days, of the blend's two averages
_LEEWAY = 1.18  # the factor by which a volatility in the blend may differ from the series' own
_UNRELATED = 0.1  # a usual correlation, below which the set has no common volatility to speak of
_LAGGING = 0.05  # of the series


@dataclass(frozen=True, eq=False)
class CovarianceForecasts:
    margins: Margins
    recursion: Recursion
    estimate: CorrelationEstimate

    @cached_property
    def borrowed(self) -> float:
        """The target's share in an EWMA that remembers too few days to measure so many series."""
        if self.estimate.options.correlation != "ewma":
            return 0.0
        decay = self.estimate.dynamics.b
        return max(1 - (1 + decay) / (1 - decay) / len(self.recursion.target), 0.0)

    @property
    def dynamics(self) -> Dynamics:
        own = self.estimate.dynamics
        return replace(decaying(own.b, 1 - self.borrowed), nu=own.nu) if self.borrowed else own

    @cached_property
    def _following(self) -> Array:
        return self.recursion.following(self.dynamics)

    def shared(self, horizon: int) -> tuple[Array, Array]:
        """The covariance without each series' own events, and the variances of those."""
        daily, total, own = self._volatilities(horizon)
        # Tomorrow's correlations fade into the target (Engle and Sheppard, 2001). An EWMA's stay.
        is_ewma = self.estimate.options.correlation == "ewma"
        fading = (1.0 if is_ewma else self.dynamics.a + self.dynamics.b) ** np.arange(horizon)
        summed = self._following * products(daily, fading)
        summed += self.recursion.target * products(daily, 1 - fading)
        matrix = normalised(summed) * np.outer(total, total)
        if self.estimate.options.correlation == "blend":
            matrix = self._blended(matrix, total)
        return matrix, own

    def covariance(self, horizon: int) -> Array:
        """Of the sum of the returns over so many days."""
        matrix, own = self.shared(horizon)
        matrix += np.diag(own)
        if horizon == 1:
            return matrix
        serial = [
            serial_scale(Snapshot.of(one).residuals, horizon) for one in self.margins.forecasters
        ]
        total, correlation = np.sqrt(matrix.diagonal()) * serial, normalised(matrix)
        if self.has_lags:
            summed_days = over_days(self.recursion.gaps.filled.T, horizon)
            correlation = normalised(summed_days(summed_days(correlation).T))
        return correlation * np.outer(total, total)

    def _blended(self, own: Array, volatility: Array) -> Array:
        level = np.exp(self._followers * np.mean(np.log(volatility) - self._usual))
        matrix = (own + np.outer(level, level) * self._averages) / (1 + len(HALF_LIVES))
        kept = np.clip(np.sqrt(matrix.diagonal()), volatility / _LEEWAY, volatility * _LEEWAY)
        return normalised(matrix) * np.outer(kept, kept)

    def _volatilities(self, horizon: int) -> tuple[Array, Array, Array]:
        """Each coming day's, and their sum's, which under an ARMA mean is not the plain sum.

        They leave out the variance of each series' own events, which comes third.
        """
        fits = self.margins.forecasters
        if horizon == 1:
            daily = (total := np.array([one.next_volatility for one in fits]))[None]
        else:
            tables = [one.forecast(horizon) for one in fits]
            daily = np.array([table["volatility"] for table in tables]).T
            total = np.array([table["cumulative_volatility"].iloc[-1] for table in tables])
        shares = np.transpose([Snapshot.of(one).own_shares(horizon) for one in fits])
        own = (shares * daily**2).sum(axis=0) / np.square(daily).sum(axis=0)
        return daily * np.sqrt(1 - shares), total * np.sqrt(1 - own), own * total**2

    @cached_property
    def _usual(self) -> Array:
        """Each series' mean log volatility."""
        return np.nanmean(np.log(self.margins.volatility), axis=0)

    @cached_property
    def _followers(self) -> Array:
        """How far each series shares the set's volatility, from 0 to 1.

        It does in full if it is at least half as closely related to the others as is usual.
        """
        related = (self.margins.sample.sum(axis=1) - 1) / (len(self.margins.sample) - 1)
        return np.clip(2 * related / max(np.median(related), _UNRELATED), 0, 1)

    @cached_property
    def _averages(self) -> Array:
        """The sum of shrunk, weighted covariances of the returns, at the set's usual volatility.

        Unlike DCC they do not follow each series' own volatility, whose errors an optimiser of
        many positions would seek out.
        """
        volatility = self.margins.volatility
        common = np.nanmean(np.log(volatility) - self._usual, axis=1)
        moves = self.margins.z * volatility / np.exp(np.outer(common, self._followers))
        total = np.zeros_like(self.recursion.target)
        for half_life in HALF_LIVES:
            ages = np.arange(len(moves) - 1.0, -1, -1) / half_life
            weights = 0.5 ** np.minimum(ages, 200)  # a series that ended long ago keeps some
            variances = weights @ np.nan_to_num(moves) ** 2 / (weights @ ~np.isnan(moves))
            scaled, days = moves / np.sqrt(variances), weights.sum() ** 2 / (weights @ weights)
            correlation = target(scaled, pairwise(scaled, weights), days, weights)
            total += correlation * np.sqrt(np.outer(variances, variances))
        return total

    @cached_property
    def has_lags(self) -> bool:
        """Whether some series follow others by a day, as when markets close at different hours."""
        z, seen = np.nan_to_num(self.margins.z), self.recursion.gaps.seen
        return bool(follows(z, seen, np.arange(z.shape[1])).any(axis=1).mean() >= _LAGGING)
