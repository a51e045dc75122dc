"""The backtest of a margin: whether it covered the losses, and how hard it called for more."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from volfit.backtesting.books import backtest_books
from volfit.backtesting.legs import Leg
from volfit.backtesting.portfolios import legs_of
from volfit.display import Shown, Summary, axes_for, figure
from volfit.errors import InputError, VolfitError
from volfit.fitting import Regressor
from volfit.fitting.specification.model import ModelLike
from volfit.fitting.specification.series import label as day_label
from volfit.flags import Flag
from volfit.options.backtest import Design
from volfit.options.declaring import options_of
from volfit.options.keywords import MarginBacktestSettings
from volfit.options.stress import TOOLS, MarginOptions
from volfit.portfolios.calendar import Daily
from volfit.portfolios.entry import Estimator
from volfit.portfolios.history import History
from volfit.portfolios.margin import Anchors, history_flags, margins, terms_of
from volfit.portfolios.marks import Marks
from volfit.portfolios.positions import TOTAL, Exposures
from volfit.portfolios.stress import BookHistory
from volfit.portfolios.table import ReturnsTable
from volfit.risk import RiskSpec
from volfit.signatures import public

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class MarginBacktest(Shown):
    """What each tool would have charged, day by day, and how often that was enough."""

    options: MarginOptions
    # By the day at whose close it is set: each tool's margin, the stressed_var and floor_var
    # behind them, and the P&L that was then realised over the horizon.
    margins: pd.DataFrame
    flags: tuple[Flag, ...]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each tool that the history can give."""
        realised = self.margins["realised"]
        usable = self.margins[list(TOOLS)].dropna(axis=1)
        rows = {tool: _record(margin, realised) for tool, margin in usable.items()}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("tool")

    @property
    def title(self) -> str:
        first, last = (day_label(day) for day in self.margins.index[[0, -1]])
        return f"Margin ({terms_of(self.options)}), set daily from {first} to {last}"

    def summary(self) -> Summary:
        return Summary(self.title, [self.table, *map(str, self.flags)])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each tool's margin against the losses that followed."""
        ax = axes_for(ax, self.title)
        ax.plot(-self.margins["realised"].clip(upper=0), color="0.7", linewidth=0.5, label="loss")
        ax.plot(self.margins[self.table.index], linewidth=1, label=[*self.table.index])
        ax.yaxis.set_major_formatter(lambda value, _: figure(float(value)))
        ax.legend()
        return ax

    def to_dict(self) -> dict[str, Any]:
        """Everything but the daily margins."""
        tools, flags = self.table.to_dict("index"), [asdict(flag) for flag in self.flags]
        return asdict(self.options) | {"tools": tools, "flags": flags}


def _record(margin: pd.Series, realised: pd.Series) -> dict[str, float]:
    breaches = int((-realised > margin).sum())
    return {
        "days": margin.size,
        "breaches": breaches,
        "coverage": 1 - breaches / margin.size,
        "mean": margin.mean(),
        "peak_to_trough": margin.max() / margin.min() if margin.min() else np.nan,
        "call_1d": max(margin.diff(1).max(), 0.0),
        "call_5d": max(margin.diff(5).max(), 0.0),
    }


