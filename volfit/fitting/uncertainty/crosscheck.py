"""A second opinion from arch, on well-scaled data.

Three things are compared: the likelihood at the same parameters, the height of the peak that each
reached, and the sandwich errors at the same parameters.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.display import Shown, Summary
from volfit.fitting.search.estimation import Estimation
from volfit.fitting.specification.sample import Sample
from volfit.fitting.uncertainty.arch_twin import ARCH_IN_USE, ArchTwin, why_no_twin
from volfit.fitting.uncertainty.covariance import covariances

_SAME_HEIGHT = 0.01  # in log-likelihood
_SAME_ESTIMATE = 0.25  # in standard errors; peaks of the same height can differ by 0.14
_SAME_ERROR = 0.02  # relative; arch's come from finite differences


@dataclass(frozen=True, repr=False)
class Crosscheck(Shown):
    """A fit beside arch's fit of the same model: a `verdict`, its `reason` and a `table`."""

    verdict: str  # agrees, arch_lower_peak, not_comparable or disagrees
    reason: str
    table: pd.DataFrame  # a row per parameter: volfit, arch, se_volfit, se_arch
    arch_loglik: float = np.nan

    def summary(self) -> Summary:
        return Summary(f"Against arch: {self.verdict.replace('_', ' ')}", [self.reason, self.table])


def crosscheck(estimation: Estimation, sample: Sample) -> Crosscheck:
    optimum = estimation.optimum
    _, (errors,) = covariances([estimation], "sandwich")
    columns = {"volfit": optimum.description.params, "arch": np.nan, "se_volfit": errors}
    table = pd.DataFrame(columns | {"se_arch": np.nan}, estimation.specification.names)
    if reason := why_no_twin(estimation.specification):
        return Crosscheck("not_comparable", reason, table)
    with ARCH_IN_USE, warnings.catch_warnings(record=True), np.errstate(all="ignore"):
        twin = ArchTwin(estimation, sample)
        try:
            theirs = twin.fit()
            table["arch"], table["se_arch"] = twin.in_units(theirs)
            verdict, reason = _verdict(estimation, twin, theirs)
        except (ValueError, ArithmeticError) as error:
            return Crosscheck("not_comparable", f"arch could not fit it: {error}", table)
    loglik = theirs.loglikelihood - optimum.days * np.log(optimum.scale)
    return Crosscheck(verdict, reason, table, float(loglik))


def _verdict(estimation: Estimation, twin: ArchTwin, theirs: Any) -> tuple[str, str]:
    optimum, value = estimation.optimum, estimation.optimum.peak.point.value
    if estimation.review.has("degenerate"):
        return "not_comparable", "The likelihood is degenerate, so there is no maximum to agree on."
    if abs(mismatch := twin.loglik_at_ours() - value) > 1e-7 * optimum.days:
        if estimation.review.has("spiky"):
            return "not_comparable", "The maximum is a spike, whose height depends on rounding."
        if twin.clamps_ours():
            return "not_comparable", "arch clamps the variance on some days, and volfit does not."
        return "disagrees", f"At the same parameters, the log-likelihoods differ by {mismatch:.3g}."

    lead = value - theirs.loglikelihood
    if not lead < _SAME_HEIGHT:
        if not twin.allows_ours():
            return (
                "not_comparable",
                f"volfit's maximum, {lead:.3f} higher, is outside arch's constraints.",
            )
        return "arch_lower_peak", (
            f"arch stopped {lead:.3f} lower in log-likelihood. Its own likelihood confirms that "
            "volfit's estimates are higher."
        )
    point = twin.our_point_at(theirs)
    if lead < -_SAME_HEIGHT:
        if point is None:
            return (
                "not_comparable",
                f"arch's maximum, {-lead:.3f} higher, is outside volfit's constraints.",
            )
        if abs(point.value - theirs.loglikelihood) > _SAME_HEIGHT:
            return "not_comparable", "arch's higher maximum rests on its clamping of the variance."
        return "disagrees", f"arch found a maximum {-lead:.3f} higher in log-likelihood."
    if estimation.review.withheld:
        return "not_comparable", (
            "Both reach the same likelihood, but not every parameter is identified there."
        )
    return _compare_at_peak(estimation, twin, theirs)


def _compare_at_peak(estimation: Estimation, twin: ArchTwin, theirs: Any) -> tuple[str, str]:
    optimum, peak = estimation.optimum, estimation.optimum.peak
    if not optimum.engine.size:
        return "agrees", "The log-likelihoods are the same, and there is nothing to estimate."
    spread = np.sqrt(estimation.review.inverse_hessian.diagonal())
    free = ~peak.on_bound & (spread > 1e-9)
    apart = np.max(np.abs(twin.coordinates(theirs) - peak.point.x)[free] / spread[free], initial=0)
    if apart > _SAME_ESTIMATE:
        return (
            "not_comparable",
            "Both reach the same likelihood, at different points of a flat ridge.",
        )

    estimates = f"The estimates agree to {apart:.1g} standard errors"
    ours, unsound = twin.our_plain_errors(), twin.differences_are_unsound()
    gap = _largest_gap(ours, twin.errors_at_ours())
    how = " when, as in arch, nothing is held on a bound" if peak.held.size else ""
    if not gap < _SAME_ERROR and not unsound:
        gap, how = _largest_gap(ours, twin.refined_errors_at_ours()), " with finer differences"
    if gap < _SAME_ERROR:
        return "agrees", f"{estimates}, and the sandwich errors to {gap:.2%}{how}."
    if unsound:
        return "not_comparable", (
            f"{estimates}, but arch's errors cannot be compared: its finite differences step over "
            "a bound or a kink in the likelihood."
        )
    return "disagrees", f"{estimates}, but the sandwich errors differ by {gap:.1%}."


def _largest_gap(ours: Array, theirs: Array) -> float:
    return float(np.max(np.abs(theirs / ours - 1)))
