"""The backtest of a portfolio: each period's scenarios, from its series' rolling forecasts."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.backtesting.entry import parted, shared_days, tests_of
from volfit.backtesting.forecasts import period_row, period_table
from volfit.backtesting.result import Backtest
from volfit.errors import InputError, SettingError, listing
from volfit.fitting import Model, Regressor
from volfit.fitting.rolling import roll
from volfit.fitting.specification.model import ModelLike
from volfit.fitting.specification.sample import Specification, specify
from volfit.flags import Flag
from volfit.forecasting.rolling import Forecasts, Roll
from volfit.ingest.series.quotes import index_of
from volfit.options.backtest import FEWEST_TESTED, Design
from volfit.options.risk import RiskOptions, default_paths
from volfit.options.rules import Rules
from volfit.portfolios.entry import ReturnsTable
from volfit.portfolios.factors import Factor, require_one_frequency, return_days
from volfit.portfolios.past import changes
from volfit.portfolios.positions import TOTAL, Exposures, within
from volfit.portfolios.scenarios import Scenarios, scenario_days
from volfit.portfolios.weekends import book_days
from volfit.risk import RiskSpec

NAME = "portfolio"
_GRAVITY = ("ok", "carried", "fallback", "failed")
_YEAR = 250  # days, which a traffic light takes


@dataclass(frozen=True)
class Leg:
    returns: pd.Series
    kind: str
    roll: Roll


def backtest_portfolio(
    returns: Any,
    positions: Any,
    model: ModelLike = None,
    *,
    levels: Collection[Any] = (),
    book: str = TOTAL,
    currency: str | None = None,
    currencies: Mapping[Any, str] | None = None,
    fx: pd.DataFrame | None = None,
    per: str | None = None,
    realised: Any = None,
    mean_regressors: Sequence[Regressor] = (),
    variance_regressors: Sequence[Regressor] = (),
    **settings: Any,
) -> Backtest:
    """Forecast a portfolio's VaR and ES from the days before each period, and test them.

    The same amounts are held at the start of every period. A series that is shut makes no P&L.

    Parameters
    ----------
    returns : DataFrame
        Decimal log returns with a column per series, and NaN on the days that it lacks.
    positions : mapping of name to amount, or DataFrame
        As for `portfolio`. Foreign amounts are converted at the latest rates.
    model : Model, mapping or str, optional
        As for `fit`.
    levels : collection of names
        The columns that are changes in a yield or a spread.
    book : str, default "total"
        The book to backtest, with those within it.
    currency, currencies, fx, per
        As for `portfolio`.
    realised : DataFrame, optional
        Each day's variance, as for `fit`, with a column for each series that has one.
    mean_regressors, variance_regressors : sequence of Regressor
    **settings
        Those of `backtest`, such as `window`, `days`, `horizon` and `level`, and of `Model`.

    Returns
    -------
    Backtest
        In money: `.forecasts` has `var`, `es`, `realised` and `breach`, and `.tests` every
        test.

    Examples
    --------
    >>> result = volfit.backtest_portfolio(returns, {"USD": 5e6, "GBP": -2e6}, days=250)
    >>> result.days, result.zone
    (250, 'green')
    """
    if "side" in settings:
        raise SettingError("A portfolio has no side: a short position is a negative amount.")
    design, spec, settings = parted(settings)
    specification = specify(Model.of(model, **settings), mean_regressors, variance_regressors)
    table = ReturnsTable(returns, levels, currency, currencies, fx, per)
    held = Exposures(within(book, table.positions(positions)))
    legs = legs_of(table, held, specification, realised)
    return backtest_legs(legs, held, specification.model.label, design, spec)


def legs_of(
    table: ReturnsTable, held: Exposures, shared: Specification, realised: Any
) -> list[Leg]:
    legs, names = [], held.factors
    for name, measures in zip(names, table.measures(names, shared.model, realised), strict=True):
        own = specify(shared.model, shared.in_mean, shared.in_variance, measures)
        legs.append(
            Leg(shared_days(table.series(name), [own]), table.kind(name), partial(roll, own))
        )
    return legs


def backtest_legs(
    legs: Sequence[Leg], held: Exposures, label: str, design: Design, spec: RiskSpec
) -> Backtest:
    """A forecast of the spec's horizon is made once in each of the design's.

    There is a leg for each of the factors, in their order.
    """
    if not legs:
        raise InputError("There is no position to backtest: every amount is zero.")
    calendars = [return_days(leg.returns.index) for leg in legs]
    dated = [isinstance(leg.returns.index, pd.DatetimeIndex) for leg in legs]
    designs = _own_designs([len(leg.returns) for leg in legs], design)
    days, first = _days(legs, calendars, held.weights, designs)
    require_one_frequency([*zip((leg.returns.name for leg in legs), calendars, dated, strict=True)])
    starts = np.arange(first, days.size - spec.horizon + 1, design.horizon)
    if starts.size < FEWEST_TESTED:
        raise InputError(
            f"Too few days are forecast for a horizon of {spec.horizon:,}: raise `days`."
        )
    moves = np.zeros((len(legs), days.size))
    for row, leg, own in zip(moves, legs, calendars, strict=True):
        row[:] = np.bincount(days.searchsorted(own), leg.returns.to_numpy(), days.size + 1)[:-1]
    realised = held.total(held.unit_pnl(changes(moves, spec.horizon)[:, starts]))

    labels, paths, rows = index_of(days, dated[0]).tolist(), default_paths(max(spec.levels)), {}
    forecasts = (
        _factors(*each, days[starts - 1] + 1) for each in zip(legs, calendars, designs, strict=True)
    )
    sizes = []
    for start, pnl, today in zip(starts, realised, zip(*forecasts, strict=True), strict=True):
        factors, statuses = zip(*today, strict=True)
        status, totals = max(statuses, key=_GRAVITY.index), None
        if status != "failed":
            past = scenario_days(factors, held.weights)
            sizes.append(past.size)
            scenarios = Scenarios(factors, past)
            outcomes = scenarios.outcomes(
                held.linear, slice(None), spec.horizon, paths, RiskOptions.seed
            )
            totals = held.totals(outcomes.pieces())
        rows[labels[start + spec.horizon - 1]] = period_row(
            spec, labels[start - 1], totals, pnl, status
        )
    table = period_table(rows).rename_axis(legs[0].returns.index.name)
    # One short history says nothing of how many scenarios the book has.
    found = Backtest.of(
        NAME, label, spec, design, table, tests_of(spec, design, table), min(sizes, default=None)
    )
    if short := [
        leg.returns.name
        for leg, own in zip(legs, designs, strict=True)
        if own.shortest < design.shortest
    ]:
        message = (
            f"There is too little history of {listing(list(map(str, short)))} for the window, so "
            f"the fits take what there is, as in a run, and {days.size - first:,} days are tested."
        )
        return replace(found, flags=(*found.flags, Flag("short_history", message)))
    return found


def _own_designs(sizes: Sequence[int], design: Design) -> list[Design]:
    """A series too new for the others' window starts on less, so that the book is still tested."""
    fewest, longest = FEWEST_TESTED * design.horizon, max(sizes)
    possible = min(longest - design.shortest, design.days or _YEAR, _YEAR)

    def own(size: int) -> Design:
        if possible <= 0 or size - design.shortest >= max(possible / 2, fewest):
            return design
        start = min(max(size - max(_YEAR, 2 * fewest), Rules.min_returns), design.shortest)
        if design.expanding:
            return replace(design, window=start)
        return replace(design, min_window=start)

    return [design if size == longest else own(size) for size in sizes]


