"""Defaults come in waves: what that does to an interval, and the one-factor model of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import exp, hypot, log, log1p, nan, pi, sqrt

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import chdtrc, chdtri, log_ndtr, ndtri, softmax, stdtrit

from volfit.arrays import Array
from volfit.credit.estimating.hazard import Interval

FEWEST_YEARS, FEWEST_DEFAULTS = 3, 5  # for an asset correlation
USUAL_CORRELATION = 0.05  # that of S&P's yearly counts, for records too short to show their own
_FEWEST_DEGREES = 3  # with fewer, a chance difference of two years would multiply a bound tenfold
_LARGEST_LOADING = 3.0  # a correlation of 0.9
_MEMORIES = np.linspace(0, 0.8, 8)  # the correlations that a year may have with the last
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(15)


@dataclass(frozen=True)
class Spread:
    """How much less sure a mean rate is, because the years differ by more than chance."""

    variance: float = 0.0  # of the rate, over its square
    years: float = 1.0  # how many equal years the exposure is worth
    cycles: float = 1.0  # the factor in `variance` for bad years following one another

    @classmethod
    def of(cls, events: Array, exposure: Array) -> "Spread":
        """From each year's totals: the variance clustered by year, less the Poisson part."""
        if not (total := events.sum()) or exposure.max() >= (1 - 1e-9) * exposure.sum():
            return cls()
        shares = exposure / exposure.sum()
        surprises = (events - total * shares) / np.sqrt(1 - shares)
        excess = surprises @ surprises - total
        if excess <= 0:
            return cls()
        cycles = for_cycles(surprises, shares)
        return cls(excess * cycles / total**2, _equal_years(shares), cycles)

    @classmethod
    def of_defaults(cls, events: Array, exposure: Array) -> "Spread":
        """A year or two cannot show how far years differ, so the usual waves are the least."""
        seen, years = cls.of(events, exposure), _equal_years(exposure)
        if not are_too_few(exposure):
            return seen
        factors = (
            threshold_of(max(events.sum(), 1) / exposure.sum()) + sqrt(USUAL_CORRELATION) * _NODES
        )
        rates, weights = rates_at(factors / sqrt(1 - USUAL_CORRELATION)), _WEIGHTS / _WEIGHTS.sum()
        usual = weights @ (rates / (weights @ rates) - 1) ** 2 / years
        return cls(max(seen.variance, usual), years, seen.cycles)

    def std_error(self, events: float, exposure: float) -> float:
        return sqrt(events + self.variance * events**2) / exposure if events else nan

    def over(self, years: float) -> "Spread":
        """For a figure that rests on only some of the years."""
        return replace(self, variance=self.variance * self.years / min(max(years, 1), self.years))

    def widen(self, value: float, interval: Interval, tail: float) -> Interval:
        """The two uncertainties add in squares, on the scale of logarithms."""
        low, high = interval
        if not (self.variance and tail < 0.5):
            return interval
        if low <= 0:  # no default was seen, which is likelier where years differ as a gamma does
            return low, high * (tail**-self.variance - 1) / (-self.variance * log(tail))
        deviation = sqrt(log1p(self.variance))
        margin = -stdtrit(max(self.years - 1, _FEWEST_DEGREES), tail) * deviation
        # Yearly rates are skewed. A sample that lacks a bad year is both low and calm.
        upward = margin * min(1 + 2 * deviation, 1.25)
        return (
            value * exp(-hypot(log(value / low), margin)),
            value * exp(hypot(log(high / value), upward)),
        )


def are_too_few(exposure: Array) -> bool:
    """Whether years with this exposure are too few to show waves."""
    return round(_equal_years(exposure)) < FEWEST_YEARS


def _equal_years(exposure: Array) -> float:
    return float(exposure.sum() ** 2 / (exposure @ exposure))


def for_cycles(surprises: Array, shares: Array, histories: float = 1) -> float:
    """What the variance is multiplied by, because bad years follow one another.

    Such years tell less than separate ones, and also look calmer about their own mean. A few of
    them cannot say how long their memory is, so each length counts as far as they bear it out.
    `surprises` may have several rows, which are worth so many separate `histories`.
    """
    years, lags = 1 / (shares @ shares), np.abs(np.arange(1 - shares.size, shares.size))
    growth = years * (_MEMORIES[:, None] ** lags @ np.correlate(shares, shares, "full"))
    seen = np.vdot(surprises[..., 1:], surprises[..., :-1]) / np.vdot(surprises, surprises)
    expected = _MEMORIES - (1 + 3 * _MEMORIES) / years  # by Kendall's bias
    variances = (1 - _MEMORIES**2) / years / histories
    support = softmax(-((seen - expected) ** 2 / variances + np.log(variances)) / 2)
    return float(support @ (growth * (years - 1) / (years - growth)))


