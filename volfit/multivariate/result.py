"""A joint fit as users hold it. The work is done by the modules that its methods call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.display import Shown, Summary
from volfit.errors import SettingError, suggestion
from volfit.fitting import Fit
from volfit.fitting.forecasts import LONGEST_HORIZON
from volfit.fitting.specification.series import label
from volfit.flags import Flag
from volfit.inference.tested import Tested
from volfit.multivariate import review, saving, uncertainty
from volfit.multivariate.estimation import CorrelationEstimate, parameters
from volfit.multivariate.forecasts import CovarianceForecasts
from volfit.multivariate.likelihood import Likelihood
from volfit.multivariate.margins import Margins
from volfit.multivariate.recursion import Recursion
from volfit.multivariate.simulation import JointSimulation, simulate
from volfit.multivariate.targets import normalised
from volfit.options.declaring import require_choice, require_count
from volfit.options.risk import RiskOptions
from volfit.risk import generator
from volfit.signatures import public_methods

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PATHS = 100  # series whose every pair is given for every day


@public_methods
@dataclass(frozen=True, eq=False, repr=False)
class MultivariateFit(Tested, Shown):
    """Several series' volatilities and correlations, as `volfit.fit_multivariate` returns them.

    Attributes
    ----------
    params : Series
        `a` and `b`, with `g` in the asymmetric form; or `decay`. With t shocks, `nu` too.
    estimator : str
        The model, the likelihood and the target. Estimates from different ones differ.
    loglik : float
    converged : bool
    flags : tuple of Flag
    margins : dict of Fit
        Each series' own fit.

    Examples
    --------
    >>> joint = volfit.fit_multivariate(returns[["USD", "GBP"]], dist="t")
    >>> list(joint.params.index), joint.likelihood, joint.margins["USD"].converged
    (['a', 'b', 'nu'], 'full', True)
    """

    _margins: Margins
    _estimate: CorrelationEstimate
    _recursion: Recursion

    # What was fitted

    @property
    def margins(self) -> dict[Any, Fit]:
        """Each series' own fit, by name."""
        return dict(self._margins.fits)

    @property
    def likelihood(self) -> str:
        """Which was maximised: "full" or "composite"."""
        return str(self._estimate.options.likelihood)

    @property
    def estimator(self) -> str:
        """Such as 'DCC-normal, composite likelihood, nonlinear-shrinkage target'."""
        return review.label(self._estimate)

    @property
    def nobs(self) -> int:
        """The number of days in the likelihood: those on which any series has a return."""
        return self._estimate.days

    # Estimates

    @property
    def params(self) -> pd.Series:
        """The correlations' parameters. Each series' own are in `margins`."""
        return self._by_parameter(asdict(self._estimate.dynamics))

    def _by_parameter(self, values: dict[str, float]) -> pd.Series:
        names = list(parameters(self._estimate.options))
        return pd.Series([values["b" if n == "decay" else n] for n in names], names, float)

    def std_errors(self) -> pd.Series:
        """Two-step sandwich errors, which allow for the series' own estimates and the target.

        Returns
        -------
        Series
            NaN where an error would be invalid, as on a bound.

        Examples
        --------
        >>> joint = volfit.fit_multivariate(returns[["USD", "GBP"]])
        >>> bool((joint.std_errors() < joint.params).all())
        True
        """
        given = self.params.index.isin(review.with_errors(self._estimate))
        return self._errors.where(given) if given.any() else self.params * np.nan

    @cached_property
    def _errors(self) -> pd.Series:
        space = self._estimate.coordinates
        variances = uncertainty.covariance(self._fitted, space, self._margins).diagonal()
        return self._by_parameter(dict(zip(asdict(space.held), np.sqrt(variances), strict=True)))

    @cached_property
    def _fitted(self) -> Likelihood:
        """Over the days that the estimates have seen."""
        recursion, z = self._recursion, self._margins.z
        is_updated = len(z) > self.nobs
        return self._estimate.likelihood(
            recursion.over(z[: self.nobs]) if is_updated else recursion
        )

    @cached_property
    def loglik(self) -> float:
        """Of the returns, in their own unit. A composite one is the sum of its pairs'."""
        scales = np.log(self._margins.volatility[: self.nobs]) * self._fitted.uses()
        return float(self._fitted.daily(self._estimate.dynamics).sum() - np.nansum(scales))

    @property
    def converged(self) -> bool:
        """Whether the second step reached a maximum."""
        return self._estimate.converged

    @property
    def flags(self) -> tuple[Flag, ...]:
        """What a reader must know, each with a code and a sentence."""
        return (*review.flags(self._forecasts), *self._margins.flags)

    # The days to come

    @cached_property
    def _forecasts(self) -> CovarianceForecasts:
        return CovarianceForecasts(self._margins, self._recursion, self._estimate)

    def covariance(self, horizon: int = 1) -> pd.DataFrame:
        """The forecast covariance matrix, which is always positive definite.

        Parameters
        ----------
        horizon : int, default 1
            The matrix is of the sum of the returns over so many days.

        Returns
        -------
        DataFrame
            In the unit of the returns, squared.

        Examples
        --------
        >>> joint = volfit.fit_multivariate(returns[["USD", "GBP"]])
        >>> bool(np.linalg.eigvalsh(joint.covariance(horizon=10)).min() > 0)
        True
        """
        return self._by_series(self._covariance(horizon))

    def correlation(self, horizon: int = 1) -> pd.DataFrame:
        """The correlations within `covariance`.

        Parameters
        ----------
        horizon : int, default 1

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> float(volfit.fit_multivariate(returns[["USD", "GBP"]]).correlation().at["USD", "USD"])
        1.0
        """
        return self._by_series(normalised(self._covariance(horizon)))

    def hedge_ratios(self, series: Any, hedges: Any = None, horizon: int = 1) -> pd.Series:
        """How much of each hedge to sell for one unit of a series, for the least variance.

        Parameters
        ----------
        series : str
            The one that is held.
        hedges : str or list of str, optional
            Default: all the others.
        horizon : int, default 1

        Returns
        -------
        Series

        Examples
        --------
        >>> joint = volfit.fit_multivariate(returns[["USD", "GBP", "JPY"]])
        >>> joint.hedge_ratios("GBP").index.tolist()
        ['USD', 'JPY']
        """
        others = [name for name in self._margins.fits if name != series]
        names = others if hedges is None else self._listed(hedges)
        held, *places = self._places([series, *names])
        matrix = self._covariance(horizon)
        ratios = np.linalg.solve(matrix[np.ix_(places, places)], matrix[places, held])
        return pd.Series(ratios, names, name=series)

    def simulate(
        self,
        horizon: int = 10,
        paths: int = 1000,
        seed: int = RiskOptions.seed,
        copula: str | None = None,
        nu: float | None = None,
    ) -> JointSimulation:
        """Future paths of all the series, each with its own volatility and distribution.

        Parameters
        ----------
        horizon, paths, seed : int
            The days in a path, how many to draw, and which.
        copula : {"normal", "t"}, optional
            Default: "t" if the fit has a `nu` or one is given. Only it has joint extremes.
        nu : float, optional
            The t copula's degrees of freedom. Default: the fitted ones.

        Returns
        -------
        JointSimulation
            `.returns` and `.volatility` are [path, day, series], and `[name]` picks a series.

        Examples
        --------
        >>> joint = volfit.fit_multivariate(returns[["USD", "GBP"]], dist="t")
        >>> joint.simulate(horizon=5, paths=100).returns.shape
        (100, 5, 2)
        """
        require_count("horizon", horizon, 1, LONGEST_HORIZON)
        require_count("paths", paths)
        if copula is not None:
            require_choice("copula", copula, ("normal", "t"))
        if nu is not None and (copula == "normal" or not (isinstance(nu, Real) and 2 < nu < 1e6)):
            raise SettingError(f"nu is for the t copula, and must be above 2; got {nu!r}.")
        nu = 0.0 if copula == "normal" else nu or self._estimate.dynamics.nu
        if copula == "t" and not nu:
            raise SettingError("The t copula needs a nu: give one, or fit with shocks='t'.")
        return simulate(self._forecasts, horizon, paths, nu, generator(seed, "joint"))

    def _covariance(self, horizon: int) -> Array:
        require_count("horizon", horizon, 1, LONGEST_HORIZON)
        return self._forecasts.covariance(horizon)

    def _by_series(self, matrix: Array) -> pd.DataFrame:
        places, names = self._places(list(self._margins.fits)), pd.Index(list(self._margins.fits))
        return pd.DataFrame(matrix[np.ix_(places, places)], names, names)

    def _listed(self, names: Any) -> list[Any]:
        is_one = not pd.api.types.is_list_like(names) or (
            isinstance(names, tuple) and names in self._margins.fits
        )
        return [names] if is_one else list(names)

    def _places(self, names: list[Any]) -> Array:
        places = self._margins.places
        for name in names:
            if not pd.api.types.is_hashable(name) or name not in places:
                hint = suggestion(name, map(str, places))
                raise SettingError(f"There is no series {name!r} in this fit.{hint}")
        if len(set(names)) < max(len(names), 2):
            raise SettingError(f"This needs two or more series, each named once; got {names}.")
        return np.array([places[name] for name in names])

    # Day by day

    def correlation_paths(self, series: Sequence[Any] | None = None) -> pd.DataFrame:
        """Each day's correlations, as known the day before. In a blend they are its DCC's.

        Parameters
        ----------
        series : list of str, optional
            Up to 100. Default: all.

        Returns
        -------
        DataFrame
            A row per day, and a column per pair of names.

        Examples
        --------
        >>> joint = volfit.fit_multivariate(returns[["USD", "GBP", "JPY"]])
        >>> bool(joint.correlation_paths()["USD", "GBP"].between(-1, 1).all())
        True
        """
        names = list(self._margins.fits) if series is None else self._listed(series)
        if len(names) > MOST_PATHS:
            raise SettingError(f"Paths are given for up to {MOST_PATHS} series: name some.")
        path = self._recursion.path(self._forecasts.dynamics, self._places(names))
        first, second = np.triu_indices(len(names), 1)
        # Numbered in their own order, so that pandas can look a pair up without sorting.
        levels = [pd.Index(names, tupleize_cols=False)] * 2
        pairs = pd.MultiIndex(levels, [first, second])
        return pd.DataFrame(path[:, first, second], self._margins.index, pairs)

    def update(
        self, new_returns: Any, holidays: str | Sequence[Any] | None = (), **regressors: Any
    ) -> MultivariateFit:
        """The same parameters and target, filtered over further days.

        Parameters
        ----------
        new_returns : DataFrame, or one row of one
            Every day after the last one seen, with NaN where a series did not trade.
        holidays, **regressors
            As for `Fit.update`. `realised` is a table, with a column for each series that has one.

        Returns
        -------
        MultivariateFit

        Examples
        --------
        >>> earlier = volfit.fit_multivariate(returns[["USD", "GBP"]].iloc[:-5])
        >>> earlier.update(returns.iloc[-5:]).params.equals(earlier.params)
        True
        """
        margins = self._margins.updated(new_returns, holidays, **regressors)
        return MultivariateFit(margins, self._estimate, self._recursion.over(margins.z))

    # Showing and keeping

    def summary(self) -> Summary:
        """Estimates, errors and flags, for a terminal or a notebook.

        Examples
        --------
        >>> volfit.fit_multivariate(returns[["USD", "GBP"]], correlation="cdcc").summary().title
        '2 series: cDCC-normal, full likelihood, sample target'
        """
        index, fits = self._margins.index, self._margins.fits
        updated = f", then updated over {n:,}" if (n := len(index) - self.nobs) else ""
        models = "; ".join(dict.fromkeys(fit.model.label for fit in fits.values()))
        facts = (
            f"{self.nobs:,} days, {label(index[0])} to {label(index[self.nobs - 1])}{updated}; "
            f"{'converged' if self.converged else 'NOT converged'}. Volatilities: {models}. "
            f"Log-likelihood {self.loglik:.3f}. Standard errors: two-step sandwich."
        )
        table = self._tested(self.std_errors())
        parts = [facts, *([] if table.empty else [table]), *(f"Note: {f}" for f in self.flags)]
        return Summary(f"{len(fits):,} series: {self.estimator}", parts)

    def plot(self, series: Sequence[Any] | None = None, ax: Axes | None = None) -> Figure:
        """The correlation paths; of more than five series, their mean and spread.

        Parameters
        ----------
        series : list of str, optional
            Default: all, or up to 100 taken evenly from a larger set.
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> len(volfit.fit_multivariate(returns[["USD", "GBP", "JPY"]]).plot().axes[0].lines)
        3
        """
        from volfit.multivariate.plots import plot

        names = list(self._margins.fits)
        sampled = names[:: -(-len(names) // MOST_PATHS)]
        paths = self.correlation_paths(sampled if series is None else series)
        return plot(self.estimator, paths, ax)

    def to_json(self) -> str:
        """The fit with its data, as text that `from_json` opens in this or any later release.

        Examples
        --------
        >>> volfit.fit_multivariate(returns[["USD", "GBP"]]).to_json().startswith('{"format": ')
        True
        """
        return saving.to_json(self._margins, self._estimate, self._recursion)

    @staticmethod
    def from_json(text: str) -> MultivariateFit:
        """Open a saved fit. Nothing is estimated again.

        Parameters
        ----------
        text : str
            What `to_json` gave.

        Examples
        --------
        >>> joint = volfit.fit_multivariate(returns[["USD", "GBP"]])
        >>> volfit.MultivariateFit.from_json(joint.to_json()).params.equals(joint.params)
        True
        """
        return MultivariateFit(*saving.from_json(text))
