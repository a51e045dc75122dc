"""Chooses among candidate models by an information criterion, on the same observations."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from volfit.display import Shown, Summary
from volfit.errors import InputError, SettingError, VolfitError
from volfit.fitting.entry import fit_measured
from volfit.fitting.measuring import for_series, pool_setting, require_used, windowed
from volfit.fitting.result import Fit
from volfit.fitting.specification.measures import Measures
from volfit.fitting.specification.model import Model
from volfit.fitting.specification.regressors import Regressor
from volfit.fitting.specification.sample import Specification, join, specify, trimmed
from volfit.fitting.specification.series import as_series
from volfit.flags import codes_of
from volfit.options.declaring import require_choice
from volfit.options.keywords import ModelSettings
from volfit.options.model import CRITERIA, FitOptions
from volfit.signatures import public

DEFAULT_CANDIDATES = tuple(
    Model(vol, dist) for vol in ("garch", "gjr", "egarch") for dist in ("normal", "t", "skewt")
)
Candidates = Iterable[Model | Mapping[str, Any] | str]


@dataclass(frozen=True, repr=False)
class Selection(Shown):
    """Models fitted to the same days: the `best`, the ranking `table`, and all the `fits`."""

    best: Fit
    table: pd.DataFrame  # a row per candidate, the chosen one first
    fits: dict[str, Fit]
    criterion: str

    def summary(self) -> Summary:
        return Summary(f"Best by {self.criterion.upper()}: {self.table.index[0]}", [self.table])


def labelled(
    candidates: Candidates,
    in_mean: Sequence[Regressor],
    in_variance: Sequence[Regressor],
    measures: Measures | None = None,
    /,
    **settings: Any,
) -> dict[str, Specification]:
    """Candidates by label. One that is a mapping may bring regressors of its own."""
    shared = {"mean_regressors": in_mean, "variance_regressors": in_variance}
    specifications, sharing = {}, []
    for candidate in (
        [candidates] if isinstance(candidates, str | Mapping | Model) else candidates or ()
    ):
        regressors = shared
        if isinstance(candidate, Mapping):
            regressors = {key: candidate.get(key, shared[key]) for key in shared}
            candidate = {key: value for key, value in candidate.items() if key not in shared}
        specification = specify(
            Model.of(candidate, **settings),
            regressors["mean_regressors"],
            regressors["variance_regressors"],
            measures,
        )
        if in_variance and regressors["variance_regressors"] is in_variance:
            sharing.append(specification.model)
        used = specification.in_mean + specification.in_variance
        own = [regressor.name for regressor in used if regressors != shared]
        specifications[" + ".join([specification.model.label, *own])] = specification
    if not specifications:
        raise SettingError("There are no candidates to choose from.")
    require_no_leak(sharing)
    return specifications


def require_no_leak(sharing: Iterable[Model]) -> None:
    """Of candidates that are given the same variance regressors."""
    if len({model.publication_lag is None for model in sharing}) > 1:
        raise SettingError(
            "Every candidate would take garchmidas's driver, and the others before its release. "
            "Fit them apart or, in Python, put variance_regressors in that candidate's mapping."
        )


@public
def select(
    returns: Any,
    candidates: Candidates = DEFAULT_CANDIDATES,
    criterion: str = FitOptions.criterion,
    *,
    realised: Any = None,
    pool: Any = None,
    events: Any = None,
    window: int | None = None,
    mean_regressors: Sequence[Regressor] = (),
    variance_regressors: Sequence[Regressor] = (),
    **settings: Unpack[ModelSettings],
) -> Selection:
    """Fit several models to the same days, and rank them. One that did not converge ranks last.

    Parameters
    ----------
    returns : Series or 1-D array
    candidates : iterable of Model, mapping or str
        Default: GARCH, GJR and EGARCH, each with normal, t and skewed t shocks.
    criterion : {"bic", "aic"}, default "bic"
    realised : Series or 1-D array, optional
        As for `fit`, for the candidates that use it.
    pool : DataFrame, optional
        As for `fit`, for the candidates that have ``pool=True``; or for "auto", if none has.
    events, window : optional
        As for `fit`.
    mean_regressors, variance_regressors : sequence of Regressor
    **settings
        Those of `Model`, for every candidate.

    Returns
    -------
    Selection
        `.best` is the chosen `Fit`, and `.table` the ranking.

    Examples
    --------
    >>> volfit.select(returns["USD"], ["garch", {"vol": "garch", "dist": "t"}]).best.model.label
    'GARCH(1,1)-t'
    """
    require_choice("criterion", criterion, CRITERIA)
    labels = labelled(candidates, mean_regressors, variance_regressors, **settings)
    models = pooled([specification.model for specification in labels.values()], pool)
    require_used(models, realised)
    measures = for_series(returns, models, realised, pool, events)
    returns, measures = windowed(as_series(returns), measures, window)
    return ranked(returns, measured(labels, models, measures), criterion)


def pooled(models: list[Model], pool: Any) -> list[Model]:
    """A pool is for the candidates that ask for one, or else for "auto"."""
    if not pool_setting(pool).get("pool") or any(model.pool for model in models):
        return models
    return [replace(model, pool=model.vol == "auto") for model in models]


def measured(
    labels: Mapping[str, Specification], models: list[Model], measures: Measures
) -> dict[str, Specification]:
    """The same candidates as these models, with the measures."""
    return {
        label.replace(s.model.label, model.label): specify(
            model, s.in_mean, s.in_variance, measures
        )
        for (label, s), model in zip(labels.items(), models, strict=True)
    }


def require_comparable(models: Iterable[Model]) -> None:
    if len({model.volatility.is_joint for model in models}) > 1:
        raise SettingError(
            "realgarch's likelihood is of the measure too, so no criterion ranks it among other "
            "models. Fit it alone, or use volfit.compare."
        )


def ranked(returns: Any, specifications: Mapping[str, Specification], criterion: str) -> Selection:
    require_comparable(specification.model for specification in specifications.values())
    series = trimmed(as_series(returns))

    # Lagged returns and regressors cost some models their first days; all give up as many.
    lost = {label: s.model.days_held_back for label, s in specifications.items()}
    days = min(len(join(series, s).index) - lost[label] for label, s in specifications.items())
    fits, rows, failure = {}, {}, None
    for label, s in specifications.items():
        try:
            window, measures = windowed(series, s.measures, max(days + lost[label], 1))
            fits[label] = result = fit_measured(window, s.model, measures, s.in_mean, s.in_variance)
        except VolfitError as error:
            rows[label], failure = (s.estimated, *[np.nan] * 3, False, str(error)), error
        else:
            figures = (result.loglik, result.aic, result.bic)
            rows[label] = (s.estimated, *figures, result.converged, codes_of(result.flags))
    if not fits:
        raise failure or InputError("No candidate could be fitted.")

    columns = ["parameters", "loglik", "aic", "bic", "converged", "flags"]
    table = pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("model")
    table = table.sort_values(["converged", criterion, "loglik"], ascending=[False, True, False])
    table.insert(4, "behind", table[criterion] - table[criterion].iloc[0])
    return Selection(fits[table.index[0]], table, fits, criterion)
