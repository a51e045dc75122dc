"""Why VaR changed between two runs.

The earlier run is carried to the later one a step at a time: the later run's version of the old
quotes, then its further quotes, both under the old parameters and with no event due; then its
calendar; then a refit under the old config; then the decisions of `volfit settle`; then the new
config. Up to there the books hold what they held, and last come the trades. Each step's change in
the one-day VaR is its share, and the shares add up.

What is left over, where the runs were made by other versions than this one, is the software's.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from math import nan
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from volfit.assessment.figures import measure
from volfit.assessment.records import Inputs, Recipe, SeriesResult
from volfit.assessment.windows import forecasters_of
from volfit.config import Settings
from volfit.config.decisions import USAGE
from volfit.display import Shown, Summary, bars, first_rows
from volfit.errors import VolfitError
from volfit.ingest.series.quotes import Quotes, day_number
from volfit.ingest.series.schedule import passed
from volfit.pipeline.books.source import RunSeries
from volfit.pipeline.changes import carried, quoted_as, repriced
from volfit.pipeline.daily import ConfigLike, open_store, versions
from volfit.pipeline.evaluation import Evaluation
from volfit.pipeline.inputs import MarketData, stored_data
from volfit.pipeline.portfolio import Books
from volfit.pipeline.replay import as_published, replay, settings_of
from volfit.portfolios.valuation import Holding
from volfit.signatures import public
from volfit.store import Run
from volfit.store.records import PortfolioResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CAUSES = ("restated_data", "new_data", "events", "refit", "decisions", "config", "software")
_WITH_TRADES = (*CAUSES[:-1], "trades", CAUSES[-1])
_ROUNDING = 1e-9

Vars = dict[str | tuple[str], float]  # by series, or by a book's name in a tuple


@dataclass(frozen=True, repr=False)
class Diff(Shown):
    """`table` has a row per series: var_a, var_b, change, and its split by cause."""

    a: Run
    b: Run
    table: pd.DataFrame
    portfolio: pd.Series | None  # the same, in money
    config_changes: list[str]
    books: pd.DataFrame  # as the portfolio, with a row per book
    decisions: list[str]  # those that only one of the runs has

    def summary(self) -> Summary:
        """The books, and the series that moved most."""
        total = [] if self.portfolio is None else [self.portfolio.to_frame("total").T]
        moved = self.table.sort_values("change", key=abs, ascending=False)
        parts = [first_rows(pd.concat([*total, self.books])).round(), first_rows(moved)]
        changes = "; ".join([*self.config_changes, *self.decisions])
        title = f"One-day VaR from run {self.a.label} to {self.b.label}"
        return Summary(title, [part for part in (*parts, changes) if len(part)])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The portfolio's change by cause, or without one each series' change."""
        changes = self.table["change"] if self.portfolio is None else self.portfolio.iloc[3:]
        return bars(changes.dropna(), ax, self.summary().title, "Change in VaR")


@public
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
        `.table` has a row per series, and `.portfolio` the same in money, where `trades` is one
        more cause. `.books` has a row for each book.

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
    # A book that a step lacks holds nothing there.
    absent = [0.0 if isinstance(name, tuple) else nan for name in names]
    values = np.array([[s.get(n, x) for s in steps] for n, x in zip(names, absent, strict=True)])
    values = values.reshape(len(names), len(steps))
    first, last, shares = values[:, 0], values[:, -1], np.diff(values[:, 1:-1])
    shares[:, 3] += shares[:, 0]  # the events that were due, and those that now are
    shares = shares[:, 1:]
    shares = np.column_stack([shares, last - first - shares.sum(axis=1)])
    shares[np.abs(shares) < _ROUNDING * np.abs(first)[:, None]] = 0.0
    if a is not old:
        first, last, shares = last, first, 0.0 - shares
    table = pd.DataFrame(
        np.column_stack([first, last, last - first, shares]),
        pd.Index([n if isinstance(n, str) else n[0] for n in names], dtype=object),
        ["var_a", "var_b", "change", *_WITH_TRADES],
    )
    if not any(result.events for run in (a, b) for result in run.series):
        table = table.drop(columns="events")
    decisions = [str(one) for one in b.decisions if one not in a.decisions]
    decisions += [f"no longer {one}" for one in a.decisions if one not in b.decisions]
    if not decisions:
        table = table.drop(columns="decisions")
    is_book = np.array([isinstance(name, tuple) for name in names], bool)
    series = table[~is_book].drop(columns="trades").rename_axis("series")
    books = table[is_book].rename_axis("book").sort_index()
    portfolio = books.loc[""].rename(None) if "" in books.index else None
    changes = _settled(settings_of(a), settings_of(b), _decided(a, b)).changes_to(settings_of(b))
    return Diff(a, b, series, portfolio, changes, books[books.index != ""], decisions)


def _decided(a: Run, b: Run) -> set[str]:
    return {decision.series for decision in {*a.decisions} ^ {*b.decisions}}


def _settled(old: Settings, new: Settings, decided: set[str]) -> Settings:
    """The old settings, with the new rules of the series that were decided on."""
    record, later = old.record(), new.record()["series"]
    for name in decided:
        kept = {key: x for key, x in record["series"].pop(name, {}).items() if key not in USAGE}
        if rules := kept | {key: x for key, x in later.get(name, {}).items() if key in USAGE}:
            record["series"][name] = rules
    return Settings.model_validate(record)


