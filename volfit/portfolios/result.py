"""A portfolio as users hold it. The work is done by the modules that its methods call."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from volfit.display import Shown, Summary, counted, first_rows
from volfit.errors import InputError, SettingError
from volfit.flags import Flag
from volfit.ingest.series.quotes import index_of
from volfit.options.declaring import number, require
from volfit.options.keywords import RiskSettings
from volfit.options.risk import levels
from volfit.options.stress import StressOptions
from volfit.portfolios.book import Book
from volfit.portfolios.by_factor import by_factor
from volfit.portfolios.calendar import Daily
from volfit.portfolios.fund import active, tracking_error
from volfit.portfolios.hedges import best_hedges
from volfit.portfolios.history import History
from volfit.portfolios.key_rates import key_rates
from volfit.portfolios.limits import limit_table
from volfit.portfolios.margin import Margin, margin_today
from volfit.portfolios.market import Market
from volfit.portfolios.measures import PortfolioRisk, by_delta_alone, euler_weights
from volfit.portfolios.positions import TOTAL, Position
from volfit.portfolios.scenarios import Scenarios
from volfit.portfolios.shocks import stress_test
from volfit.portfolios.stress import BookHistory, Stress
from volfit.portfolios.tags import described
from volfit.risk import RiskSpec
from volfit.risk.simulation import reviewed
from volfit.signatures import public_methods

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@public_methods
@dataclass(frozen=True, eq=False, repr=False)
class Portfolio(Shown):
    """Positions with a forecaster each, as `volfit.portfolio` and `open_portfolio` return them.

    A setting that is left out is the run's, in a stored run's portfolio.

    Attributes
    ----------
    positions, filled : Series
    holdings : DataFrame
    dates : Index

    Examples
    --------
    >>> book = volfit.portfolio(returns, {"USD": 5e6, "GBP": -2e6}, vol="gjr", dist="t")
    >>> book.positions.to_dict()
    {'USD': 5000000.0, 'GBP': -2000000.0}
    """

    _book: Book
    _market: Market
    _other_history: History | None = None

    @classmethod
    def of(
        cls, positions: Sequence[Position], market: Market, series: Collection[Any] = ()
    ) -> "Portfolio":
        """On the scenarios of the positions' series, and of any further ones."""
        return cls(market.book(positions, series), market)

    @property
    def positions(self) -> pd.Series:
        """The amounts in the base currency: by series, or by book and series."""
        return pd.Series(self._book.held.amounts, self._book.held.index, name="amount", copy=True)

    @property
    def holdings(self) -> pd.DataFrame:
        """For each position: its amount and exposure, its terms and tags, and its valuation."""
        return described(self._book.held)

    @property
    def series(self) -> list[Any]:
        """The series that move it, with those of its currencies."""
        return list(self._book.held.series)

    @cached_property
    def dates(self) -> pd.Index:
        """The past days that the scenarios come from."""
        return index_of(self._book.joint.days, self._book.joint.dated)

    @cached_property
    def filled(self) -> pd.Series:
        """For each position, the share of those days on which its series had no return."""
        book = self._book
        shares = dict(zip(book.held.series, book.joint.filled[book.rows].tolist(), strict=True))
        names = (p.instrument.series if p.unit.terms else [p.name] for p in book.held.positions)
        own = [max((shares.get(name, 0.0) for name in each), default=0.0) for each in names]
        return pd.Series(own, book.held.index, float, "filled")

    @property
    def flags(self) -> tuple[Flag, ...]:
        """What a reader must know of the series and the scenarios."""
        return self._book.flags

    def _spec(
        self,
        level: float | None = None,
        horizon: int = 1,
        es_level: float | None = None,
        method: str | None = None,
        paths: int | None = None,
        seed: int | None = None,
    ) -> RiskSpec:
        given: dict[str, Any] = {"level": level, "method": method, "paths": paths, "seed": seed}
        given["es_level"] = level if es_level is None else es_level
        return replace(RiskSpec.of(self._market.risk, horizon), **_chosen(given))

    def risk(
        self,
        level: float | None = None,
        horizon: int = 1,
        es_level: float | None = None,
        *,
        method: str | None = None,
        paths: int | None = None,
        seed: int | None = None,
    ) -> PortfolioRisk:
        """VaR and ES in money, and each position's contribution to them.

        Parameters
        ----------
        level, horizon, es_level, paths, seed
            As for `Fit.risk`.
        method : {"fhs", "gpd", "historical", "parametric"}, default "fhs"
            "gpd" fits a Pareto tail to the filtered scenarios. "historical" takes the window's
            returns as they fell. "parametric" is normal, from today's covariance, with no mean.

        Returns
        -------
        PortfolioRisk
            With `.var`, `.es`, `.volatility` and `.contributions`, which add up to the first two.
            `.by("sector")` sums those by a tag.

        Examples
        --------
        >>> book = volfit.portfolio(returns, {"USD": 5e6, "GBP": -2e6}, vol="gjr", dist="t")
        >>> risk = book.risk(horizon=10)
        >>> bool(np.isclose(risk.contributions["es"].sum(), risk.es))
        True
        """
        spec, book = self._spec(level, horizon, es_level, method, paths, seed), self._book
        risk, scenarios, pnl = book.measured(spec)
        parts = book.held.pnl(scenarios, euler_weights(risk, pnl))
        table = np.column_stack([book.held.amounts, parts, self.filled])
        flags = *reviewed(risk).flags, *self.flags, *by_delta_alone(book.held, spec)
        return PortfolioRisk(
            **vars(replace(risk, flags=flags)),
            volatility=float(pnl.std()),
            contributions=pd.DataFrame(table, book.held.index, ["amount", "var", "es", "filled"]),
            filled=book.filled,
            nav=self._market.nav,
            _positions=book.held.positions,
        )

    def scenarios(
        self,
        horizon: int = 1,
        paths: int | None = None,
        seed: int | None = None,
        method: str | None = None,
    ) -> pd.DataFrame:
        """The P&L that the figures are read from.

        Parameters
        ----------
        horizon, paths, seed, method
            As for `risk`.

        Returns
        -------
        DataFrame
            A column per position. It has a row per past date, or per simulated path.

        Examples
        --------
        >>> book = volfit.portfolio(returns, {"USD": 5e6, "GBP": -2e6}, vol="gjr", dist="t")
        >>> book.scenarios().shape == (len(returns), 2)
        True
        """
        scenarios, index = self._scenarios(horizon, paths, seed, method)
        held = self._book.held
        return pd.DataFrame(held.pnl(scenarios).T, index, held.index, copy=False)

    def moves(
        self,
        horizon: int = 1,
        paths: int | None = None,
        seed: int | None = None,
        method: str | None = None,
    ) -> pd.DataFrame:
        """What each series does in the scenarios. No amount bears on it.

        Parameters
        ----------
        horizon, paths, seed, method
            As for `risk`.

        Returns
        -------
        DataFrame
            The rows of `scenarios`, with a column per series: log returns, or a level's changes.

        Examples
        --------
        >>> book = volfit.portfolio(returns, {"USD": 5e6, "GBP": -2e6})
        >>> bool(np.allclose(5e6 * np.expm1(book.moves()["USD"]), book.scenarios()["USD"]))
        True
        """
        scenarios, index = self._scenarios(horizon, paths, seed, method)
        return scenarios.table(self.series, index)

    def _scenarios(
        self, horizon: int, paths: int | None, seed: int | None, method: str | None
    ) -> tuple[Scenarios, pd.Index]:
        found = self._book.scenarios(self._spec(None, horizon, None, method, paths, seed))
        if found.days is None:
            return found, pd.RangeIndex(found.size, name="path")
        return found, index_of(found.days, self._book.joint.dated)

    def book(self, name: str) -> "Portfolio":
        """One book, with those within it, as a portfolio of its own on the same scenarios.

        Parameters
        ----------
        name : str
            Such as "equities" or "equities/europe"; or "sector=energy" for those with a tag.

        Returns
        -------
        Portfolio

        Examples
        --------
        >>> desk = volfit.portfolio(returns, {"spot": {"USD": 5e6}, "hedges": {"GBP": -2e6}})
        >>> desk.book("hedges").positions.tolist()
        [-2000000.0]
        """
        return Portfolio(self._book.within(name), self._market)

    def by_book(
        self,
        level: float | None = None,
        horizon: int = 1,
        es_level: float | None = None,
        **settings: Unpack[RiskSettings],
    ) -> pd.DataFrame:
        """Each book's own VaR and ES, and its part in the whole portfolio's.

        Parameters
        ----------
        level, horizon, es_level, **settings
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
        whole, rows = self.risk(level, horizon, es_level, **settings), []
        parts = whole.contributions[["var", "es"]].to_numpy()
        for name, places in self._book.held.members.items():
            own = self.book(name).risk(level, horizon, es_level, **settings) if name else whole
            rows.append((own.var, own.es, *parts[places].sum(axis=0)))
        index = pd.Index([name or TOTAL for name in self._book.held.members], name="book")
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
        return Portfolio(self._market.traded(self._book, trades), self._market)

    def key_rates(self) -> pd.DataFrame:
        """Key-rate DV01s: the money lost when one yield rises by a basis point.

        Returns
        -------
        DataFrame
            A row per position, and a column for each tenor of a curve and each series of a `dv01`.

        Examples
        --------
        >>> volfit.portfolio(returns, {"USD": 5e6}).key_rates().shape
        (1, 0)
        """
        return key_rates(self._book.held, self._market.valuer.marks)

    def by_factor(
        self,
        factor_returns: Any,
        level: float | None = None,
        horizon: int = 1,
        es_level: float | None = None,
        **settings: Unpack[RiskSettings],
    ) -> pd.DataFrame:
        """The VaR and ES split among some factors, and what is specific to the positions.

        Parameters
        ----------
        factor_returns : DataFrame, or collection of names
            A column for each factor, in any unit; or series of the portfolio's own data.
        level, horizon, es_level, **settings
            As for `risk`.

        Returns
        -------
        DataFrame
            A row for each factor, and `specific`. `exposure` is the gain on a factor return of 1.
            `var`, `es` and `share` add up to the total.

        Examples
        --------
        >>> book = volfit.portfolio(returns, {"USD": 5e6, "GBP": -2e6})
        >>> book.by_factor(returns[["USD"]]).index.tolist()
        ['USD', 'specific']
        """
        spec = self._spec(level, horizon, es_level, **settings)
        return by_factor(self._book, self._market, factor_returns, spec)

    def hedges(
        self,
        series: Collection[Any],
        level: float | None = None,
        horizon: int = 1,
        es_level: float | None = None,
        **settings: Unpack[RiskSettings],
    ) -> pd.DataFrame:
        """The trade in each of these series that leaves the least volatility, and its effect.

        Parameters
        ----------
        series : collection of names
        level, horizon, es_level, **settings
            As for `risk`.

        Returns
        -------
        DataFrame
            Best first. `amount` is the trade, as `what_if` takes it, and `var`, `es` and
            `volatility` are the figures after it. The columns that end in `_together` are for
            trading all the series at once. A trade that would not lower the VaR is 0.

        Examples
        --------
        >>> book = volfit.portfolio(returns, {"USD": 5e6})
        >>> best = book.hedges(["GBP", "JPY"]).iloc[0]
        >>> bool(book.what_if({best.name: best["amount"]}).risk().var == best["var"])
        True
        """
        return best_hedges(
            self._book, self._market, series, self._spec(level, horizon, es_level, **settings)
        )

    def active(self) -> "Portfolio":
        """The positions less the NAV in the benchmark, which is short in a book of that name.

        Returns
        -------
        Portfolio

        Examples
        --------
        >>> fund = volfit.portfolio(returns, {"USD": 5e6}, nav=6e6, benchmark="GBP")
        >>> fund.active().positions.tolist()
        [5000000.0, -6000000.0]
        """
        return Portfolio(active(self._book, self._market), self._market)

    def tracking_error(self) -> float:
        """The volatility of the return over the benchmark's, as forecast for today, a year.

        Returns
        -------
        float
            A share of the NAV.

        Examples
        --------
        >>> volfit.portfolio(returns, {"USD": 5e6}, nav=5e6, benchmark="USD").tracking_error()
        0.0
        """
        return tracking_error(self._book, self._market)

    def limits(
        self,
        limits: Mapping[str, Any] | None = None,
        stress: Mapping[str, Any] | None = None,
        factors: Any = None,
    ) -> pd.DataFrame:
        """How much of each limit is in use.

        Parameters
        ----------
        limits : mapping, optional
            As in a config: by book, or by a tag such as "sector=energy".
        stress : mapping of name to settings, optional
            The tests that the limits name, each with the settings of `stress`.
        factors : DataFrame, optional
            As for `by_factor`, for a limit such as "factor=market".

        Returns
        -------
        DataFrame
            A row for each limit, with its `figure`, the share `used`, and its `status`: ok,
            amber, breach or unchecked.

        Examples
        --------
        >>> book = volfit.portfolio(returns, {"USD": 5e6, "GBP": -2e6})
        >>> book.limits({"total": {"gross": 8e6, "amber": 0.8}})["status"].tolist()
        ['amber']
        """
        return limit_table(self._book, self._market, limits, stress, factors)

    @cached_property
    def _history(self) -> BookHistory:
        if not self.series:
            raise InputError("There is no position to stress or to margin: every amount is zero.")
        return BookHistory(self._book.held, self._other_history or self._book.joint.history)

    def with_history(self, returns: Callable[[Any], pd.Series]) -> "Portfolio":
        """The same positions and forecasts, to be stressed on other past returns."""
        series = {name: Daily.of(returns(name)) for name in self._book.joint.factors}
        return replace(self, _other_history=History.of(series))

    def stress(
        self,
        period: Any = None,
        *,
        replay: Any = None,
        shocks: Mapping[Any, float | str] | None = None,
        others: str = StressOptions.others,
        since: Any = None,
        level: float | None = None,
        es_level: float | None = None,
        horizon: int = StressOptions.horizon,
    ) -> Stress:
        """Stressed VaR and ES, or the loss in a past episode or under some shocks.

        Parameters
        ----------
        period : str or pair, default "worst"
            A year, a month, or the first and last dates. "worst" is the twelve months with the
            highest ES for these positions, in all of the returns and not only in the `window`.
        replay : str or pair, optional
            The dates of an episode to hold the positions through.
        shocks : mapping of name to move, optional
            A simple return, such as -0.2 or "-20%", or a level's change in its own unit. The
            series need not be held. A curve, or a tag such as "sector=energy", moves all its own.
        others : {"implied", "fixed"}, default "implied"
            The series without a shock move as today's covariance implies, or not at all.
        since : str, optional
            The first date of the search for the worst period.
        level, es_level : float, optional
            Of a period's VaR and ES: 99% and 97.5%. `level` alone sets both.
        horizon : int, default 10
            The days in each of a period's changes, which overlap.

        Returns
        -------
        Stress
            With `.loss`, `.direct_loss`, `.implied_loss`, `.moves`, `.contributions`, and `.flags`
            that name any series without a history. A period's loss is its `.var`, beside `.es`.

        Examples
        --------
        >>> book = volfit.portfolio(returns, {"USD": 5e6, "GBP": -2e6}, window=1000)
        >>> book.stress().start.year
        2008
        >>> round(float(book.stress(shocks={"USD": "-10%"}).contributions.at["USD", "loss"]))
        500000
        """
        if isinstance(shocks, Mapping) and not shocks:
            raise SettingError("shocks must name at least one series.")
        shocks = {} if shocks is None else shocks
        asked = StressOptions(
            period, replay, shocks, *levels(level, es_level), horizon, since, others
        )
        return stress_test(self._book, self._market, asked, lambda: self._history)

    def margin(
        self,
        level: float | None = None,
        horizon: int | None = None,
        tool: str | None = None,
        *,
        buffer: float | None = None,
        release: float | None = None,
        weight: float | None = None,
        period: Any = None,
        floor_years: int | None = None,
        previous: float | None = None,
        paths: int | None = None,
        seed: int | None = None,
    ) -> Margin:
        """Initial margin: the VaR, under each of EMIR's tools against procyclicality.

        Parameters
        ----------
        level : float, default 0.99
        horizon : int, default 2
        tool : {"buffer", "stressed", "floor", "none"}, default "buffer"
        buffer : float, default 0.25
            A full buffer, as a share of the VaR.
        release : float, default 0.1
            The daily rise in margin beyond which the buffer is used up.
        weight : float, default 0.25
            Of the stressed VaR.
        period : str or pair, default "worst"
            Of the stressed VaR, as for `stress`.
        floor_years : int, default 10
            The floor is the unfiltered VaR of so many years.
        previous : float, optional
            Yesterday's margin, for the buffer. Default: what these positions' would have been.
        paths, seed : int
            As for `risk`.

        Returns
        -------
        Margin
            `.margin` under the chosen tool and `.tools` under each, from `.var`, `.stressed_var`
            and `.floor`.

        Examples
        --------
        >>> found = volfit.portfolio(returns, {"USD": 5e6, "GBP": -2e6}).margin(tool="floor")
        >>> found.margin == max(found.var, found.floor)
        True
        """
        given = {
            "level": level,
            "horizon": horizon,
            "tool": tool,
            "buffer": buffer,
            "period": period,
        }
        given |= {"release": release, "weight": weight, "floor_years": floor_years}
        asked = replace(self._market.margin, **_chosen(given))
        if previous is not None:
            previous = require("previous", previous, number("0 or more", lambda x: x >= 0))
        history = self._history
        risk = self.risk(asked.level, asked.horizon, paths=paths, seed=seed)
        return margin_today(self._book, history, risk, asked, previous)

    def summary(self) -> Summary:
        """The one-day figures, with each position's part in them."""
        risk, held = self.risk().summary(), self._book.held
        title = (
            f"Portfolio of {counted(held.sizes.size, 'position')}, on {self.dates.size:,} past days"
        )
        books = [first_rows(self.by_book())] if len(held.members) > 1 else []
        return Summary(title, [risk.title, *risk.parts[:-1], *books, risk.parts[-1]])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The largest contributions to the one-day VaR."""
        return self.risk().plot(ax)


def _chosen(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}
