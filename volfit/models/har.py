"""Corsi's HAR, its log form, and the HARQ of Bollerslev, Patton and Quaedvlieg.

forecast = omega + daily x + weekly * the mean of 5 days' x + monthly * the mean of 22
variance = ratio * forecast

A first step finds the coefficients by least squares on the measure x alone, as the authors do.
The returns then give `ratio`, which allows for the night.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from volfit.arrays import Array
from volfit.distributions import Distribution
from volfit.kernels.formula import Value
from volfit.models.base import QUARTICITY, REALISED, News, Past, Volatility
from volfit.parameters import Parameter, Theta

_DAYS = {"daily": 1, "weekly": 5, "monthly": 22}
_FLOOR = 0.5  # of the least of the three means. Least squares can forecast less than nothing
_OWN_MOVE = 0.25  # its share in what stands in for a measure that is missing, or still to come
_LOG_OF_SHARE = -0.04  # the mean of ln(1 - share + share z^2)


@dataclass(frozen=True)
class Har(Volatility):
    q: int = 0
    measures: ClassVar[tuple[str, ...]] = (REALISED,)
    first_step: ClassVar[tuple[str, ...]] = ("omega", *_DAYS)
    takes_regressors = False

    def parameters(self) -> list[Parameter]:
        return [*map(Parameter, self.first_step), Parameter("ratio", 1e-3, 1e3)]

    def windows(self) -> dict[str, int]:
        return {"measure": _DAYS["monthly"]}

    def news(self, theta: Theta, e: Value, level: Value, realised: Value = 0.0) -> News:
        guess = ((1 - _OWN_MOVE) * level + _OWN_MOVE * e**2) / theta.ratio
        return {"measure": np.where(realised > 0, realised, guess)}

    def recursion(self, theta: Theta, past: Past) -> Value:
        day, week, month = means = [past.measure.mean(days) for days in _DAYS.values()]
        floor = _FLOOR * np.minimum(day, np.minimum(week, month))
        return theta.ratio * np.maximum(self._forecast(theta, past, means), floor)

    def _forecast(self, theta: Theta, past: Past, means: list[Value]) -> Value:
        terms = (getattr(theta, name) * mean for name, mean in zip(_DAYS, means, strict=True))
        return sum(terms, theta.omega)

    def regression(self, measures: Array) -> tuple[Array, Array]:
        """The outcomes, and a row of factors for each. A gap's lags take the last value seen."""
        realised = measures[0]
        latest = np.maximum.accumulate(np.where(realised > 0, np.arange(realised.size), 0))
        filled, longest = measures[:, latest], _DAYS["monthly"]
        past = sliding_window_view(filled[0, :-1], longest)
        rows = (realised[longest:] > 0) & (past[:, 0] > 0)
        means = [past[rows, -days:].mean(axis=1) for days in _DAYS.values()]
        outcomes, factors = self._terms(
            realised[longest:][rows], means, filled[1:, longest - 1 : -1][:, rows]
        )
        return outcomes, np.column_stack([np.ones(outcomes.size), *factors])

    def _terms(self, outcomes: Array, means: list[Array], others: Array) -> tuple[Array, list]:
        return outcomes, means

    def persistence(self, theta: Theta, shocks: Distribution) -> Value:
        return sum(getattr(theta, name) for name in _DAYS)

    def mean_lag(self, theta: Theta) -> Value:
        lags = sum(getattr(theta, name) * (days + 1) / 2 for name, days in _DAYS.items())
        return lags / sum(getattr(theta, name) for name in _DAYS)

    def drift(self, theta: Theta, shocks: Distribution) -> Value:
        return theta.ratio * theta.omega

    def rescale(self, theta: Theta, scale: Value, unit: Value = 1.0) -> dict[str, Value]:
        return {"omega": theta.omega * unit, "ratio": theta.ratio * scale**2 / unit}

    def start(self, alpha: Value, beta: Value) -> dict[str, Value]:
        return dict.fromkeys(self.first_step, 0.25) | {"ratio": 1.0}


class LogHar(Har):
    """ln x on the logs of the same means. `sigma` is the deviation of its residuals."""

    first_step = (*Har.first_step, "sigma")

    def news(self, theta: Theta, e: Value, level: Value, realised: Value = 0.0) -> News:
        # A stand-in is a mean, whose log is above the mean of the log.
        excess = np.where(realised > 0, 0.0, theta.sigma**2 / 2 + _LOG_OF_SHARE)
        return super().news(theta, e, level, realised) | {"excess": excess}

    def _forecast(self, theta: Theta, past: Past, means: list[Value]) -> Value:
        fitted = super()._forecast(theta, past, [np.log(mean) for mean in means])
        return np.exp(fitted - theta.daily * past.excess[0] + theta.sigma**2 / 2)

    def _terms(self, outcomes: Array, means: list[Array], others: Array) -> tuple[Array, list]:
        return np.log(outcomes), [np.log(mean) for mean in means]

    def drift(self, theta: Theta, shocks: Distribution) -> Value:
        return np.nan

    def rescale(self, theta: Theta, scale: Value, unit: Value = 1.0) -> dict[str, Value]:
        omega = theta.omega + (1 - theta.daily - theta.weekly - theta.monthly) * np.log(unit)
        return super().rescale(theta, scale, unit) | {"omega": omega}


class Harq(Har):
    """Adds quarticity * sqrt(RQ) * x: a day that was measured badly counts for less.

    Without the realised quarticity RQ, x stands in for its root.
    """

    measures = (REALISED, QUARTICITY)
    first_step = (*Har.first_step, "quarticity")

    def news(
        self, theta: Theta, e: Value, level: Value, realised: Value = 0.0, fourth: Value = 0.0
    ) -> News:
        own = super().news(theta, e, level, realised)
        return own | {"noise": np.where(fourth > 0, np.sqrt(fourth), own["measure"])}

    def _forecast(self, theta: Theta, past: Past, means: list[Value]) -> Value:
        return super()._forecast(theta, past, means) + theta.quarticity * past.noise[0] * means[0]

    def _terms(self, outcomes: Array, means: list[Array], others: Array) -> tuple[Array, list]:
        noise = np.where(others[0] > 0, np.sqrt(others[0]), means[0])
        return outcomes, [*means, noise * means[0]]

    def drift(self, theta: Theta, shocks: Distribution) -> Value:
        return np.nan

    def persistence(self, theta: Theta, shocks: Distribution) -> Value:
        """It changes from day to day, with the quarticity."""
        return np.nan

    def rescale(
        self, theta: Theta, scale: Value, unit: Value = 1.0, fourth: Value = 1.0
    ) -> dict[str, Value]:
        quarticity = theta.quarticity / np.sqrt(fourth)
        return super().rescale(theta, scale, unit) | {"quarticity": quarticity}

    def start(self, alpha: Value, beta: Value) -> dict[str, Value]:
        return super().start(alpha, beta) | {"quarticity": -0.01}
