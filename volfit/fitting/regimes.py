"""The part of a `Fit` that tells of its hidden parts: its regimes, or its slow level."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.errors import SettingError
from volfit.fitting.forecasts import Forecasts
from volfit.fitting.search.estimation import estimate
from volfit.fitting.specification.sample import specify
from volfit.flags import Flag
from volfit.models.switching import Switching
from volfit.options.declaring import require_choice

_KINDS = ("smoothed", "filtered", "predicted")


@dataclass(frozen=True, eq=False, repr=False)
class Regimes(Forecasts):
    @property
    def _switching(self) -> Switching:
        if not isinstance(volatility := self.model.volatility, Switching):
            raise SettingError(f"{self.model.label} has one regime. Fit it with regimes=2.")
        return volatility

    @property
    def _numbers(self) -> pd.Index:
        return pd.Index(self._switching.numbers, name="regime")

    @property
    def transitions(self) -> pd.DataFrame:
        """The chance that each row's regime is followed by each column's."""
        chances = self._switching.transitions(self._estimation.optimum.theta)
        return pd.DataFrame(chances, self._numbers, self._numbers.rename("next"))

    @property
    def regimes(self) -> pd.DataFrame:
        """A row for each regime, the calmest first.

        It has its mean `volatility` over the sample, its `share` of days in the long run, its
        expected `duration` in days, its `persistence`, and its `chance` on the next day.
        """
        switching, optimum, seen = self._switching, self._estimation.optimum, self._observations
        theta = optimum.theta
        columns = {
            "volatility": optimum.scale * np.mean(switching.volatilities(theta, seen.states), 1),
            "share": switching.shares(theta),
            "duration": 1 / (1 - np.diag(self.transitions)),
            "persistence": [*switching.capped(theta, switching.shocks).values()],
            "chance": switching.chances(seen.process.state),
        }
        return pd.DataFrame(columns, self._numbers)

    def regime_probabilities(self, kind: str = "smoothed") -> pd.DataFrame:
        """Each regime's chance on each day.

        Parameters
        ----------
        kind : {"smoothed", "filtered", "predicted"}, default "smoothed"
            Given all the days, those up to its close, or those before it.

        Returns
        -------
        DataFrame
            A row per day, and a column per regime.

        References
        ----------
        Hamilton (1989), Econometrica 57(2). Kim (1994), Journal of Econometrics 60(1-2).

        Examples
        --------
        >>> switching = volfit.fit(returns["USD"], vol="gjr", dist="t", regimes=2)
        >>> switching.regime_probabilities("filtered").columns.tolist()
        [1, 2]
        """
        require_choice("kind", kind, _KINDS)
        switching, states = self._switching, self._observations.states
        chances = predicted = np.transpose(switching.chances(states))
        if kind != "predicted":
            e = self._observations.filtered.prod(axis=0)
            chances = np.transpose(switching.filtered(self._estimation.optimum.theta, states, e)[1])
        if kind == "smoothed":
            moves = self.transitions.to_numpy()
            for day in range(len(chances) - 2, -1, -1):
                chances[day] *= moves @ (chances[day + 1] / predicted[day + 1])
        return pd.DataFrame(chances.clip(0, 1), self.std_residuals.index, self._numbers)

    @cached_property
    def _regime_flags(self) -> tuple[Flag, ...]:
        """The likelihood ratio has no chi-squared law here, so Hannan and Quinn's rule decides."""
        own, count = self._estimation, self.model.regimes
        equations = own.optimum.equations
        if count == 1 or not self.has_maximum or {*equations.fixed} & {*equations.own_names}:
            return ()
        plain = specify(replace(self.model, regimes=count - 1), own.specification.in_mean)
        (fewer,) = estimate([plain], [self._observations.fitted])
        if isinstance(fewer, Exception) or not fewer.review.has_maximum:
            return ()
        gain = own.optimum.loglik - fewer.optimum.loglik
        needed = (own.specification.estimated - plain.estimated) * np.log(np.log(self.nobs))
        message = (
            f"The data do not support a {'second' if count == 2 else 'third'} regime: it gains "
            f"{gain:.1f} of log-likelihood, and chance alone can give {needed:.1f}. The regimes' "
            f"estimates mean little. Use regimes={count - 1}."
        )
        return (Flag("unsupported_regime", message),) if gain < needed else ()

    @property
    def slow_volatility(self) -> pd.Series:
        """The level about which each day's volatility moves, in GARCH-MIDAS or MF2."""
        if "short" not in self._estimation.optimum.equations.volatility.carried:
            raise SettingError(f"{self.model.label} has no slow level. Use vol 'garchmidas'.")
        seen = self._observations
        return self._by_day(seen.optimum.scale * seen.filtered[1] / np.sqrt(seen.states["short"]))


def as_shocks(fit: Forecasts) -> Array:
    """The residuals, as draws of the model's `dist`: each has the rank that it had on its day."""
    seen = fit._observations
    if fit.model.regimes == 1:
        return seen.filtered[0]
    shocks, theta = seen.optimum.equations.shocks, seen.optimum.theta
    daily, shapes = fit.model.volatility.next_shocks(theta, shocks, seen.states)
    return shocks.quantile(theta, daily.cdf(shapes, seen.filtered[0]).clip(1e-15, 1 - 1e-15))