def _steps(old: Run, old_data: MarketData, new: Run, new_data: MarketData) -> list[Vars]:
    """The VaRs as published in the old run, at each step, and as published in the new one."""
    old_settings, new_settings = (_one_day_only(settings_of(run)) for run in (old, new))
    start, end = _today(old, old_data, old_settings), _today(new, new_data, new_settings)
    held = carried([*start.series.values()], new_data)
    recipes = {name: result.recipe for name, result in held.items() if result.recipe}
    regressors = old_data.inputs.regressors | new_data.inputs.regressors
    further = Inputs(quoted_as(held, new_data), regressors)
    restated = {
        name: further.series[name].until(result.last_date)
        for name, result in held.items()
        if result.last_date is not None
    }
    was = tuple(repriced(old, new_data.holdings))
    before_trades = _vars_of(end)
    if was != new_data.holdings:
        day = RunSeries(new_settings, end.series, new_data.inputs, new.as_of)
        before_trades = _series_vars(end) | _measured(day, was)

    def refitted(settings: Settings, recipes: dict[str, Recipe], inputs: Inputs) -> Vars:
        if _fitting(settings) == _fitting(new_settings) and recipes == new_data.recipes:
            return before_trades
        refit = replay(new, MarketData(inputs, recipes), settings)
        day = RunSeries(settings, refit.series, inputs, new.as_of)
        return _series_vars(refit) | _measured(day, was)

    after_decisions = after_refit = refitted(old_settings, recipes, further)
    if decided := _decided(old, new):
        rules = {name: own for name, own in new_data.recipes.items() if name in decided}
        settled = {name: own for name, own in recipes.items() if name not in decided}
        settled |= {n: replace(recipes.get(n, own), rules=own.rules) for n, own in rules.items()}
        inputs = Inputs(new_data.inputs.series | further.series, regressors)
        after_decisions = refitted(_settled(old_settings, new_settings, decided), settled, inputs)
    then, before, after = (
        old_data.inputs,
        _vars_of(start),
        _filtered(old_settings, held, further, new.as_of, was),
    )
    without_events = after

    def ordinary(series: Mapping[str, Quotes], run: Run, holdings: Sequence[Holding]) -> Vars:
        inputs = Inputs(_without_coming_events(series, then.series, run.as_of), regressors)
        return _filtered(old_settings, held, inputs, run.as_of, holdings)

    if any(quotes.events for quotes in (*then.series.values(), *further.series.values())):
        inputs = Inputs(
            _without_coming_events(then.series, then.series, old.as_of), then.regressors
        )
        before = _filtered(old_settings, start.series, inputs, old.as_of, old_data.holdings)
        without_events = ordinary(further.series, new, was)
    return [
        _vars_of(as_published(old)),
        _vars_of(start),
        before,
        ordinary(restated, old, old_data.holdings),
        without_events,
        after,
        after_refit,
        after_decisions,
        before_trades,
        _vars_of(end),
        _vars_of(as_published(new)),
    ]


def _without_coming_events(
    series: Mapping[str, Quotes], then: Mapping[str, Quotes], as_of: date
) -> dict[str, Quotes]:
    """With the earlier run's calendar, as far as it had passed by this date."""
    return {
        name: replace(
            quotes, events=passed(then[name].events, day_number(as_of)) if name in then else ()
        )
        for name, quotes in series.items()
    }


def _fitting(settings: Settings) -> Settings:
    return settings.model_copy(update={"positions": {}, "events": None})


def _one_day_only(settings: Settings) -> Settings:
    risk = settings.risk.model_copy(update={"horizons": (1,), "paths": None})
    without = {"crosscheck": "none", "default_rates": (), "covariance": None}
    without |= dict.fromkeys(
        ("limits", "stress", "margin", "factors", "hedges", "benchmark", "nav")
    )
    return settings.model_copy(update={"risk": risk, **without})


def _today(run: Run, data: MarketData, settings: Settings) -> Evaluation:
    """The run as the installed software computes it."""
    return as_published(run) if run.versions == versions() else replay(run, data, settings)


def _vars_of(evaluation: Evaluation) -> Vars:
    return _series_vars(evaluation) | _book_vars(evaluation.portfolio)


def _series_vars(evaluation: Evaluation) -> Vars:
    return {name: nan if s.var is None else s.var for name, s in evaluation.series.items()}


def _book_vars(whole: PortfolioResult | None) -> Vars:
    books = whole.every_book if whole else ()
    return {(book.book,): nan if book.var is None else book.var for book in books}


def _measured(day: RunSeries, holdings: Sequence[Holding]) -> Vars:
    return _book_vars(Books(day, holdings).result(limits={}) if holdings else None)


def _filtered(
    settings: Settings,
    held: Mapping[str, SeriesResult],
    inputs: Inputs,
    as_of: date,
    holdings: Sequence[Holding],
) -> Vars:
    """The VaRs from these inputs under the parameters of the held results."""
    found: Vars = {}
    fits = forecasters_of((result for result in held.values() if result.risk), inputs, as_of)
    for name, fit in fits.items():
        with suppress(VolfitError):  # this series' change then has no split
            found[name] = measure(fit, settings.risk_options(), held[name].risk[0].side).var
    usable = {name: result for name, result in held.items() if name in inputs.series}
    return found | _measured(RunSeries(settings, usable, inputs, as_of, fits), holdings)