def _days(
    legs: Sequence[Leg], calendars: Sequence[Array], weights: Array, designs: Sequence[Design]
) -> tuple[Array, int]:
    """The book's days, while all go on; and the place of the first for which all have a window."""
    windows, design = [own.shortest for own in designs], designs[0]
    risks, lasts = [], []
    for leg, own, window in zip(legs, calendars, windows, strict=True):
        if len(leg.returns) <= window:
            raise InputError(
                f"{leg.returns.name!r} has {len(leg.returns):,} returns, and a backtest takes a "
                f"window of {window:,} and more after it. Give a shorter `window`, or a "
                "`min_window` that it can start from."
            )
        # Of the first window, so that no later day decides which days are forecast.
        risks.append(leg.returns.to_numpy()[:window].std())
        lasts.append(own[window - 1])
    days = book_days(
        calendars, weights * risks, isinstance(legs[0].returns.index, pd.DatetimeIndex)
    )
    days = days[days <= min(own[-1] for own in calendars)]
    ready = int(days.searchsorted(max(lasts))) + 1
    first = max(ready, days.size - (design.days or days.size))
    if days.size - first < FEWEST_TESTED * design.horizon:
        raise InputError(
            f"The positions' series all have a window on only {days.size - first:,} days, and a "
            f"backtest takes {FEWEST_TESTED * design.horizon:,}. Give a shorter `window`."
        )
    return days, first


def _factors(leg: Leg, own: Array, design: Design, days: Array) -> Iterator[tuple[Factor, str]]:
    """The series as it stood before each of the days. While it is shut, it stands still."""
    wanted = iter(own.searchsorted(days).tolist())  # its own next day, for each
    place = day = next(wanted)
    # Its holidays put its periods out of step with the book's, so its refits follow the design's.
    rolled = replace(design, days=max(own.size - day, FEWEST_TESTED), horizon=1)
    day = rolled.first_day(own.size)
    for block in leg.roll(leg.returns, rolled):
        while place < day + block.mean.size:
            yield _factor(leg, block, place - day, own[:place]), str(block.status[place - day])
            if (place := next(wanted, -1)) < 0:
                return
        day += block.mean.size


def _factor(leg: Leg, block: Forecasts, row: int, days: Array) -> Factor:
    residuals = block.residuals[row, -block.sizes[row] :]
    today = block.mean[row], block.volatility[row]
    return Factor(
        leg.kind,
        days[-residuals.size :],
        True,
        residuals,
        *today,
        lambda shocks: block.snapshot(row).outcomes(shocks),
    )
