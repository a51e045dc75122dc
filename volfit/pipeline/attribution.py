"""Why VaR changed between two runs.

The earlier run is carried to the later one a step at a time: the later run's version of the old
quotes, then its further quotes, both under the old parameters; then a refit under the old config;
then the new config. Each step's change in the one-day VaR is its share, and the shares add up.
What is left over, where the runs were made by other versions than this one, is the software's.
"""

from dataclasses import dataclass, replace
from datetime import date
from math import nan

import numpy as np
import pandas as pd

from volfit.assessment.figures import measure
from volfit.assessment.records import Inputs, SeriesResult
from volfit.assessment.windows import forecaster_of
from volfit.config import Settings
from volfit.errors import VolfitError
from volfit.pipeline.daily import ConfigLike, open_store, versions
from volfit.pipeline.evaluation import Evaluation
from volfit.pipeline.inputs import MarketData, stored_data
from volfit.pipeline.portfolio import portfolio_of
from volfit.pipeline.replay import as_published, replay, settings_of
from volfit.store import Run
from volfit.store.records import PortfolioResult

CAUSES = ("restated_data", "new_data", "refit", "config", "software")
_ROUNDING = 1e-9

Vars = dict[str | None, float]  # by series; None is the portfolio


@dataclass(frozen=True)
class Diff:
    """`table` has a row per series: var_a, var_b, change, and its split by cause."""

    a: Run
    b: Run
    table: pd.DataFrame
    portfolio: pd.Series | None  # the same, in money
    config_changes: list[str]


def diff(config: ConfigLike, run_a: str | date, run_b: str | date) -> Diff:
    """Split the change in one-day VaR between two stored runs by its causes.

    Parameters
    ----------
    config : path
    run_a, run_b : str or date
        "latest", a date, or a date and revision such as "2026-11-23.1".

    Returns
    -------
    Diff
        `.table` has a row per series, and `.portfolio` the same in money.

    Examples
    --------
    >>> _ = volfit.run("configs/desk.yaml", since="2026-11-20")
    >>> float(volfit.diff("configs/desk.yaml", "2026-11-20", "latest").table.at["USD", "config"])
    0.0
    """
    with open_store(config) as store:
        a, b = store.run(run_a), store.run(run_b)
        old, new = sorted((a, b), key=lambda run: (run.as_of, run.revision))
        steps = _steps(old, stored_data(store, old), new, stored_data(store, new))
    names = list(steps[-1] | steps[0])
    values = np.array([[step.get(name, nan) for step in steps] for name in names])
    values = values.reshape(len(names), len(steps))
    first, last, shares = values[:, 0], values[:, -1], np.diff(values[:, 1:-1])
    shares = np.column_stack([shares, last - first - shares.sum(axis=1)])
    shares[np.abs(shares) < _ROUNDING * np.abs(first)[:, None]] = 0.0
    if a is not old:
        first, last, shares = last, first, 0.0 - shares
    table = pd.DataFrame(
        np.column_stack([first, last, last - first, shares]),
        pd.Index(names, dtype=object, name="series"),
        ["var_a", "var_b", "change", *CAUSES],
    )
    portfolio = table.iloc[names.index(None)] if None in names else None
    series = table[table.index.notna()]
    return Diff(a, b, series, portfolio, settings_of(a).changes_to(settings_of(b)))


def _steps(old: Run, old_data: MarketData, new: Run, new_data: MarketData) -> list[Vars]:
    """The VaRs as published in the old run, at each step, and as published in the new one."""
    old_settings, new_settings = (_one_day_only(settings_of(run)) for run in (old, new))
    start, end = _today(old, old_data, old_settings), _today(new, new_data, new_settings)
    recipes = {
        name: replace(recipe, last_day=new_data.recipes[name].last_day)
        for name, recipe in old_data.recipes.items()
        if name in new_data.recipes
    }
    held = {name: replace(start.series[name], recipe=recipe) for name, recipe in recipes.items()}
    regressors = old_data.inputs.regressors | new_data.inputs.regressors
    further = Inputs(new_data.inputs.series, regressors)
    restated = {
        name: further.series[name].until(result.last_date)
        for name, result in held.items()
        if result.last_date is not None
    }
    refit = end
    if old_settings != new_settings or recipes != new_data.recipes:
        refit = replay(new, MarketData(further, recipes), old_settings)
    return [
        _vars_of(as_published(old)),
        _vars_of(start),
        _filtered(old_settings, held, Inputs(restated, regressors), old.as_of),
        _filtered(old_settings, held, further, new.as_of),
        _vars_of(refit),
        _vars_of(end),
        _vars_of(as_published(new)),
    ]


def _one_day_only(settings: Settings) -> Settings:
    risk = settings.risk.model_copy(update={"horizons": (1,), "paths": None})
    without = {"crosscheck": "none", "default_rates": (), "covariance": None}
    return settings.model_copy(update={"risk": risk, **without})


def _today(run: Run, data: MarketData, settings: Settings) -> Evaluation:
    """The run as the installed software computes it."""
    return as_published(run) if run.versions == versions() else replay(run, data, settings)


def _vars_of(evaluation: Evaluation) -> Vars:
    found: Vars = {name: nan if s.var is None else s.var for name, s in evaluation.series.items()}
    return found | _portfolio_var(evaluation.portfolio)


def _portfolio_var(portfolio: PortfolioResult | None) -> Vars:
    if portfolio is None:
        return {}
    return {None: nan if portfolio.var is None else portfolio.var}


def _filtered(
    settings: Settings, held: dict[str, SeriesResult], inputs: Inputs, as_of: date
) -> Vars:
    """The VaRs from these inputs under the parameters of the held results."""
    found: Vars = {}
    risk, fits = settings.risk_options(), {}
    for name, result in held.items():
        if result.risk:
            try:
                fits[name] = fit = forecaster_of(result, inputs, as_of)
                found[name] = measure(fit, risk, result.risk[0].side).var
            except VolfitError:
                continue  # this series' change then has no split
    if settings.positions:
        plain = settings.model_copy(update={"stress": None, "margin": None})
        found |= _portfolio_var(portfolio_of(plain, held, inputs, as_of, fits))
    return found
