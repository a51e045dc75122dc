"""Forecasts for a run of past days, each made from the days before it: what a backtest tests."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.forecasting.forecaster import Forecaster, Shocks
from volfit.forecasting.snapshot import Snapshot
from volfit.options.backtest import Design
from volfit.parameters import Theta


@dataclass(frozen=True)
class Forecasts:
    """What a forecaster said on consecutive days, a row each."""

    mean: Array
    volatility: Array  # NaN where there was no forecast
    residuals: Array  # [day, day of its window], as a snapshot's; a short window ends its row
    sizes: Array  # of the windows
    shocks: Sequence[tuple[Array, Shocks]]  # each fitted distribution, with the rows that have it
    status: Array  # ok, carried (the last good parameters), fallback or failed
    snapshot: Callable[[int], Snapshot]  # of one row, for paths beyond a day
    logliks: Array | None = None  # of each window's estimate, per day; -inf if it is no maximum
    own: Array | None = None  # each day's share of variance that is news of the series alone

    def part(self, start: int, stop: int) -> "Forecasts":
        rows, shocks = slice(start, stop), []
        for has, own in self.shocks:
            kept = slice(has[:start].sum(), has[:stop].sum())
            theta = Theta(**{name: values[kept] for name, values in vars(own.theta).items()})
            shocks.append((has[rows], replace(own, theta=theta)))
        days = self.mean[rows], self.volatility[rows], self.residuals[rows], self.sizes[rows]
        part = Forecasts(*days, shocks, self.status[rows], lambda row: self.snapshot(start + row))
        return part if self.own is None else replace(part, own=self.own[rows])


Roll = Callable[[pd.Series, Design], Iterator[Forecasts]]


def walk(
    estimate: Callable[[pd.Series], Forecaster], returns: pd.Series, design: Design
) -> Iterator[Forecasts]:
    """Roll any forecaster, a day at a time. Our own equations have a quicker way, in batches."""
    for count, day in enumerate(range(design.first_day(len(returns)), len(returns))):
        if count % design.refit_every == 0:
            model = estimate(returns.iloc[design.start(day) : day])
        else:
            model = model.update(returns.iloc[day - 1 : day], holidays=None)
        used = getattr(model, "forecaster", model)  # a Fit may forecast through its fallback
        yield _of_one_day(Snapshot.of(used), "ok" if used is model else "fallback")


def _of_one_day(today: Snapshot, status: str) -> Forecasts:
    rows = np.array([today.mean]), np.array([today.volatility]), today.residuals[None]
    sizes, shocks = np.array([today.residuals.size]), [(np.array([True]), today.shocks)]
    return Forecasts(*rows, sizes, shocks, np.array([status]), lambda _: today)