@public
def backtest_margin(
    returns: Any,
    positions: Any,
    model: ModelLike | Estimator = None,
    *,
    levels: Collection[Any] = (),
    book: str = TOTAL,
    currency: str | None = None,
    currencies: Mapping[Any, str] | None = None,
    fx: pd.DataFrame | None = None,
    per: str | None = None,
    prices: Any = None,
    curves: Mapping[str, Any] | None = None,
    instruments: Mapping[str, Any] | None = None,
    realised: Any = None,
    pool: Any = None,
    events: Any = None,
    mean_regressors: Sequence[Regressor] = (),
    variance_regressors: Sequence[Regressor] = (),
    **settings: Unpack[MarginBacktestSettings],
) -> MarginBacktest:
    """Set a portfolio's margin at each day's close, from the days so far, under every tool.

    Parameters
    ----------
    returns, positions, model, levels, book, currency, currencies, fx, per
        As for `backtest_portfolio`. The same amounts are held every day.
    prices, curves, instruments
        As for `portfolio`.
    realised : DataFrame, optional
        Each day's variance, as for `fit`, with a column for each series that has one.
    pool : DataFrame or bool, optional
        As for `fit`. True stands for these returns themselves.
    events : path or DataFrame, optional
        As for `fit`. A series' own event adds to its risk, and not to what it shares with others.
    mean_regressors, variance_regressors : sequence of Regressor
    **settings
        Those of `Portfolio.margin`, all but `previous`; `window`, `min_window`,
        `expanding`, `refit_every` and `days`, as for `backtest`; and those of `Model`.

    Returns
    -------
    MarginBacktest
        `.table` has each tool's coverage, mean, peak-to-trough ratio and largest one- and
        five-day calls. `.margins` has every day's.

    Examples
    --------
    >>> found = volfit.backtest_margin(returns, {"USD": 5e6, "GBP": -2e6}, days=30)
    >>> found.table.index.tolist()
    ['none', 'buffer', 'stressed', 'floor']
    """
    rest: dict[str, Any] = dict(settings)
    asked = MarginOptions(**{k: rest.pop(k) for k in options_of(MarginOptions) if k in rest})
    design = Design(**{k: rest.pop(k) for k in options_of(Design) if k in rest})
    simulation = {key: rest.pop(key) for key in ("paths", "seed") if key in rest}
    window = None if design.expanding else design.window
    table = ReturnsTable(
        returns, levels, currency, currencies, fx, per, window, prices, curves, instruments
    )
    desk = Exposures(table.valuer.positions(positions))
    legs = legs_of(
        table, desk, model, rest, realised, events, pool, mean_regressors, variance_regressors
    )
    spec = RiskSpec(asked.level, horizon=asked.horizon, **simulation)
    whole = {name: Daily.of(table.returns(name)) for name in legs}.__getitem__
    return backtest_margins(
        legs, desk.within(book), desk, whole, design, spec, asked, table.valuer.marks
    )


def backtest_margins(
    legs: Mapping[Any, Leg],
    held: Exposures,
    desk: Exposures,
    returns: Callable[[Any], Daily],
    design: Design,
    spec: RiskSpec,
    asked: MarginOptions,
    marks: Marks,
) -> MarginBacktest:
    """`returns` gives a series' whole history, of which a leg may hold only the end."""
    (rolling,) = backtest_books(legs, [held], desk, replace(design, horizon=1), spec, marks)
    if isinstance(rolling, VolfitError):
        raise rolling
    forecasts = rolling.forecasts.set_index("as_of").dropna(subset="var")
    if forecasts.empty:
        raise InputError("No day has a VaR to base a margin on.")
    days, series = Daily.of(forecasts["var"]).days, {name: returns(name) for name in legs}
    whole = BookHistory(held, History.of(series))
    # What a short history lacks is filled in from what was known on the first day, and no later.
    begun = {name: own.until(days[0]) for name, own in series.items() if own.days[0] <= days[0]}
    early = BookHistory(held, History.of(begun))
    covered = np.append(early.covered, whole.covered[early.covered.size :])
    ends = whole.past.days.searchsorted(days, "right")

    def anchors_of(held: Exposures) -> Anchors:
        known, later = (BookHistory(held, h.past).losses(asked.horizon) for h in (early, whole))
        losses = np.append(known, later[known.size :])
        return Anchors(whole.past, losses, covered, asked)

    anchors = anchors_of(held)
    if held.has_terms:  # each day's instruments would have lost other amounts
        each = (anchors_of(held.on(marks.then(day))) for day in days.tolist())
        found = [[*own.before(end)] for own, end in zip(each, ends[:, None], strict=True)]
        stressed, floor = np.hstack(found)
    else:
        stressed, floor = anchors.before(ends)
    table = margins(forecasts["var"].to_numpy(), stressed, floor, asked).set_axis(forecasts.index)
    table = table.assign(stressed_var=stressed, floor_var=floor, realised=forecasts["realised"])
    flags = *rolling.flags, *history_flags(early, anchors.days_used(ends[0]), asked)
    return MarginBacktest(asked, table, flags)
