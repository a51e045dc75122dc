"""Student's t with a location and a scale.

The search is on eta = 1/nu, where the normal is the ordinary point eta = 0 and the likelihood is
smooth. With k of n values tied the likelihood is unbounded for nu < k/(n - k), as the scale
collapses on them, so nu is kept above twice that.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import digamma, gammaln, stdtrit, zeta

from volfit.arrays import Array
from volfit.distributions.student import matched_nu
from volfit.estimators.families.base import FamilyParameter, Likelihood, Positive, Reciprocal
from volfit.estimators.sample import require_spread
from volfit.flags import Flag
from volfit.inference.maximiser import GAIN_TOLERANCE, Peak, Point

_LEAST_NU = 0.05
_FEW = 200  # a sample this small may have clusters by chance
_CLUSTERED = 0.9  # the densest third's width in half interquartile ranges; a t's is about 1.2


def _constant(eta: float) -> tuple[float, float, float]:
    """The log of the density's constant, and its two derivatives in eta."""
    if eta < 0.02:
        return (
            -np.log(2 * np.pi) / 2 - eta / 4 + eta**3 / 24 - eta**5 / 20 + 17 * eta**7 / 112,
            -1 / 4 + eta**2 / 8 - eta**4 / 4 + 17 * eta**6 / 16,
            eta / 4 - eta**3 + 51 * eta**5 / 8,
        )
    nu, half = 1 / eta, 0.5 / eta
    slope = (digamma(half + 0.5) - digamma(half) - eta) / 2
    curvature = (zeta(2, half + 0.5) - zeta(2, half)) / 4 + eta**2 / 2
    value = gammaln(half + 0.5) - gammaln(half) - np.log(nu * np.pi) / 2
    return value, -slope * nu**2, curvature * nu**4 + 2 * slope * nu**3


def _log_term(q: Array, qw: Array, eta: float, total: Callable[[Array], Any]) -> tuple:
    """ln(1 + eta q)/eta and its two derivatives in eta, each passed through `total`."""
    if eta * q.max() < 1e-4:  # the direct forms cancel
        squares = q * q
        q1, q2, q3, q4 = total(q), total(squares), total(squares * q), total(squares * squares)
        return (
            q1 - eta * q2 / 2 + eta**2 * q3 / 3 - eta**3 * q4 / 4,
            -q2 / 2 + 2 * eta * q3 / 3 - 3 * eta**2 * q4 / 4,
            2 * q3 / 3 - 3 * eta * q4 / 2,
        )
    value = total(np.log1p(eta * q)) / eta
    slope = (total(qw) - value) / eta
    return value, slope, -(total(qw * qw) + 2 * slope) / eta


class StudentT(Likelihood):
    name = "t"

    def __init__(self, x: Array) -> None:
        super().__init__(x)
        require_spread(x, self.name)
        ordered, n = np.sort(x), self.n
        self.ties = int(np.diff(np.flatnonzero(np.diff(ordered)), prepend=-1, append=n - 1).max())
        least_nu = max(_LEAST_NU, 2 * self.ties / (n - self.ties))
        median = ordered[n // 2]
        self.spread = (ordered[3 * n // 4] - ordered[n // 4]) / 2 or x.std()
        self.y = (x - median) / self.spread
        widths = ordered[n // 3 :] - ordered[: n - n // 3]
        first = widths.argmin()
        self.densest_third = (
            np.array([ordered[first + n // 6] - median, widths[first]]) / self.spread
        )
        self.parameters = (
            FamilyParameter("loc", unit=self.spread, centre=median),
            Positive("scale", unit=self.spread),
            Reciprocal("nu", 0, 1 / least_nu),
        )

    def start(self) -> Array:
        """The median, the variance-matched nu, and the scale that matches the quartiles."""
        nu = matched_nu(self.y[None])[0]
        return np.array([0, -np.log(stdtrit(nu, 0.75)), 1 / nu])

    def peak(self) -> Peak:
        """There may be another peak on a cluster of values, and another at the normal."""
        peaks = [super().peak()]
        middle, width = self.densest_third
        if self.n <= _FEW or width < _CLUSTERED:
            peaks.append(self.climb(np.array([middle, np.log(width or 1), 1]), {}))
        normal = np.array([self.y.mean(), np.log(self.y.std()), 0])
        normal_loglik = -self.n * (np.log(np.sqrt(2 * np.pi) * self.spread) + normal[1] + 0.5)
        if normal_loglik > peaks[0].point.value + GAIN_TOLERANCE:
            peaks.append(self.climb(normal, {}))
        return max(peaks, key=lambda peak: peak.point.value)

    def _terms(self, u: Array) -> tuple[Array, Array, Array, Array]:
        """z w, z squared, z squared w, and the weights w."""
        z = (self.y - u[0]) * np.exp(-u[1])
        q = z * z
        w = 1 / (1 + u[2] * q)
        return z * w, q, q * w, w

    def evaluate(self, u: Array) -> Point:
        n, scale, eta, k = self.n, np.exp(u[1]), u[2], 1 + u[2]
        zw, q, qw, w = self._terms(u)
        c, dc, ddc = _constant(eta)
        g, dg, ddg = _log_term(q, qw, eta, np.sum)
        sum_zw, sum_qw = zw.sum(), qw.sum()
        loc_loc = k * (w.sum() - 2 * (w @ w)) / scale**2
        loc_scale = -2 * k * (zw @ w) / scale
        loc_eta = (sum_zw - k * (zw @ qw)) / scale
        scale_eta = sum_qw - k * (qw @ qw)
        return Point(
            u,
            float(n * (c - u[1] - np.log(self.spread)) - k * g / 2),
            np.array([k * sum_zw / scale, k * sum_qw - n, n * dc - (g + k * dg) / 2]),
            np.array(
                [
                    [loc_loc, loc_scale, loc_eta],
                    [loc_scale, -2 * k * (qw @ w), scale_eta],
                    [loc_eta, scale_eta, n * ddc - dg - k * ddg / 2],
                ]
            ),
        )

    def scores(self, u: Array) -> Array:
        eta, k = u[2], 1 + u[2]
        zw, q, qw, _ = self._terms(u)
        g, dg, _ = _log_term(q, qw, eta, np.asarray)
        return np.array([k * zw / np.exp(u[1]), k * qw - 1, _constant(eta)[1] - (g + k * dg) / 2])

    def expected_information(self, u: Array) -> Array:
        eta = max(u[2], 1e-7)  # the last entry is 0/0 at the normal
        _, dc, ddc = _constant(eta)
        cross = 2 / ((1 + eta) * (1 + 3 * eta))
        return self.n * np.array(
            [
                [(1 + eta) / (1 + 3 * eta) * np.exp(-2 * u[1]), 0, 0],
                [0, 2 / (1 + 3 * eta), cross],
                [0, cross, ((3 * eta - 1) * cross / 4 - 2 * dc) / eta - ddc],
            ]
        )

    def distribution(self, u: Array) -> Any:
        from scipy.stats import t

        loc, scale, nu = self.values(u)
        return t(nu, loc, scale)

    def flags(self, peak: Peak) -> list[Flag]:
        if not peak.on_bound[2]:
            return []
        if peak.point.x[2] < self.parameters[2].upper / 2:
            return [Flag("normal_tails", "The tails are no heavier than a normal's.")]
        message = (
            f"The likelihood rises as the scale collapses on one value ({self.ties:,} of "
            f"{self.n:,} observations), so nu was held up. A t does not describe this sample."
        )
        return [Flag("degenerate", message)]
