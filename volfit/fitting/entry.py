"""Fitting one series, or many."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

from volfit.errors import VolfitError
from volfit.fitting.measuring import for_series, pool_setting, require_used, windowed
from volfit.fitting.observations import Observations
from volfit.fitting.result import Fit
from volfit.fitting.search.estimation import Estimation, estimate, estimate_one
from volfit.fitting.specification.batch import batch_size
from volfit.fitting.specification.measures import Measures
from volfit.fitting.specification.model import Model
from volfit.fitting.specification.regressors import Regressor
from volfit.fitting.specification.sample import Sample, Specification, checked_sample, specify
from volfit.fitting.specification.series import as_series
from volfit.options.keywords import ModelSettings
from volfit.signatures import public


@public
def fit(
    returns: Any,
    model: Model | Mapping[str, Any] | str | None = None,
    *,
    realised: Any = None,
    pool: Any = None,
    events: Any = None,
    window: int | None = None,
    mean_regressors: Sequence[Regressor] = (),
    variance_regressors: Sequence[Regressor] = (),
    **settings: Unpack[ModelSettings],
) -> Fit:
    """Fit a volatility model by maximum likelihood.

    Parameters
    ----------
    returns : Series or 1-D array
        Oldest first, in any unit; the answers are in the same one. At least 50.
    model : Model, mapping or str, optional
        A model, its settings or a `vol` name. Default: a constant mean and GARCH(1,1), by
        Gaussian quasi-likelihood.
    realised : Series or 1-D array, optional
        Each day's variance, in the returns' unit squared, with NaN where there is none. For
        vol "auto", "realgarch", "har" and their kin.
    pool : DataFrame, optional
        For vol "auto": other series' returns, whose surprises this one is to learn from.
    events : path or DataFrame, optional
        Past and coming dates, such as earnings, of any series. See `read_events`.
    window : int, optional
        Fit only the last so many returns. The sizes of events are still learnt from all.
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
    model = Model.of(model, **settings, **pool_setting(pool))
    require_used([model], realised)
    measures = for_series(returns, [model], realised, pool, events)
    if window is not None:
        returns, measures = windowed(as_series(returns), measures, window)
    return fit_measured(returns, model, measures, mean_regressors, variance_regressors)


def fit_measured(
    returns: Any,
    model: Model,
    measures: Measures,
    mean_regressors: Sequence[Regressor] = (),
    variance_regressors: Sequence[Regressor] = (),
) -> Fit:
    """With measures that have been checked."""
    return fit_specified(returns, specify(model, mean_regressors, variance_regressors, measures))


def fit_specified(returns: Any, specification: Specification) -> Fit:
    sample = checked_sample(returns, specification)
    return _result(estimate_one(_bare(specification), sample), sample)


def _bare(specification: Specification) -> Specification:
    """Once a sample has the measures, a result need not hold them twice."""
    return replace(specification, measures={}) if specification.measures else specification


def fit_many(
    series: Sequence[Any],
    model: Model,
    mean_regressors: Sequence[Regressor] = (),
    variance_regressors: Sequence[Regressor] = (),
    measures: Sequence[Measures] = (),
) -> list[Fit | VolfitError]:
    """The same numbers as `fit` gives for each, faster. A series that fails gives its error."""
    plain = specify(model, mean_regressors, variance_regressors)
    specifications = (
        specify(model, plain.in_mean, plain.in_variance, own) if own else plain
        for own in measures or [{}] * len(series)
    )
    return fit_each([*zip(series, specifications, strict=True)])


def fit_each(series: Collection[tuple[Any, Specification]]) -> list[Fit | VolfitError]:
    """Each under its own. Those that are alike but for their fixed values share batches."""
    results: dict[int, Fit | VolfitError] = {}
    alike: dict[tuple, list[tuple[int, Specification, Sample]]] = defaultdict(list)
    for position, (returns, own) in enumerate(series):
        try:
            sample = checked_sample(returns, own)
        except VolfitError as error:
            results[position] = error
            continue
        shared = own.model if own.first_step else (own.labels, own.model.max_persistence)
        alike[len(sample.index), own.engine, shared].append((position, _bare(own), sample))
    for (days, *_), group in alike.items():
        for first in range(0, len(group), size := batch_size(days)):
            positions, bare, samples = zip(*group[first : first + size], strict=True)
            for position, sample, one in zip(
                positions, samples, estimate(bare, samples), strict=True
            ):
                results[position] = one if isinstance(one, VolfitError) else _result(one, sample)
    return [results[position] for position in range(len(series))]


def _result(estimation: Estimation, sample: Sample) -> Fit:
    return Fit(estimation, Observations(estimation.optimum, sample))
