"""A portfolio's `stress` and `margin`."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import pandas as pd

from volfit.arrays import Array
from volfit.errors import SettingError
from volfit.options.declaring import number, require
from volfit.options.risk import RiskOptions, levels
from volfit.options.stress import MarginOptions, StressOptions
from volfit.portfolios.contributions import PortfolioRisk
from volfit.portfolios.margin import Margin, margin_today
from volfit.portfolios.past import Exposure, History
from volfit.portfolios.scenarios import Scenarios
from volfit.portfolios.shocks import StressLoss, replayed, shocked
from volfit.portfolios.stress import StressedRisk, stressed_risk


class StressAndMargin:
    """All that these need of a portfolio is declared here."""

    risk: Callable[..., PortfolioRisk]
    _history: History

    @cached_property
    def _exposure(self) -> Exposure:
        raise NotImplementedError

    def _today(self) -> tuple[Scenarios, Array | slice]:
        """Today's scenarios, and the rows of the exposure's series in them."""
        raise NotImplementedError

    @property
    def stressed_series(self) -> Sequence[Any]:
        """Those whose past returns the stress tests and the margin rest on."""
        return self._exposure.series

    def with_history(self, returns: Callable[[Any], pd.Series]) -> Self:
        """The same positions and forecasts, to be stressed on other past returns."""
        other = copy(self)
        other._exposure = replace(self._exposure, returns=returns)
        return other

    def stress(
        self,
        period: Any = None,
        *,
        replay: Any = None,
        shocks: Mapping[Any, float | str] | None = None,
        level: float | None = None,
        es_level: float | None = None,
        horizon: int = StressOptions.horizon,
    ) -> StressedRisk | StressLoss:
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
            series need not be held. The others move as today's covariance implies.
        level, es_level : float, optional
            Of a period's VaR and ES: 99% and 97.5%. `level` alone sets both.
        horizon : int, default 10
            The days in each of a period's changes, which overlap.

        Returns
        -------
        StressedRisk or StressLoss
            For a period `.var`, `.es`, `.start` and `.end`; otherwise `.loss` and `.moves`. Both
            have `.contributions`, and `.flags` that name any series without a history.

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
        level, es_level = levels(level, es_level)
        asked = StressOptions(
            period, replay, {} if shocks is None else shocks, level, es_level, horizon
        )
        if asked.replay:
            return replayed(self._exposure, asked.replay, self._history.kind)
        if asked.shocks:
            return shocked(self._exposure, asked.shocks, self._history.kind)
        return stressed_risk(self._exposure, asked)

    def margin(
        self,
        level: float = MarginOptions.level,
        horizon: int = MarginOptions.horizon,
        tool: str = MarginOptions.tool,
        *,
        buffer: float = MarginOptions.buffer,
        release: float = MarginOptions.release,
        weight: float = MarginOptions.weight,
        period: Any = MarginOptions.period,
        floor_years: int = MarginOptions.floor_years,
        previous: float | None = None,
        paths: int | None = None,
        seed: int = RiskOptions.seed,
    ) -> Margin:
        """Initial margin: the VaR, under each of EMIR's tools against procyclicality.

        Parameters
        ----------
        level : float, default 0.99
        horizon : int, default 2
        tool : {"buffer", "stressed", "floor", "none"}, default "buffer"
        buffer : float, default 0.25
            A full buffer, as a share of the VaR.
        release : float, default 0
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
        asked = MarginOptions(level, horizon, tool, buffer, release, weight, period, floor_years)
        if previous is not None:
            previous = require("previous", previous, number("0 or more", lambda x: x >= 0))
        book = self._exposure
        risk = self.risk(asked.level, asked.horizon, paths=paths, seed=seed)
        return margin_today(book, risk, self._today(), asked, previous)
