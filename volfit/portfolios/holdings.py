"""Amounts held in forecast series, and their risk together."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.display import Shown, Summary
from volfit.errors import InputError, SettingError
from volfit.flags import Flag
from volfit.options.declaring import number, require, require_count
from volfit.options.risk import RiskOptions, default_paths, levels, require_paths
from volfit.portfolios.contributions import PortfolioRisk, contributions
from volfit.portfolios.factors import Factor, require_one_frequency
from volfit.portfolios.past import Exposure, History
from volfit.portfolios.scenarios import Scenarios, scenario_days
from volfit.portfolios.stress_and_margin import StressAndMargin
from volfit.risk import Risk, RiskSpec, empirical, one_day_risk
from volfit.risk.simulation import reviewed, settled_risk

MOST_OUTCOMES = 100_000_000  # positions times paths: 800 MB
_MUCH_FILLED = 0.1

Supply = Callable[[Collection[Any]], Mapping[Any, Factor]]  # the factors of these series


def amounts_of(positions: Any) -> dict[Any, float]:
    if not hasattr(positions, "items"):
        raise SettingError("positions must map each series' name to an amount.")
    return {
        name: require(f"The position in {name!r}", x, number()) for name, x in positions.items()
    }


def pnl_of(outcomes: Array, amounts: Array, is_level: Array) -> Array:
    """Outcomes with a row per position, in money."""
    pnl = np.expm1(outcomes)
    pnl[is_level] = outcomes[is_level]
    pnl *= amounts[:, None]
    return pnl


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
        positions: Mapping[Any, float],
        supply: Supply,
        history: History,
        like: "Portfolio | None" = None,
    ) -> None:
        self._history = history
        self._amounts, self._supply = dict(positions), supply
        # Sorted, so that the order in which positions are listed changes nothing.
        self._held = sorted((name for name, x in positions.items() if x), key=str)
        if not self._amounts:
            raise InputError("A portfolio needs at least one position.")
        known = like._factors if like else {}
        missing = [name for name in self._held if name not in known]
        self._factors: dict[Any, Factor] = {**known, **supply(missing)}
        self._sizes = np.array([positions[name] for name in self._held])
        factors = [self._factors[name] for name in self._held]
        self._is_level = np.array([factor.kind == "level" for factor in factors], bool)
        self._scenarios = self._scenarios_of(factors, like) if factors else None

    def _scenarios_of(self, factors: list[Factor], like: "Portfolio | None") -> Scenarios:
        require_one_frequency(
            [(n, f.days, f.dated) for n, f in zip(self._held, factors, strict=True)]
        )
        days, before = scenario_days(factors, self._sizes), like and like._scenarios
        if before and before.factors == factors and np.array_equal(before.days, days):
            return before
        return Scenarios(factors, days)

    @cached_property
    def _exposure(self) -> Exposure:
        if not self._held:
            raise InputError("There is no position to stress or to margin: every amount is zero.")
        pnl = partial(pnl_of, amounts=self._sizes, is_level=self._is_level)
        positions = pd.Index(self._held, name="series")
        return Exposure(self._held, self._sizes, positions, pnl, self._history.series)

    def _today(self) -> tuple[Scenarios, Array]:
        assert self._scenarios
        return self._scenarios, np.arange(len(self._held))

    @property
    def positions(self) -> pd.Series:
        """The amount held in each series."""
        return pd.Series(self._amounts, name="amount", dtype=float).rename_axis("series")

    @cached_property
    def dates(self) -> pd.Index:
        """The past days that the scenarios come from."""
        if self._scenarios is None:
            return pd.RangeIndex(0, name="day")
        days = self._scenarios.days
        if self._scenarios.factors[0].dated:
            return pd.DatetimeIndex(days.view("M8[D]").astype("M8[us]"), name="date")
        return pd.Index(days, name="day")

    @property
    def filled(self) -> pd.Series:
        """For each series, the share of those days on which it had no return of its own."""
        shares = self._scenarios.filled if self._scenarios else []
        return self._by_position(shares, "filled")

    def _by_position(self, values: Any, name: str) -> pd.Series:
        held = pd.Series(values, self._held, float, name)
        return held.reindex(self.positions.index, fill_value=0.0)

    def _pnl(self, horizon: int, paths: int, seed: int) -> Array:
        if self._scenarios is None:
            return np.zeros((0, paths))
        if horizon > 1 and len(self._held) * paths > MOST_OUTCOMES:
            raise SettingError(
                f"{paths:,} paths of {len(self._held):,} positions are over the limit of "
                f"{MOST_OUTCOMES:,} outcomes."
            )
        outcomes = self._scenarios.outcomes(self._sizes, slice(None), horizon, paths, seed)
        return pnl_of(outcomes, self._sizes, self._is_level)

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
        pnl = np.empty((0, 0))

        def totals(count: int) -> Array:
            nonlocal pnl
            return (pnl := self._pnl(horizon, count, seed)).sum(axis=0)

        if horizon == 1:
            risk = one_day_risk(spec, totals(default_paths(max(spec.levels))))
        else:
            if self._scenarios:
                cure = "A portfolio's paths come from its past dates: use a longer window."
                empirical.require_support(max(spec.levels), self.dates.size, cure)
            most = MOST_OUTCOMES // (2 * len(self._held) + 1)
            risk = settled_risk(spec, totals, paths, None, most)
        var, es = contributions(risk, pnl, pnl.sum(axis=0)) if self._held else ([], [])
        parts = self._by_position(var, "var"), self._by_position(es, "es")
        table = pd.concat([self.positions, *parts, self.filled], axis=1)
        risk = replace(risk, flags=(*reviewed(risk).flags, *self.flags))
        return PortfolioRisk(**vars(risk), contributions=table, filled=self._share)

    @cached_property
    def _share(self) -> float:
        if self._scenarios is None:
            return 0.0
        weights = np.abs(self._sizes) * self._scenarios.volatilities
        return float(weights @ self._scenarios.filled / weights.sum())

    @property
    def flags(self) -> tuple[Flag, ...]:
        """What a reader must know of the scenarios."""
        if self._share < _MUCH_FILLED:
            return ()
        message = (
            f"{self._share:.0%} of the scenarios' risk is filled in from related series, where a "
            f"history is short. {self.filled.idxmax()} has the least of its own."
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
        pnl = self._pnl(horizon, paths, seed)
        is_dated = horizon == 1 and self._held
        index = self.dates if is_dated else pd.RangeIndex(pnl.shape[1], name="path")
        held = pd.DataFrame(pnl.T, index, self._held, copy=False)
        return held.reindex(columns=self.positions.index, fill_value=0.0)

    def what_if(self, trades: Mapping[Any, float]) -> "Portfolio":
        """The portfolio with these amounts added. No series is fitted again.

        Parameters
        ----------
        trades : mapping of name to amount
            A series that is not yet held is fitted now.

        Returns
        -------
        Portfolio

        Examples
        --------
        >>> book = volfit.portfolio(returns, {"USD": 5e6, "GBP": -2e6}, vol="gjr", dist="t")
        >>> book.what_if({"USD": -3e6}).risk().var < book.risk().var
        True
        """
        added = {name: self._amounts.get(name, 0.0) + x for name, x in amounts_of(trades).items()}
        return Portfolio(self._amounts | added, self._supply, self._history, self)

    def summary(self) -> Summary:
        """The one-day figures, with each position's part in them."""
        risk = self.risk()
        title = f"Portfolio of {len(self._amounts):,} position(s), on {self.dates.size:,} past days"
        return Summary(title, [*Risk.__str__(risk).splitlines(), risk.contributions])
