"""The part of a `Fit` that looks back: the estimates, and how sure they are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import log, nan
from typing import Any, overload

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.errors import SettingError
from volfit.fitting.observations import Observations
from volfit.fitting.search.estimation import Estimation
from volfit.fitting.specification.model import Model
from volfit.fitting.uncertainty import covariance, long_run, profiles, two_steps
from volfit.fitting.uncertainty.bootstrap import Bootstrap, bootstrap
from volfit.fitting.uncertainty.crosscheck import Crosscheck, crosscheck
from volfit.forecasting.days import Size
from volfit.inference.diagnostics import diagnose
from volfit.inference.intervals import RatioTest
from volfit.inference.tested import Tested
from volfit.options.model import FitOptions
from volfit.signatures import public_methods


@public_methods
@dataclass(frozen=True, eq=False, repr=False)
class Estimates(Tested):
    _estimation: Estimation
    _observations: Observations

    # What was fitted

    @property
    def name(self) -> Any:
        """The series' own, or None."""
        return self._observations.sample.name

    @property
    def model(self) -> Model:
        """The settings that were fitted."""
        return self._estimation.specification.model

    @property
    def nobs(self) -> int:
        """The number of days in the likelihood."""
        return self._estimation.optimum.days

    @property
    def returns(self) -> pd.Series:
        """The days that it has seen, with any that `update` added."""
        seen = self._observations
        return pd.Series(seen.returns, seen.sample.index, name=self.name)

    # Estimates

    @property
    def params(self) -> pd.Series:
        """The estimates, at the likelihood's highest maximum."""
        return self._by_parameter(self._estimation.optimum.description.params)

    @property
    def weights(self) -> pd.Series:
        """Each member's share of a blend's variance. One that is unsound has none."""
        names, params = self._estimation.optimum.equations.volatility.members, self.params
        return pd.Series({name: params[f"{name}_weight"] for name in names}, dtype=float)

    @property
    def events(self) -> pd.DataFrame:
        """Each kind of event's extra variance, in ordinary days' variances, with its error.

        For vol "auto" there is also a row for each weekday, and for the day after a holiday.
        """
        scales = self._observations.sample.scales
        sizes = [*scales.sizes(), *scales.habits()] if scales else []
        return pd.DataFrame(sizes, columns=Size._fields).set_index("event")

    @property
    def start(self) -> pd.Series:
        """The method-of-moments starting values."""
        return self._by_parameter(self._estimation.optimum.params_at(self._estimation.start))

    def start_values(self) -> dict[str, float]:
        """`start` as plain numbers: quicker, over many fits.

        Examples
        --------
        >>> fit.start_values() == fit.start.to_dict()
        True
        """
        values = self._estimation.optimum.params_at(self._estimation.start).tolist()
        return dict(zip(self._estimation.specification.labels, values, strict=True))

    def std_errors(self, kind: str = FitOptions.std_errors) -> pd.Series:
        """The estimates' standard errors.

        Parameters
        ----------
        kind : {"sandwich", "hessian", "opg", "bollerslev_wooldridge", "newey_west"}
            The default, the sandwich, allows for a wrong density, but not for the bias that
            skewed shocks give `mu` under a symmetric one other than the normal.

        Returns
        -------
        Series
            NaN where an error would be invalid, as on a bound.

        References
        ----------
        White (1982), Econometrica 50(1). Bollerslev and Wooldridge (1992), Econometric Reviews
        11(2).

        Examples
        --------
        >>> bool(fit.std_errors("newey_west")["beta"] < 0.01)
        True
        """
        return self._by_parameter(*two_steps.std_errors([self._estimation], kind))

    def estimates(self, kind: str = FitOptions.std_errors) -> dict[str, tuple[float, float]]:
        """Each parameter's estimate and error as plain numbers: quicker, over many fits.

        Parameters
        ----------
        kind : str
            As for `std_errors`.

        Examples
        --------
        >>> estimate, error = fit.estimates()["beta"]
        >>> 0 < error < estimate
        True
        """
        return estimates_of([self], kind)[0]

    def covariance(self, kind: str = FitOptions.std_errors) -> pd.DataFrame:
        """The estimates' covariance matrix.

        Parameters
        ----------
        kind : {"sandwich", "hessian", "opg", "bollerslev_wooldridge", "newey_west"}
            The default, the sandwich, allows for a wrong density, but not for the bias that
            skewed shocks give `mu` under a symmetric one other than the normal.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> fit.covariance().shape
        (6, 6)
        """
        (matrix,), (errors,) = covariance.covariances([self._estimation], kind)
        known, names = np.isfinite(errors), self._estimation.specification.names
        return pd.DataFrame(np.where(known & known[:, None], matrix, nan), names, names)

    def _by_parameter(self, values: Array) -> pd.Series:
        return pd.Series(values.copy(), self._estimation.specification.names, copy=False)

    @property
    def loglik(self) -> float:
        """The log-likelihood of the returns, in their own unit; for realgarch, with the measure."""
        return self._observations.loglik

    @property
    def aic(self) -> float:
        """Akaike's criterion: lower is better."""
        return self._criterion(2)

    @property
    def bic(self) -> float:
        """Schwarz's criterion: lower is better."""
        return self._criterion(log(self.nobs))

    def _criterion(self, penalty: float) -> float:
        if self._estimation.review.has("degenerate"):
            return nan
        return penalty * self._estimation.specification.estimated - 2 * self.loglik

    @property
    def converged(self) -> bool:
        """Whether under 1e-6 of log-likelihood is left to gain, within the constraints."""
        return self._estimation.optimum.peak.converged

    @property
    def has_maximum(self) -> bool:
        """Whether it converged, on a likelihood that is not degenerate."""
        return self._estimation.review.has_maximum

    @property
    def persistence(self) -> float:
        """The share of a change in the variance that is expected to remain a day later."""
        return self._estimation.optimum.description.persistence

    @property
    def half_life(self) -> float:
        """The days in which half of a shock to the variance fades."""
        return long_run.value(self._estimation, "half_life")

    @property
    def long_run_volatility(self) -> float:
        """The volatility at the long-run mean of whatever the equation moves."""
        return long_run.value(self._estimation, "long_run_volatility")

    # Inference

    def derived(self, kind: str = FitOptions.std_errors, level: float = 0.95) -> pd.DataFrame:
        """Persistence, half-life, long-run volatility and the expected return.

        Parameters
        ----------
        kind : str
            Of the delta-method errors, as for `std_errors`.
        level : float, default 0.95
            Of the intervals, which are those of `interval`.

        Returns
        -------
        DataFrame
            With `value`, `std_error`, `low` and `high`.

        Examples
        --------
        >>> fit.derived().index.tolist()
        ['persistence', 'half_life', 'long_run_volatility', 'expected_return']
        """
        return profiles.derived(self._estimation, kind, level)

    @overload
    def interval(
        self, name: str, level: float = ..., method: str = ..., robust: bool = ...
    ) -> tuple[float, float]: ...
    @overload
    def interval(
        self, name: None = None, level: float = ..., method: str = ..., robust: bool = ...
    ) -> pd.DataFrame: ...
    def interval(
        self,
        name: str | None = None,
        level: float = 0.95,
        method: str = "profile",
        robust: bool = True,
    ) -> pd.DataFrame | tuple[float, float]:
        """Confidence intervals for the parameters, or for a row of `derived`.

        Parameters
        ----------
        name : str, optional
            One parameter, or a quantity such as "half_life". Default: all the parameters.
        level : float, default 0.95
        method : {"profile", "wald"}, default "profile"
        robust : bool, default True
            Allow for a wrong density.

        Returns
        -------
        tuple or DataFrame
            One (low, high), or a table of all.

        Examples
        --------
        >>> low, high = fit.interval("nu")
        >>> bool(low < fit.params["nu"] < high)
        True
        """
        sample = self._observations.fitted
        table = profiles.intervals(self._estimation, sample, name, level, method, robust)
        return table if name is None else tuple(table.loc[name].tolist())

    def likelihood_ratio(self, restricted: Estimates, robust: bool = True) -> RatioTest:
        """Tests a model that this one nests, fitted to the same days.

        Parameters
        ----------
        restricted : Fit
        robust : bool, default True
            Allow for a wrong density. Otherwise the statistic is twice the gain in `loglik`.

        Returns
        -------
        RatioTest
            With `.statistic`, `.df` and `.p_value`.

        Examples
        --------
        >>> fit.likelihood_ratio(volfit.fit(returns["USD"], dist="t")).df
        1
        """
        if not isinstance(restricted, Estimates):
            raise SettingError("likelihood_ratio needs the Fit of a restricted model.")
        return profiles.ratio_test(self._estimation, restricted._estimation, robust)

    def bootstrap(self, replicates: int = 999, seed: int = 0) -> Bootstrap:
        """Refits on series rebuilt from resampled residuals.

        Parameters
        ----------
        replicates : int, default 999
        seed : int, default 0

        Returns
        -------
        Bootstrap
            With `.params`, `.std_errors()` and `.interval(level)`.

        Examples
        --------
        >>> fit.bootstrap(20).interval().columns.tolist()
        ['low', 'high']
        """
        return bootstrap(self._estimation, self._observations.fitted, replicates, seed)

    def crosscheck(self) -> Crosscheck:
        """Fits the same model with arch, or each member of a blend, and compares.

        Returns
        -------
        Crosscheck
            With a `.verdict`, its `.reason`, and a `.table` of both sets of figures.

        Examples
        --------
        >>> fit.crosscheck().verdict
        'agrees'
        """
        checks = two_steps.member_checks(self._estimation, fitted := self._observations.fitted)
        return (
            two_steps.together(checks, self.params)
            if checks
            else crosscheck(self._estimation, fitted)
        )

    def diagnostics(self) -> pd.DataFrame:
        """Tests of the residuals, each with a plain reading.

        Returns
        -------
        DataFrame
            A row per test: `statistic`, `p_value` and `reading`.

        Examples
        --------
        >>> "arch_lm" in fit.diagnostics().index
        True
        """
        optimum, equations = self._estimation.optimum, self._estimation.optimum.equations
        z, estimated = optimum.filtered[0], len(equations.free) - equations.targeting
        names = [parameter.name for parameter in equations.free[:estimated]]
        shocks, theta = optimum.daily_shocks
        pit = shocks.cdf(theta, z)
        return diagnose(z, optimum.scores()[:estimated], pit, names, equations.ar + equations.ma)


def estimates_of(fits: Sequence[Estimates], kind: str) -> list[dict[str, tuple[float, float]]]:
    """Each one's `estimates`, with the errors worked out for all at once."""
    estimations, found = [fit._estimation for fit in fits], []
    for own, errors in zip(estimations, two_steps.std_errors(estimations, kind), strict=True):
        pairs = zip(own.optimum.description.params.tolist(), errors.tolist(), strict=True)
        found.append(dict(zip(own.specification.labels, pairs, strict=True)))
    return found