@dataclass(frozen=True)
class Waves:
    """Vasicek's model, in which one normal factor a year moves every name's PD."""

    asset_correlation: float
    low: float
    high: float
    p_value: float  # of there being no waves
    years: int


@dataclass(frozen=True, eq=False)
class FactorModel:
    """Its likelihood, from totals with a row a year and a column a group.

    The groups keep their distances from one another, and a `shift` moves them all.
    """

    events: Array
    exposure: Array

    @classmethod
    def of(cls, events: Array, exposure: Array) -> "FactorModel | None":
        """From totals with a row a group; None with too few years or defaults."""
        groups, years = events.any(axis=1), exposure.any(axis=0)
        if years.sum() < FEWEST_YEARS or events.sum() < FEWEST_DEFAULTS:
            return None
        return cls(*(cells[np.ix_(groups, years)].T for cells in (events, exposure)))

    @cached_property
    def thresholds(self) -> Array:
        return threshold_of(self.events.sum(axis=0) / self.exposure.sum(axis=0))

    def loglik(self, loading: float, shift: float) -> float:
        means = (self.thresholds + shift) * hypot(1, loading)
        return _loglik(means, loading, self.events, self.exposure)

    def profile(self, loading: float) -> tuple[float, float]:
        """The best shift at this loading, and its log-likelihood."""
        return _highest(lambda shift: self.loglik(loading, shift), -1, 1)

    @cached_property
    def best(self) -> tuple[float, float]:
        """The MLE of the loading, and its log-likelihood."""
        loading, top = _highest(lambda x: self.profile(x)[1], 0, _LARGEST_LOADING)
        calm = self.loglik(0, 0)
        return (loading, top) if top > calm + 1e-6 else (0.0, calm)

    def loadings_within(self, drop: float) -> tuple[float, float]:
        """The range over which the log-likelihood is less than so far below its top."""
        best, top = self.best

        def above(loading: float) -> float:
            return drop if loading == best else self.profile(loading)[1] - top + drop

        low, high = (
            end if above(end) >= 0 else brentq(above, best, end, xtol=1e-5)
            for end in (0.0, _LARGEST_LOADING)
        )
        return low, high

    def waves(self, level: float) -> Waves:
        """The MLE, with its profile interval."""
        best, top = self.best
        loadings = best, *self.loadings_within(chdtri(1, 1 - level) / 2)
        estimate, low, high = (float(x**2 / (1 + x**2)) for x in loadings)
        # Half, as 0 is on the boundary.
        p_value = chdtrc(1, 2 * (top - self.loglik(0, 0))) / 2 if best else 1.0
        return Waves(estimate, low, high, float(p_value), len(self.events))


def threshold_of(rates: Array | float) -> Array:
    """The normal quantile of the one-year PD."""
    return ndtri(np.minimum(-np.expm1(-rates), 1 - 1e-9))


def rates_at(thresholds: Array) -> Array:
    return np.maximum(-log_ndtr(-thresholds), 1e-300)


def _highest(function: Callable[[float], float], low: float, high: float) -> tuple[float, float]:
    found = minimize_scalar(lambda x: -function(x), bounds=(low, high), options={"xatol": 1e-5})
    return found.x, -found.fun


def _loglik(means: Array, loading: float, events: Array, exposure: Array) -> float:
    """Each year's factor is integrated out, by quadrature around its most likely value."""
    factor = np.zeros(len(events))
    for _ in range(50):
        x = means + loading * factor[:, None]
        rates = rates_at(x)
        slopes = np.exp(rates - x**2 / 2) / sqrt(2 * pi) / rates  # of the log of the rate
        score = loading * np.sum((events - exposure * rates) * slopes, axis=1) - factor
        weight = np.maximum(exposure * rates, events) * slopes**2
        information = 1 + loading**2 * weight.sum(axis=1)
        factor += score / information
        if np.max(score**2 / information) < 1e-4:
            break
    factors = factor + _NODES[:, None] / np.sqrt(information)
    rates = rates_at(means + loading * factors[..., None])
    terms = np.sum(events * np.log(rates) - exposure * rates, axis=2)
    terms += (_NODES[:, None] ** 2 - factors**2) / 2
    top = terms.max(axis=0)
    return float(np.sum(top + np.log(_WEIGHTS @ np.exp(terms - top) / np.sqrt(information))))
