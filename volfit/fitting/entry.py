"""Fitting one series, or many."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from volfit.errors import VolfitError
from volfit.fitting.observations import Observations
from volfit.fitting.result import Fit
from volfit.fitting.search.estimation import Estimation, estimate, estimate_one
from volfit.fitting.specification.batch import batch_size
from volfit.fitting.specification.model import Model
from volfit.fitting.specification.regressors import Regressor
from volfit.fitting.specification.sample import Sample, checked_sample, specify


def fit(
    returns: Any,
    model: Model | Mapping[str, Any] | str | None = None,
    *,
    mean_regressors: Sequence[Regressor] = (),
    variance_regressors: Sequence[Regressor] = (),
    **settings: Any,
) -> Fit:
    """Fit a volatility model by maximum likelihood.

    Parameters
    ----------
    returns : Series or 1-D array
        Oldest first, in any unit; the answers are in the same one. At least 50.
    model : Model, mapping or str, optional
        A model, its settings or a `vol` name. Default: a constant mean and GARCH(1,1), by
        Gaussian quasi-likelihood.
    mean_regressors, variance_regressors : sequence of Regressor
    **settings
        Those of `Model`, such as ``vol="gjr", dist="t"``.

    Returns
    -------
    Fit
        Estimates, errors, flags, forecasts and risk. If the estimate is unsound, forecasts
        come from a fallback, and `Fit.fallback` says why.

    References
    ----------
    Bollerslev (1986), Journal of Econometrics 31(3). Glosten, Jagannathan and Runkle (1993),
    Journal of Finance 48(5).

    Examples
    --------
    >>> fit = volfit.fit(returns["USD"], vol="gjr", dist="t")
    >>> fit.converged, list(fit.params.index)
    (True, ['mu', 'omega', 'alpha', 'gamma', 'beta', 'nu'])
    """
    specification = specify(Model.of(model, **settings), mean_regressors, variance_regressors)
    sample = checked_sample(returns, specification)
    return _result(estimate_one(specification, sample), sample)


def fit_many(
    series: Sequence[Any],
    model: Model,
    mean_regressors: Sequence[Regressor] = (),
    variance_regressors: Sequence[Regressor] = (),
) -> list[Fit | VolfitError]:
    """The same numbers as `fit` gives for each, faster. A series that fails gives its error."""
    specification = specify(model, mean_regressors, variance_regressors)
    results: dict[int, Fit | VolfitError] = {}
    by_length: dict[int, list[tuple[int, Sample]]] = defaultdict(list)
    for position, returns in enumerate(series):
        try:
            sample = checked_sample(returns, specification)
            by_length[len(sample.index)].append((position, sample))
        except VolfitError as error:
            results[position] = error
    for days, group in by_length.items():
        for first in range(0, len(group), size := batch_size(days)):
            positions, samples = zip(*group[first : first + size], strict=True)
            outcomes = estimate(specification, samples)
            for position, sample, estimation in zip(positions, samples, outcomes, strict=True):
                results[position] = (
                    estimation
                    if isinstance(estimation, VolfitError)
                    else _result(estimation, sample)
                )
    return [results[position] for position in range(len(series))]


def _result(estimation: Estimation, sample: Sample) -> Fit:
    return Fit(estimation, Observations(estimation.optimum, sample))
