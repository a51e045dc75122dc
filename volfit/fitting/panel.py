"""One model fitted to every column of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import pandas as pd

from volfit.columns import as_table
from volfit.display import Shown, Summary, first_rows
from volfit.errors import InputError, VolfitError, first_few
from volfit.fitting.entry import fit_many
from volfit.fitting.estimates import estimates_of
from volfit.fitting.measuring import all_windowed, for_table, pool_setting
from volfit.fitting.result import Fit
from volfit.fitting.specification.measures import Measures
from volfit.fitting.specification.model import Model
from volfit.fitting.specification.regressors import Regressor
from volfit.fitting.specification.sample import specify
from volfit.flags import codes_of
from volfit.options.declaring import require_count
from volfit.options.keywords import ModelSettings
from volfit.options.model import FitOptions
from volfit.processes import Progress, on_threads, thread_count
from volfit.signatures import public

_CHUNK = 128


@dataclass(frozen=True, repr=False)
class Panel(Shown):
    """`panel[name]` is that series' Fit, or raises the error that stopped it."""

    table: pd.DataFrame  # a row per series; one that failed has its `error` and no figures
    fits: dict[Any, Fit]
    errors: dict[Any, VolfitError]
    model: Model
    returns: pd.DataFrame  # all that were given, whatever the window

    def __getitem__(self, name: Any) -> Fit:
        if name in self.errors:
            raise self.errors[name]
        return self.fits[name]

    def summary(self) -> Summary:
        """Without the standard errors, which `table` has too."""
        table = first_rows(self.table.filter(regex="^(?!se_|error$|nobs$)"))
        failed = first_few([f"{name}: {error}" for name, error in self.errors.items()])
        title = f"{self.model.label} on {len(self.table):,} series"
        return Summary(title, [table, *([f"Not fitted: {failed}"] if failed else [])])


@public
def fit_panel(
    returns: Any,
    model: Model | Mapping[str, Any] | str | None = None,
    *,
    workers: int | None = None,
    realised: Any = None,
    pool: Any = None,
    events: Any = None,
    window: int | None = None,
    mean_regressors: Sequence[Regressor] = (),
    variance_regressors: Sequence[Regressor] = (),
    **settings: Unpack[ModelSettings],
) -> Panel:
    """Fit each column on the days that it has. One bad series never stops the others.

    Parameters
    ----------
    returns : DataFrame or 2-D array
        A column per series, with NaN on the days that it lacks.
    model : Model, mapping or str, optional
        A model, its settings or a `vol` name. Default: a constant mean and GARCH(1,1), by
        Gaussian quasi-likelihood.
    workers : int, optional
        Threads to fit on. Default: one for each core, up to eight.
    realised : DataFrame, optional
        Each day's variance, as for `fit`, with a column for each series that has one.
    pool : DataFrame or bool, optional
        As for `fit`. True stands for these returns themselves.
    events : path or DataFrame, optional
        As for `fit`.
    window : int, optional
        Fit only the last so many returns of each series.
    mean_regressors, variance_regressors : sequence of Regressor
    **settings
        Those of `Model`, such as ``vol="gjr", dist="t"``.

    Returns
    -------
    Panel
        `.table` has a row per series, and `panel[name]` is that series' `Fit`.

    Examples
    --------
    >>> panel = volfit.fit_panel(returns[["USD", "GBP"]], dist="t")
    >>> panel.table["converged"].tolist()
    [True, True]
    """
    model = Model.of(model, **settings, **pool_setting(pool))
    plain = specify(model, mean_regressors, variance_regressors).labels
    frame = as_frame(returns)
    require_count("workers", threads := thread_count(None) if workers is None else workers)
    measures = for_table(frame, frame.columns, model, realised, events, pool)
    parts = (slice(first, first + _CHUNK) for first in range(0, frame.shape[1], _CHUNK))
    jobs = [
        (frame.iloc[:, part], model, measures[part], window, mean_regressors, variance_regressors)
        for part in parts
    ]
    done: list[tuple[Fit | VolfitError, dict]] = []
    progress = Progress("Fitted", frame.shape[1])
    for chunk in on_threads(lambda job: _fit_chunk(*job), jobs, min(threads, len(jobs))):
        done += chunk
        progress.advance(len(chunk))
    # A blend's parameters depend on whether a series has a measure.
    found = (fit.params.index for fit, _ in done if isinstance(fit, Fit) and fit.members)
    names = [*dict.fromkeys(name for own in found for name in own)] or plain
    columns = ["loglik", "converged", *names, *(f"se_{name}" for name in names)]
    columns += ["persistence", "nobs", "flags", "error"]
    table = pd.DataFrame([row for _, row in done], frame.columns.rename("series"), columns)
    outcomes = {name: outcome for name, (outcome, _) in zip(frame.columns, done, strict=True)}
    fits = {name: fit for name, fit in outcomes.items() if isinstance(fit, Fit)}
    errors = {name: error for name, error in outcomes.items() if isinstance(error, VolfitError)}
    return Panel(table, fits, errors, model, frame.copy(deep=False))


def as_frame(returns: Any) -> pd.DataFrame:
    if (frame := as_table(returns)).empty:
        raise InputError("The table of returns is empty.")
    return frame


def _fit_chunk(
    frame: pd.DataFrame,
    model: Model,
    measures: list[Measures],
    window: int | None,
    in_mean: Sequence[Regressor],
    in_variance: Sequence[Regressor],
) -> list[tuple[Fit | VolfitError, dict]]:
    gaps = frame.isna().any().to_numpy()
    series = [s.dropna() if gap else s for (_, s), gap in zip(frame.items(), gaps, strict=True)]
    series, measures = all_windowed(series, measures, model, window)
    outcomes = fit_many(series, model, in_mean, in_variance, measures)
    fits = [fit for fit in outcomes if isinstance(fit, Fit)]
    rows = map(_row, fits, estimates_of(fits, FitOptions.std_errors))
    failure = {"converged": False, "nobs": 0, "flags": ""}
    return [
        (one, next(rows) if isinstance(one, Fit) else failure | {"error": str(one)})
        for one in outcomes
    ]


def _row(fit: Fit, estimates: Mapping[str, tuple[float, float]]) -> dict[str, Any]:
    row = {name: getattr(fit, name) for name in ("loglik", "converged", "persistence", "nobs")}
    for name, (estimate, error) in estimates.items():
        row[name], row[f"se_{name}"] = estimate, error
    return row | {"flags": codes_of(fit.flags), "error": ""}
