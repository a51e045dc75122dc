"""How sure a fitted distribution is: the likelihood's curvature at its peak, and its profiles.

A parameter is known by its place, and all is in search coordinates unless it says otherwise.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from volfit.arrays import Array
from volfit.estimators.families.base import Likelihood
from volfit.estimators.sample import IidSample
from volfit.inference.covariance import WAVES, inverse_information, outer_product, sandwich, serial
from volfit.inference.intervals import (
    PointEstimate,
    delta_method,
    normal_critical_value,
    profile_interval,
)
from volfit.inference.maximiser import Peak
from volfit.inference.misspecification import Discount
from volfit.options.declaring import require_choice

ERRORS = ("observed", "expected", "sandwich", "serial")


@dataclass(frozen=True, eq=False)
class Uncertainty:
    sample: IidSample
    likelihood: Likelihood
    peak: Peak
    _ends: dict[tuple[int, float], tuple[float, float]] = field(default_factory=dict)

    @cached_property
    def _information(self) -> Array:
        return self.likelihood.observed_information(self.peak.point)

    @cached_property
    def _observed(self) -> Array:
        return inverse_information(self._information, self.peak.held)

    @property
    def is_flat(self) -> bool:
        return self.likelihood.regular and bool(np.isnan(self._observed).any())

    @property
    def default_kind(self) -> str:
        may_be_serial = self.likelihood.regular and self.likelihood.independent
        if may_be_serial and self.sample.is_serial:
            return "serial"
        return "sandwich" if self.likelihood.is_overdispersed else "observed"

    def _covariance(self, kind: str | None) -> Array:
        require_choice("kind", kind := kind or self.default_kind, ERRORS)
        u, held = self.peak.point.x, self.peak.held
        if kind == "expected":
            return inverse_information(self.likelihood.expected_information(u), held)
        if kind == "sandwich":
            return sandwich(self._information, outer_product(self.likelihood.scores(u)), held)
        if kind == "serial":
            scores = self.likelihood.scores(u)[:, self.sample.in_time]
            return sandwich(self._information, serial(scores), held)
        return self._observed

    def discount(self, tested: list[int]) -> Discount:
        """For a likelihood-ratio test, by how much wider the default errors are."""
        wide, narrow = (self._covariance(k).diagonal()[tested] for k in (None, "observed"))
        df = WAVES if self.default_kind == "serial" else max(self.likelihood.n, WAVES)
        free = ~self.peak.on_bound[tested] & (narrow > 0) & (wide > 0)
        scale = np.mean(wide[free] / narrow[free]) * (df - 2) / df if free.any() else 1.0
        return Discount(float(scale), 1.0, df)

    def covariance(self, kind: str | None) -> Array:
        """Of the parameters themselves; NaN for one on its bound."""
        at = zip(self.likelihood.parameters, self.peak.point.x, strict=True)
        slopes = np.where(self.peak.on_bound, np.nan, [p.slope(u) for p, u in at])
        return self._covariance(kind) * slopes * slopes[:, None]

    def derive(self, function: Callable[[Array], float], kind: str | None) -> PointEstimate:
        estimate = delta_method(function, self.peak.point.x, self._covariance(kind))
        return replace(estimate, std_error=np.nan) if self.peak.on_bound.all() else estimate

    def restricted(self, held: Mapping[int, float]) -> float:
        """The highest log-likelihood with some coordinates held."""
        point = self.likelihood.climb(self.peak.point.x, held).point
        feasible = point.slack is None or point.slack.min() > -1e-6
        return point.value if feasible and np.isfinite(point.value) else -np.inf

    def profile_ends(self, i: int, level: float) -> tuple[float, float]:
        if (i, level) not in self._ends:
            parameter, error = self.likelihood.parameters[i], np.sqrt(self._observed[i, i])
            has_error = error > 0 and not self.peak.on_bound[i]
            step = min(error, 1) if has_error else 1 / self.likelihood.n
            estimate, loglik = self.peak.point.x[i], self.peak.point.value
            self._ends[i, level] = profile_interval(
                lambda u: loglik if u == estimate else self.restricted({i: u}),
                estimate,
                loglik,
                step,
                (parameter.lower, parameter.upper),
                normal_critical_value(level),
            )
        return self._ends[i, level]
