"""The part of a `Fit` that makes it a `Forecaster`: each past day, and the days to come."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.errors import SettingError
from volfit.fitting.estimates import Estimates
from volfit.flags import Flag
from volfit.forecasting import Bounds, Defect, RiskMeter, Shocks, Simulation, Snapshot
from volfit.forecasting.days import DayScales
from volfit.forecasting.paths import Process
from volfit.forecasting.risk import stream_of
from volfit.forecasting.term_structure import term_structure
from volfit.options.declaring import require_count
from volfit.options.risk import DEFAULT_PATHS, RiskOptions, levels, require_paths
from volfit.risk import Risk, RiskSpec
from volfit.signatures import public_methods

LONGEST_HORIZON = 100_000


@public_methods
@dataclass(frozen=True, eq=False, repr=False)
class Forecasts(Estimates):
    # Day by day

    @property
    def volatility(self) -> pd.Series:
        """Each day's conditional standard deviation, as known the day before."""
        ordinary = self._observations.filtered[1] * self._estimation.optimum.scale
        return self._by_day(ordinary * self._observations.past_scales(ordinary.size))

    @property
    def std_residuals(self) -> pd.Series:
        """Each day's residual over its volatility."""
        return self._by_day(self._observations.filtered[0])

    @property
    def resid(self) -> pd.Series:
        """Each day's return less its conditional mean."""
        return self.std_residuals * self.volatility

    @property
    def _snapshot(self) -> Snapshot:
        """As `Snapshot.of` would give, without dating the days."""
        z, volatility = self._observations.filtered
        past = z, volatility * self._estimation.optimum.scale
        today, returns = self._ordinary_day, self._observations.returns[-z.size :]
        ordinary = Snapshot(self.name, *today, *past, self.shocks, self._path_returns, returns)
        scales = self._observations.sample.scales
        return ordinary.on_days(scales.ahead) if scales else ordinary

    def _by_day(self, values: Array) -> pd.Series:
        index = self._observations.sample.index
        days = index[-values.size :] if values.size < len(index) else index
        return pd.Series(values.copy(), days, name=self.name, copy=False)

    # The days to come

    @property
    def defect(self) -> Defect:
        """What is wrong with the estimate on the days that it was fitted to, if anything."""
        return self._estimation.review.defect

    @property
    def fallback(self) -> str | None:
        """Why forecasts and risk come from another maximum or from EWMA, if they do."""
        return self._estimation.fallback_reason

    @property
    def forecaster(self) -> Self:
        """The fit that forecasts and risk come from: this one, unless there is a fallback."""
        return self._fallback or self  # not cached, as a cycle would keep the arrays alive

    @cached_property
    def _fallback(self) -> Self | None:
        if (fallback := self._estimation.fallback) is None:
            return None
        return type(self)(fallback, replace(self._observations, optimum=fallback.optimum))

    @property
    def _forecast_flags(self) -> tuple[Flag, ...]:
        fallback = (Flag("fallback", self.fallback),) if self.fallback else ()
        return (*self._observations.flags, *fallback)

    def _ahead(self, steps: int) -> tuple[Process, Array, float]:
        """The forecaster's process, its regressors on the coming days, and their scale."""
        require_count("horizon", steps, 1, LONGEST_HORIZON)
        estimation, seen = self.forecaster._estimation, self.forecaster._observations
        return (
            seen.process,
            seen.regressors_ahead(estimation.specification, steps),
            seen.optimum.scale,
        )

    @cached_property
    def _ordinary_day(self) -> tuple[float, float]:
        process, regressors, scale = self._ahead(1)
        mean, volatility, _ = process.today(regressors[0])
        return float(mean * scale), float(volatility * scale)

    @property
    def _next_scale(self) -> float:
        return float(coming.scales[0]) if (coming := self._observations.coming(1)) else 1.0

    def _scales(self, steps: int, calendar: str | None = None) -> Array | None:
        return coming.scales if (coming := self._observations.coming(steps, calendar)) else None

    @property
    def next_mean(self) -> float:
        """The expected return of the day after the last."""
        return self._ordinary_day[0] * self._next_scale

    @property
    def next_volatility(self) -> float:
        """The standard deviation of that day's return."""
        return self._ordinary_day[1] * self._next_scale

    @property
    def shocks(self) -> Shocks:
        """The forecaster's fitted distribution of the standardised residuals."""
        return self.forecaster._observations.process.shocks

    def forecast(
        self,
        horizon: int = 1,
        calendar: str | None = None,
        seed: int = RiskOptions.seed,
        paths: int = DEFAULT_PATHS,
    ) -> pd.DataFrame:
        """The volatility and mean of each coming day.

        Parameters
        ----------
        horizon : int, default 1
            In days.
        calendar : str, optional
            An exchange's code, such as "XNYS", for the dates. Default: the series' own week.
        seed, paths : int
            For an equation whose forecasts have no closed form.

        Returns
        -------
        DataFrame
            A row per day: made on `as_of`, for `date`, with the `method` that gave it. With
            a calendar, `events` names those that may move the day.

        Examples
        --------
        >>> fit.forecast(3)["method"].tolist()
        ['exact', 'exact', 'exact']
        """
        columns, steps = (
            self._term_structure(horizon, seed, paths, calendar),
            np.arange(1, horizon + 1),
        )
        regressors = self.forecaster._estimation.specification.regressors
        known = min((r.lag for r in regressors if not r.known_ahead), default=horizon)
        is_projected = (steps > known) & (columns["method"] == "exact")
        table = {
            "as_of": self._observations.sample.index[-1],
            "date": self._observations.days_ahead(horizon, calendar),
            **columns,
            "method": np.where(is_projected, "projected", columns["method"]).tolist(),
            "fallback": self.fallback is not None,
        }
        if (coming := self._observations.coming(horizon, calendar)) and coming.extras:
            table["events"] = coming.named()
        return pd.DataFrame(table, pd.RangeIndex(1, horizon + 1, name="step"))

    def cumulative_volatility(
        self, horizon: int = 1, seed: int = RiskOptions.seed, paths: int = DEFAULT_PATHS
    ) -> Array:
        """That column of `forecast` alone, which is far quicker than the dated table.

        Parameters
        ----------
        horizon, seed, paths : int

        Examples
        --------
        >>> fit.cumulative_volatility(10).shape
        (10,)
        """
        return self._term_structure(horizon, seed, paths)["cumulative_volatility"]

    def _term_structure(
        self, horizon: int, seed: int, paths: int, calendar: str | None = None
    ) -> dict[str, Array]:
        return term_structure(
            *self._ahead(horizon),
            lambda: self._simulated(self._drawn(horizon, paths, seed)).volatility,
            self._scales(horizon, calendar),
        )

    def risk(
        self,
        level: float | None = None,
        horizon: int = RiskSpec.horizon,
        es_level: float | None = None,
        side: str = RiskSpec.side,
        method: str = RiskOptions.method,
        amount: float | None = None,
        paths: int | None = None,
        seed: int = RiskOptions.seed,
    ) -> Risk:
        """Value at risk and expected shortfall, as positive losses.

        Parameters
        ----------
        level, es_level : float, optional
            With neither, a 99% VaR and a 97.5% ES. `level` alone sets both.
        horizon : int, default 1
            In days. Beyond one, the figures come from simulated paths.
        side : {"long", "short", "fall", "rise"}, default "long"
            The last two are for changes in a yield or a spread.
        method : {"fhs", "parametric", "gpd", "historical"}, default "fhs"
            Filtered history, the fitted distribution, a Pareto tail, or the returns as they fell.
        amount : float, optional
            A position's size, for an answer in money. The returns must then be decimals.
        paths, seed : int
            Of the simulation. By default, as many paths are drawn as the figure needs; one that
            stays noisy is NaN, with a flag.

        Returns
        -------
        Risk
            With `.var` and `.es`, their levels and their Monte Carlo errors.

        References
        ----------
        Barone-Adesi, Giannopoulos and Vosper (1999), Journal of Futures Markets 19(5).
        McNeil and Frey (2000), Journal of Empirical Finance 7(3-4).

        Examples
        --------
        >>> risk = fit.risk(horizon=10)
        >>> risk.level, risk.es_level, round(risk.var, 2)
        (0.99, 0.975, 0.03)
        """
        spec = RiskSpec(*levels(level, es_level), horizon, side, method, amount, paths, seed)
        if amount is not None and side in ("long", "short"):
            self._observations.require_decimals()
        risk = RiskMeter(self.forecaster._snapshot).risk(spec)
        return replace(risk, flags=(*risk.flags, *own)) if (own := self._forecast_flags) else risk

    def simulate(
        self,
        horizon: int = 10,
        paths: int = 1000,
        seed: int = RiskOptions.seed,
        shocks: Array | None = None,
    ) -> Simulation:
        """Future paths of the returns and their volatility.

        Parameters
        ----------
        horizon, paths, seed : int
            The days in a path, how many to draw from the fitted distribution, and which.
        shocks : array, optional
            Standardised shocks to use instead, with a row a path and a column a day.

        Returns
        -------
        Simulation

        Examples
        --------
        >>> fit.simulate(horizon=5, paths=100).returns.shape
        (100, 5)
        """
        if shocks is None:
            shocks = self._drawn(horizon, paths, seed)
        elif np.ndim(shocks) != 2 or not np.isfinite(shocks).all():
            raise SettingError("shocks must be finite, with a row a path and a column a day.")
        found = self._simulated(np.asarray(shocks))
        if (scales := self._scales(np.shape(shocks)[1])) is None:
            return found
        return Simulation(found.returns * scales, found.volatility * scales)

    def _drawn(self, horizon: int, paths: int, seed: int) -> Array:
        require_count("horizon", horizon)
        require_count("paths", paths)
        require_paths(paths, horizon)
        return self.shocks.sample(stream_of(self.name, seed), paths, horizon)

    def _simulated(self, shocks: Array) -> Simulation:
        """On ordinary days."""
        process, regressors, scale = self._ahead(shocks.shape[1])
        return process.simulate(shocks, regressors, scale)

    def path_returns(self, shocks: Array, bounds: Bounds) -> Array:
        """The return over the whole of each path, as `risk` simulates it.

        Parameters
        ----------
        shocks : array
            Standardised, with a row a path and a column a day.
        bounds : volfit.forecasting.Bounds
            A ceiling on the volatility, and on jumps.

        Examples
        --------
        >>> fit.path_returns(np.ones((3, 10)), volfit.forecasting.Bounds(0.05, 0.1)).shape
        (3,)
        """
        return self._path_returns(shocks, bounds, self._scales(shocks.shape[1]))

    def _path_returns(self, shocks: Array, bounds: Bounds, weights: Array | None = None) -> Array:
        process, regressors, scale = self._ahead(shocks.shape[1])
        return process.path_returns(shocks, regressors, scale, bounds, weights)


def scales_of(fit: Forecasts) -> DayScales | None:
    return fit._observations.sample.scales
