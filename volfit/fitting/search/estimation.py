"""From checked samples to reviewed maxima, each with a fallback if it needs one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from volfit.arrays import Array
from volfit.errors import SettingError, VolfitError
from volfit.fitting.search import soundness
from volfit.fitting.search.blend import Member, blended
from volfit.fitting.search.climbing import EXACT
from volfit.fitting.search.exploring import search
from volfit.fitting.search.optimum import Optimum, finished
from volfit.fitting.search.regression import by_regression
from volfit.fitting.search.review import Review, reviews
from volfit.fitting.search.starts import moment_starts
from volfit.fitting.specification.batch import prepare
from volfit.fitting.specification.model import EWMA
from volfit.fitting.specification.regressors import Regressor
from volfit.fitting.specification.sample import Sample, Specification, specify
from volfit.fitting.specification.series import title
from volfit.flags import Flag
from volfit.forecasting.sources import Defect, Source, fall_back


@dataclass(frozen=True, eq=False)
class Estimation:
    specification: Specification
    optimum: Optimum
    review: Review
    start: Array  # coordinates
    fallback: "Estimation | None" = None  # what forecasts come from, if not from this
    fallback_reason: str | None = None
    members: Mapping[str, "Estimation"] = field(default_factory=dict)  # of a blend

    @property
    def flags(self) -> tuple[Flag, ...]:
        held = self.specification.held
        return self.review.flags + tuple(
            Flag("left_out", f"The blend gives {name} no weight. {own.review.defect.cause}.")
            for name, own in self.members.items()
            if own.review.defect and not held[f"{name}_weight"]
        )

    def with_regressors(
        self, in_mean: Sequence[Regressor] | None, in_variance: Sequence[Regressor] | None
    ) -> "Estimation":
        """The same estimates, with longer series for the same regressors."""
        old = self.specification
        if not (in_mean or in_variance):
            return self
        plain = specify(old.model, old.in_mean, old.in_variance)
        new = specify(old.model, in_mean or old.in_mean, in_variance or old.in_variance)
        lags = [[regressor.lag for regressor in s.regressors] for s in (old, new)]
        if not new.names.equals(plain.names) or lags[0] != lags[1]:
            raise SettingError("An update needs the regressors, and the lags, that were fitted.")
        new = replace(old, in_mean=new.in_mean, in_variance=new.in_variance)
        fallback = self.fallback
        if fallback and fallback.specification is old:
            fallback = replace(fallback, specification=new)
        members = {name: own.with_regressors(in_mean, None) for name, own in self.members.items()}
        return replace(self, specification=new, fallback=fallback, members=members)


def estimate(
    specifications: Sequence[Specification], samples: Sequence[Sample]
) -> list[Estimation | VolfitError]:
    """Fit samples of one length together. Their specifications differ only in the values held."""
    if specifications[0].first_step:
        return _in_two_steps(specifications[0], samples)
    return _by_likelihood(specifications, samples)


def _in_two_steps(
    specification: Specification, samples: Sequence[Sample]
) -> list[Estimation | VolfitError]:
    results: dict[int, Estimation | VolfitError] = {}
    members: list[dict[str, Estimation]] = [{} for _ in samples]
    for name, member in specification.members.items():
        cut = [sample.cut_for(member) for sample in samples]
        for row, own in enumerate(estimate([member] * len(cut), cut)):
            if isinstance(own, VolfitError):
                results.setdefault(row, own)
            else:
                is_reactive = own.fallback and own.fallback.specification is member
                members[row][name] = own.fallback if own.fallback and is_reactive else own
    if rows := [row for row in range(len(samples)) if row not in results]:
        held = [_first_step(specification, members[row], samples[row]) for row in rows]
        for row, own in zip(rows, _by_likelihood(held, [samples[r] for r in rows]), strict=True):
            results[row] = (
                replace(own, members=members[row]) if isinstance(own, Estimation) else own
            )
    return [results[row] for row in range(len(samples))]


def _first_step(
    specification: Specification, members: Mapping[str, Estimation], sample: Sample
) -> Specification:
    if members:
        found = blended({name: _as_member(own) for name, own in members.items()})
    else:
        found = by_regression(prepare(specification, sample.columns[None]))
    return specification.holding({name: value.item() for name, value in found.items()})


def _as_member(own: Estimation) -> Member:
    return Member(own.optimum.batch, own.optimum.inputs[None], np.array([own.fallback is None]))


def _by_likelihood(
    specifications: Sequence[Specification], samples: Sequence[Sample]
) -> list[Estimation | VolfitError]:
    shared = specifications[0]
    if shared.held:
        held = {name: [own.held[name] for own in specifications] for name in shared.held}
        shared = replace(shared, held=held)
    batch = prepare(shared, np.array([sample.columns for sample in samples]))
    starts = moment_starts(batch)
    results: list[Estimation | VolfitError] = []
    found = _reviewed(specifications, finished(batch, search(batch, starts)), starts)
    for sample, estimation in zip(samples, found, strict=True):
        try:
            results.append(_estimation(estimation, sample))
        except VolfitError as error:
            results.append(type(error)(f"{title(sample.name)} cannot be fitted: {error}"))
    return results


def estimate_one(specification: Specification, sample: Sample) -> Estimation:
    (result,) = estimate([specification], [sample])
    if isinstance(result, VolfitError):
        raise result
    return result


def _estimation(estimation: Estimation | VolfitError, sample: Sample) -> Estimation:
    """With a fallback, if it needs one."""
    if isinstance(estimation, VolfitError):
        raise estimation
    if (defect := estimation.review.defect) is Defect.NONE:
        return estimation

    def reactive() -> Estimation | None:
        batch, start = estimation.optimum.batch, estimation.start
        climbs = soundness.best_reacting(batch, start[None], EXACT)
        if not climbs.arrived[0]:
            return None
        (own,) = _reviewed([estimation.specification], finished(batch, climbs), start[None])
        return None if isinstance(own, VolfitError) else own

    offers = {Source.REACTIVE_PEAK: reactive, Source.EWMA: lambda: _ewma(sample)}
    source, fallback = fall_back(defect, offers)
    words = "EWMA"
    if source is Source.REACTIVE_PEAK:
        if estimation.optimum.loglik <= fallback.optimum.loglik:
            return fallback
        words = "the best fit that reacts to large moves"
    return replace(estimation, fallback=fallback, fallback_reason=defect.explained(words))


def _reviewed(
    specifications: Sequence[Specification], optima: Sequence[Optimum | VolfitError], starts: Array
) -> list[Estimation | VolfitError]:
    peaks = [own for own in optima if isinstance(own, Optimum)]
    found = iter(reviews(peaks, specifications[0].labels))
    return [
        Estimation(specification, own, next(found), start) if isinstance(own, Optimum) else own
        for specification, own, start in zip(specifications, optima, starts, strict=True)
    ]


def after_new_days(estimation: Estimation, fitted: Sample, whole: Sample) -> Estimation:
    """New days can show a defect that the fitted days did not. An update searches no further."""
    used = estimation.fallback or estimation
    if used.specification.model == EWMA:
        return estimation
    batch, old = prepare(used.specification, whole.columns[None]), used.optimum
    inputs = batch.inputs(batch.carried(old.peak.point.x[None, None], old.batch.constants)[0])
    (code,) = soundness.defects(batch, inputs, batch.filtered(inputs).behaviour, True)
    if (defect := Defect(code)) is Defect.NONE:
        return estimation
    _, fallback = fall_back(defect, {Source.EWMA: lambda: _ewma(fitted)})
    return replace(estimation, fallback=fallback, fallback_reason=defect.explained("EWMA"))


def _ewma(sample: Sample) -> Estimation:
    return estimate_one(specify(EWMA), replace(sample, columns=sample.columns[:1]))
