"""Amounts held in forecast series, and their risk together."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.display import Shown, Summary, counted
from volfit.errors import InputError, SettingError
from volfit.flags import Flag
from volfit.ingest.series.quotes import index_of
from volfit.options.declaring import require_count
from volfit.options.risk import RiskOptions, default_paths, levels, require_paths
from volfit.portfolios.contributions import PortfolioRisk, contributions
from volfit.portfolios.factors import Factor, require_one_frequency
from volfit.portfolios.outcomes import Outcomes
from volfit.portfolios.past import Exposure, History
from volfit.portfolios.positions import (
    TOTAL,
    Exposures,
    Position,
    members_of,
    merged,
    within,
)
from volfit.portfolios.scenarios import Scenarios
from volfit.portfolios.sharing import SharedScenarios, View
from volfit.portfolios.stress_and_margin import StressAndMargin
from volfit.risk import Risk, RiskSpec, empirical, one_day_risk
from volfit.risk.simulation import reviewed, settled_risk

MOST_OUTCOMES = 100_000_000  # positions times paths: 800 MB
_MUCH_FILLED = 0.1


@dataclass(frozen=True)
class Market:
    """Where a portfolio, its books and its what-ifs get their series. Each is fetched once."""

    supply: Callable[[Collection[Any]], Mapping[Any, Factor]]
    history: History
    positions: Callable[[Any], list[Position]] = list  # from amounts as a user gives them
    _known: dict[Any, Factor] = field(default_factory=dict)

    def factors(self, names: Sequence[Any]) -> list[Factor]:
        if missing := [name for name in names if name not in self._known]:
            self._known.update(self.supply(missing))
        return [self._known[name] for name in names]


class Portfolio(StressAndMargin, Shown):
    """Positions with a forecaster each, as `volfit.portfolio` returns them.

    Attributes
    ----------
    positions, filled : Series
    dates : Index

    Examples
    --------
    >>> book = volfit.portfolio(returns, {"USD": 5e6, "GBP": -2e6}, vol="gjr", dist="t")
    >>> book.positions.to_dict()
    {'USD': 5000000.0, 'GBP': -2000000.0}
    """

    def __init__(
        self,
        positions: Sequence[Position],
        market: Market,
        shared: SharedScenarios | None = None,
    ) -> None:
        if not positions:
            raise InputError("A portfolio needs at least one position.")
        self._positions, self._market, self._history = positions, market, market.history
        self._exposures, self._shared = Exposures(positions), shared or SharedScenarios()
        self._view: View | None = None
        if names := self._exposures.factors:
            factors = market.factors(names)
            require_one_frequency(
                [(name, f.days, f.dated) for name, f in zip(names, factors, strict=True)]
            )
            self._view = self._shared.view(names, factors, self._exposures.weights)

    @cached_property
    def _index(self) -> pd.Index:
        books, instruments, _ = zip(*self._positions, strict=True)
        series = pd.Index([one.series for one in instruments], name="series", tupleize_cols=False)
        if not any(books):
            return series
        return pd.MultiIndex.from_arrays([books, series], names=["book", "series"])

    @cached_property
    def _exposure(self) -> Exposure:
        if self._view is None:
            raise InputError("There is no position to stress or to margin: every amount is zero.")
        held = self._exposures
        return Exposure(held.factors, held.linear, self._index, held.pnl, self._history.series)

    def _today(self) -> tuple[Scenarios, Array]:
        assert self._view
        scenarios, rows = self._view
        return scenarios, np.arange(len(scenarios.factors))[rows]

    @property
    def positions(self) -> pd.Series:
        """The amounts in the base currency: by series, or by book and series."""
        return pd.Series([one.size for one in self._positions], self._index, float, "amount")

    @property
    def series(self) -> list[Any]:
        """The series that move it, with those of its currencies."""
        return list(self._exposures.factors)

    @cached_property
    def dates(self) -> pd.Index:
        """The past days that the scenarios come from."""
        if self._view is None:
            return pd.RangeIndex(0, name="day")
        return index_of(self._view.scenarios.days, self._view.scenarios.factors[0].dated)

    @cached_property
    def _filled(self) -> dict[Any, float]:
        shares = self._view.scenarios.filled[self._view.rows].tolist() if self._view else []
        return dict(zip(self._exposures.factors, shares, strict=True))

    @property
    def filled(self) -> pd.Series:
        """For each position, the share of those days on which its series had no return."""
        shares = [self._filled.get(one.instrument.series, 0.0) for one in self._positions]
        return pd.Series(shares, self._index, float, "filled")

    def _outcomes(self, horizon: int, paths: int, seed: int) -> Outcomes:
        if self._view is None:
            return Outcomes([np.zeros((1, paths))], slice(None), np.ones(paths))
        if horizon > 1 and (count := len(self._view.scenarios.factors)) * paths > MOST_OUTCOMES:
            raise SettingError(
                f"{paths:,} paths of {count:,} positions are over the limit of "
                f"{MOST_OUTCOMES:,} outcomes."
            )
        return self._view.outcomes(self._exposures.linear, horizon, paths, seed)

    def risk(
        self,
        level: float | None = None,
        horizon: int = RiskSpec.horizon,
        es_level: float | None = None,
        method: str = RiskOptions.method,
        paths: int | None = None,
        seed: int = RiskOptions.seed,
    ) -> PortfolioRisk:
        """VaR and ES in money, and each position's contribution to them.

        Parameters
        ----------
        level, horizon, es_level, paths, seed
            As for `Fit.risk`.
        method : {"fhs", "gpd"}, default "fhs"
            With "gpd", one day's tail is a Pareto fit to the scenarios.

        Returns
        -------
        PortfolioRisk
            With `.var`, `.es` and `.contributions`, which add up to them.

        Examples
        --------
        >>> book = volfit.portfolio(returns, {"USD": 5e6, "GBP": -2e6}, vol="gjr", dist="t")
        >>> risk = book.risk(horizon=10)
        >>> bool(np.isclose(risk.contributions["es"].sum(), risk.es))
        True
        """
        spec = RiskSpec(*levels(level, es_level), horizon, method=method)
        # The shocks come from past dates under any method; only one day's tail can be fitted.
        spec = spec if horizon == 1 and method == "gpd" else replace(spec, method="fhs")
        outcomes: Outcomes  # these two are of the latest number of paths that was tried
        total: Array

        def totals(count: int) -> Array:
            nonlocal outcomes, total
            outcomes = self._outcomes(horizon, count, seed)
            total = self._exposures.totals(outcomes.pieces())
            return total

        def pnl_in(scenarios: Array) -> Array:
            return self._exposures.unit_pnl(outcomes.take(scenarios))

        if horizon == 1:
            risk = one_day_risk(spec, totals(default_paths(max(spec.levels))))
        else:
            if self._view:
                cure = "A portfolio's paths come from its past dates: use a longer window."
                empirical.require_support(max(spec.levels), self.dates.size, cure)
            most = MOST_OUTCOMES // (
                2 * len(self._view.scenarios.factors if self._view else ()) + 1
            )
            risk = settled_risk(spec, totals, paths, None, most, len(self.series) > 1)
        per_unit: Any = contributions(risk, pnl_in, total) if self._view else ([], [])
        parts = self._exposures.by_position(np.transpose(per_unit)).T
        columns = self.positions.to_numpy(), *parts, self.filled.to_numpy()
        table = pd.DataFrame(np.transpose(columns), self._index, ["amount", "var", "es", "filled"])
        risk = replace(risk, flags=(*reviewed(risk).flags, *self.flags))
        return PortfolioRisk(**vars(risk), contributions=table, filled=self._share)

    @cached_property
    def _share(self) -> float:
        if self._view is None:
            return 0.0
        scenarios, rows = self._view
        weights = self._exposures.weights * scenarios.volatilities[rows]
        return float(weights @ scenarios.filled[rows] / weights.sum())

    @property
    def flags(self) -> tuple[Flag, ...]:
        """What a reader must know of the scenarios."""
        if self._share < _MUCH_FILLED:
            return ()
        shortest = max(self._filled, key=self._filled.__getitem__)
        message = (
            f"{self._share:.0%} of the scenarios' risk is filled in from related series, where a "
            f"history is short. {shortest} has the least of its own."
        )
        return (Flag("filled", message),)

    def scenarios(
        self,
        horizon: int = RiskSpec.horizon,
        paths: int | None = None,
        seed: int = RiskOptions.seed,
    ) -> pd.DataFrame:
        """The P&L that the figures are read from.

        Parameters
        ----------
        horizon, paths, seed : int

        Returns
        -------
        DataFrame
            A column per position. One day ahead it has a row per past date, and otherwise per
            path.

        Examples
        --------
        >>> book = volfit.portfolio(returns, {"USD": 5e6, "GBP": -2e6}, vol="gjr", dist="t")
        >>> book.scenarios().shape == (len(returns), 2)
        True
        """
        paths = default_paths(RiskOptions.level) if paths is None else paths
        require_count("horizon", horizon)
        require_count("paths", paths)
        require_paths(paths, horizon)
        pieces = self._outcomes(horizon, paths, seed).pieces()
        pnl = np.hstack([self._exposures.pnl(moves) for moves in pieces])
        is_dated = horizon == 1 and self._view
        index = self.dates if is_dated else pd.RangeIndex(pnl.shape[1], name="path")
        return pd.DataFrame(pnl.T, index, self._index, copy=False)

    @cached_property
    def _members(self) -> dict[str, list[int]]:
        return members_of(one.book for one in self._positions)

    def book(self, name: str) -> "Portfolio":
        """One book, with those within it, as a portfolio of its own. No series is fitted again.

        Parameters
        ----------
        name : str
            Such as "equities" or "equities/europe".

        Returns
        -------
        Portfolio

        Examples
        --------
        >>> desk = volfit.portfolio(returns, {"spot": {"USD": 5e6}, "hedges": {"GBP": -2e6}})
        >>> desk.book("hedges").positions.tolist()
        [-2000000.0]
        """
        return Portfolio(within(name, self._positions), self._market, self._shared)

    def by_book(self, *arguments: Any, **settings: Any) -> pd.DataFrame:
        """Each book's own VaR and ES, and its part in the whole portfolio's.

        Parameters
        ----------
        *arguments, **settings
            As for `risk`.

        Returns
        -------
        DataFrame
            A row for the total and for each book. `var_contribution` and `es_contribution` add
            up from each book to its parent, and `share` is the first over the total's VaR.

        Examples
        --------
        >>> desk = volfit.portfolio(returns, {"spot": {"USD": 5e6}, "hedges": {"GBP": -2e6}})
        >>> desk.by_book(horizon=10).index.tolist()
        ['total', 'hedges', 'spot']
        """
        whole, rows = self.risk(*arguments, **settings), []
        parts = whole.contributions[["var", "es"]].to_numpy()
        for name, places in self._members.items():
            own = self.book(name).risk(*arguments, **settings) if name else whole
            rows.append((own.var, own.es, *parts[places].sum(axis=0)))
        index = pd.Index([name or TOTAL for name in self._members], name="book")
        table = pd.DataFrame(rows, index, ["var", "es", "var_contribution", "es_contribution"])
        return table.assign(share=table["var_contribution"] / whole.var)

    def what_if(self, trades: Any) -> "Portfolio":
        """The portfolio with these amounts added. No series is fitted again.

        Parameters
        ----------
        trades : mapping of name to amount, or DataFrame
            In any of the forms that positions take. A series that is not yet held is fitted now.

        Returns
        -------
        Portfolio

        Examples
        --------
        >>> book = volfit.portfolio(returns, {"USD": 5e6, "GBP": -2e6}, vol="gjr", dist="t")
        >>> book.what_if({"USD": -3e6}).risk().var < book.risk().var
        True
        """
        positions = merged([*self._positions, *self._market.positions(trades)])
        return Portfolio(positions, self._market, self._shared.successor())

    def summary(self) -> Summary:
        """The one-day figures, with each position's part in them."""
        risk = self.risk()
        positions = counted(len(self._index), "position")
        title = f"Portfolio of {positions}, on {self.dates.size:,} past days"
        books = [self.by_book()] if len(self._members) > 1 else []
        return Summary(title, [*Risk.__str__(risk).splitlines(), *books, risk.contributions])
