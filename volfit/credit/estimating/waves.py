"""Defaults come in waves: what that does to an interval, and the one-factor model of it."""

from dataclasses import dataclass, replace
from math import exp, hypot, log, log1p, nan, pi, sqrt

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import chdtrc, chdtri, log_ndtr, ndtri, softmax, stdtrit

from volfit.arrays import Array
from volfit.credit.estimating.hazard import Interval

FEWEST_YEARS, FEWEST_DEFAULTS = 3, 5  # for an asset correlation
_FEWEST_DEGREES = 3  # with fewer, a chance difference of two years would multiply a bound tenfold
_LARGEST_LOADING = 3.0  # a correlation of 0.9
_MEMORIES = np.linspace(0, 0.8, 8)  # the correlations that a year may have with the last
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(15)


@dataclass(frozen=True)
class Spread:
    """How much less sure a mean rate is, because the years differ by more than chance."""

    variance: float = 0.0  # of the rate, over its square
    years: float = 1.0  # how many equal years the exposure is worth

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
        return cls(excess * for_cycles(surprises, shares) / total**2, 1 / (shares @ shares))

    def std_error(self, events: float, exposure: float) -> float:
        return sqrt(events + self.variance * events**2) / exposure if events else nan

    def over(self, years: float) -> "Spread":
        """For a figure that rests on only some of the years."""
        return replace(self, variance=self.variance * self.years / min(max(years, 1), self.years))

    def widen(self, value: float, interval: Interval, tail: float) -> Interval:
        """The two uncertainties add in squares, on the scale of logarithms."""
        low, high = interval
        if not (self.variance and low > 0 and tail < 0.5):
            return interval
        deviation = sqrt(log1p(self.variance))
        margin = -stdtrit(max(self.years - 1, _FEWEST_DEGREES), tail) * deviation
        # Yearly rates are skewed. A sample that lacks a bad year is both low and calm.
        upward = margin * min(1 + 2 * deviation, 1.25)
        return (
            value * exp(-hypot(log(value / low), margin)),
            value * exp(hypot(log(high / value), upward)),
        )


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


def rate_in_bad_year(rates: Array, correlation: float, level: float) -> Array:
    """For each long-run rate, the one that a share `level` of years stay below."""
    thresholds = ndtri(-np.expm1(-rates)) + sqrt(correlation) * ndtri(level)
    return -log_ndtr(-thresholds / sqrt(1 - correlation))


def fit_waves(events: Array, exposure: Array, level: float) -> Waves | None:
    """The MLE, with its profile interval, from totals with a row a group and a column a year."""
    groups, years = events.any(axis=1), exposure.any(axis=0)
    if years.sum() < FEWEST_YEARS or events.sum() < FEWEST_DEFAULTS:
        return None
    events, exposure = (cells[np.ix_(groups, years)].T for cells in (events, exposure))
    pds = -np.expm1(-events.sum(axis=0) / exposure.sum(axis=0))
    thresholds = ndtri(pds.clip(max=1 - 1e-9))

    def profile(loading: float) -> float:
        """The groups keep their distances from one another, and move up or down together."""

        def loss(shift: float) -> float:
            return -_loglik((thresholds + shift) * hypot(1, loading), loading, events, exposure)

        return -minimize_scalar(loss, bounds=(-1, 1), options={"xatol": 1e-5}).fun

    found = minimize_scalar(
        lambda x: -profile(x), bounds=(0, _LARGEST_LOADING), options={"xatol": 1e-5}
    )
    calm = _loglik(thresholds, 0, events, exposure)
    best, top = (found.x, -found.fun) if -found.fun > calm + 1e-6 else (0.0, calm)
    cut = top - chdtri(1, 1 - level) / 2

    def bound(end: float) -> float:
        if profile(end) >= cut:
            return end
        return brentq(lambda x: (top if x == best else profile(x)) - cut, best, end, xtol=1e-5)

    loadings = best, bound(0.0) if best else 0.0, bound(_LARGEST_LOADING)
    estimate, low, high = (float(x**2 / (1 + x**2)) for x in loadings)
    p_value = chdtrc(1, 2 * (top - calm)) / 2 if best else 1.0  # half, as 0 is on the boundary
    return Waves(estimate, low, high, float(p_value), int(years.sum()))


def _loglik(means: Array, loading: float, events: Array, exposure: Array) -> float:
    """Each year's factor is integrated out, by quadrature around its most likely value."""

    def hazards(x: Array) -> Array:
        return np.maximum(-log_ndtr(-x), 1e-300)

    factor = np.zeros(len(events))
    for _ in range(50):
        x = means + loading * factor[:, None]
        rates = hazards(x)
        slopes = np.exp(rates - x**2 / 2) / sqrt(2 * pi) / rates  # of the log of the rate
        score = loading * np.sum((events - exposure * rates) * slopes, axis=1) - factor
        weight = np.maximum(exposure * rates, events) * slopes**2
        information = 1 + loading**2 * weight.sum(axis=1)
        factor += score / information
        if np.max(score**2 / information) < 1e-4:
            break
    factors = factor + _NODES[:, None] / np.sqrt(information)
    rates = hazards(means + loading * factors[..., None])
    terms = np.sum(events * np.log(rates) - exposure * rates, axis=2)
    terms += (_NODES[:, None] ** 2 - factors**2) / 2
    top = terms.max(axis=0)
    return float(np.sum(top + np.log(_WEIGHTS @ np.exp(terms - top) / np.sqrt(information))))
