"""The result of `mle`: errors, intervals, tests and functions of the parameters.

It keeps the likelihood and its peak, and works each answer out when it is asked for.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.display import Shown, Summary
from volfit.errors import SettingError
from volfit.estimators import plots
from volfit.estimators.families.base import Likelihood
from volfit.estimators.sample import IidSample
from volfit.estimators.uncertainty import ERRORS, Uncertainty
from volfit.flags import Flag
from volfit.inference.intervals import PointEstimate, RatioTest, likelihood_ratio, require_level
from volfit.inference.maximiser import Peak
from volfit.inference.tested import Tested
from volfit.options.declaring import require_choice
from volfit.signatures import public_methods

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_INTERVALS = {"exact": "exact", "profile": "profile-likelihood", "wald": "Wald"}


@public_methods
@dataclass(frozen=True, eq=False, repr=False)
class DistributionFit(Tested, Shown):
    """A fitted distribution, as `volfit.mle` returns it.

    Attributes
    ----------
    params : Series
    loglik, aic, bic : float
    errors : str
        The default kind: "serial" if the sample is dated and not independent, "sandwich" for
        overdispersed counts, else "observed".
    flags : tuple of Flag
    distribution
        With scipy's `cdf`, `sf` and `ppf`.

    Examples
    --------
    >>> gamma = volfit.mle(np.random.default_rng(0).gamma(2, 4, 500), "gamma")
    >>> gamma.params.index.tolist()
    ['shape', 'rate']
    """

    _sample: IidSample
    _likelihood: Likelihood
    _peak: Peak

    @property
    def dist(self) -> str:
        return self._likelihood.name

    @property
    def nobs(self) -> int:
        return self._likelihood.n

    @property
    def params(self) -> pd.Series:
        return self._params_at(self._peak.point.x)

    @property
    def free_parameters(self) -> int:
        return self._likelihood.free_parameters

    @property
    def start(self) -> pd.Series:
        """Where the search began: the moment estimate, or for a mixture EM's."""
        return self._params_at(self._likelihood.start())

    @property
    def unbiased(self) -> pd.Series:
        """The estimates corrected for their bias, where the correction is exact."""
        return self._named(self._likelihood.unbiased())

    @property
    def loglik(self) -> float:
        return self._peak.point.value

    @property
    def aic(self) -> float:
        return 2 * self.free_parameters - 2 * self.loglik

    @property
    def bic(self) -> float:
        return float(np.log(self.nobs)) * self.free_parameters - 2 * self.loglik

    @property
    def converged(self) -> bool:
        return self._peak.converged

    @property
    def distribution(self) -> Any:
        """The fitted distribution, with scipy's `cdf`, `sf` and `ppf`."""
        return self._likelihood.distribution(self._peak.point.x)

    @cached_property
    def flags(self) -> tuple[Flag, ...]:
        flags = [*self._sample.flags, *self._likelihood.flags(self._peak)]
        if not self.converged:
            flags.append(Flag("not_converged", "The search did not reach a maximum."))
        for name, value in self.params[self._peak.on_bound].items():
            message = f"{name} is on its bound, {value:.6g}, so it has no standard error."
            flags.append(Flag("on_bound", message))
        if self._uncertainty.is_flat:
            message = "The likelihood is flat in some direction, so there are no standard errors."
            flags.append(Flag("flat", message))
        return tuple(flags)

    @property
    def errors(self) -> str:
        return self._uncertainty.default_kind

    def errors_for(self, method: str | None, kind: str | None) -> str:
        """The kind asked for, or else the default that goes with this method of interval."""
        return kind or (self.errors if method in (None, "wald") else "observed")

    def covariance(self, kind: str | None = None) -> pd.DataFrame:
        """From the `observed` or `expected` information, or a `sandwich` or `serial` one.

        Parameters
        ----------
        kind : {"observed", "expected", "sandwich", "serial"}, default `.errors`

        Examples
        --------
        >>> gamma = volfit.mle(np.random.default_rng(0).gamma(2, 4, 500), "gamma")
        >>> gamma.covariance().shape
        (2, 2)
        """
        return pd.DataFrame(self._uncertainty.covariance(kind), self._names, self._names)

    def std_errors(self, kind: str | None = None) -> pd.Series:
        """The estimates' standard errors.

        Parameters
        ----------
        kind : {"observed", "expected", "sandwich", "serial"}, default `.errors`

        Examples
        --------
        >>> gamma = volfit.mle(np.random.default_rng(0).gamma(2, 4, 500), "gamma")
        >>> bool(gamma.std_errors("sandwich")["shape"] < 0.2)
        True
        """
        return self._named(np.sqrt(np.diag(self.covariance(kind))))

    def interval_method(self, kind: str | None = None) -> str:
        """The best method that is quick: exact, else the profile, else Wald."""
        likelihood = self._likelihood
        if (kind or self.errors) != "observed" and likelihood.regular:
            return "wald"
        if likelihood.exact_intervals(0.025):
            return "exact"
        return "profile" if self.nobs <= likelihood.most_profiled else "wald"

    def interval(
        self, level: float = 0.95, method: str | None = None, kind: str | None = None
    ) -> pd.DataFrame:
        """`low` and `high` for each parameter. `kind` chooses the errors of a Wald interval.

        Parameters
        ----------
        level : float, default 0.95
        method : {"exact", "profile", "wald"}, optional
            Default: the best that is quick.
        kind : {"observed", "expected", "sandwich", "serial"}, default `.errors`

        Examples
        --------
        >>> gamma = volfit.mle(np.random.default_rng(0).gamma(2, 4, 500), "gamma")
        >>> gamma.interval(0.99).columns.tolist()
        ['low', 'high']
        """
        require_level(level)
        require_choice("kind", kind := self.errors_for(method, kind), ERRORS)
        method = method or self.interval_method(kind)
        require_choice("method", method, _INTERVALS)
        if method == "wald":
            if not self._likelihood.regular:
                raise SettingError(f"The {self.dist} is not regular: it has no Wald interval.")
            estimates = map(PointEstimate, self.params, self.std_errors(kind))
            ends: Any = [
                np.clip(estimate.interval(level), *parameter.range)
                for estimate, parameter in zip(estimates, self._likelihood.parameters, strict=True)
            ]
        elif kind != "observed":
            raise SettingError(f"The {method} interval does not use {kind} errors.")
        elif method == "profile" and self._likelihood.regular:
            ends = [
                sorted(map(parameter.value, self._uncertainty.profile_ends(i, level)))
                for i, parameter in enumerate(self._likelihood.parameters)
            ]
        elif not (ends := self._likelihood.exact_intervals((1 - level) / 2)):
            raise SettingError(f"The {self.dist} has no exact interval: use profile or wald.")
        return pd.DataFrame(ends, self._names, ["low", "high"], float)

    def profile(self, name: str, values: Sequence[float] | Array | None = None) -> pd.Series:
        """The highest log-likelihood with one parameter held at each of some values.

        Parameters
        ----------
        name : str
        values : sequence of float, optional

        Examples
        --------
        >>> gamma = volfit.mle(np.random.default_rng(0).gamma(2, 4, 500), "gamma")
        >>> len(gamma.profile("shape", [1.5, 2, 2.5]))
        3
        """
        i = self._position(name)
        parameter = self._likelihood.parameters[i]
        if values is None:
            if self._likelihood.regular:
                ends: Any = self._uncertainty.profile_ends(i, 0.995)
            else:
                ends = tuple(map(parameter.coordinate, self.interval(0.995).loc[name]))
            low, high = np.nan_to_num(ends, posinf=10, neginf=-10)
            grid = np.linspace(low, high, 41)
            values = [parameter.value(u) for u in grid]
        else:
            values = np.ravel(values)
            grid = np.array([parameter.checked_coordinate(value) for value in values])
        logliks = [self._uncertainty.restricted({i: u}) for u in grid]
        return pd.Series(logliks, pd.Index(values, name=name), name="loglik").sort_index()

    def test(self, /, **values: float) -> RatioTest:
        """The likelihood-ratio test that some parameters have given values: `test(shape=1)`.

        Parameters
        ----------
        **values : float
            The parameters to hold, by name.

        Examples
        --------
        >>> gamma = volfit.mle(np.random.default_rng(0).gamma(2, 4, 500), "gamma")
        >>> gamma.test(shape=1).p_value < 0.01
        True
        """
        if not values:
            raise SettingError(f"Name the values to test, such as test({self._names[0]}=1).")
        given = {self._position(name): value for name, value in values.items()}
        held = {i: self._likelihood.parameters[i].checked_coordinate(x) for i, x in given.items()}
        df = self._likelihood.degrees_of_freedom(len(held))
        test = likelihood_ratio(self.loglik, self._uncertainty.restricted(held), df)
        if self.errors != "observed":
            test = self._uncertainty.discount([*held]).applied(test)
        if np.inf not in values.values() or test.statistic < 1e-9:
            return test
        # nu = inf is the edge of the range: half of all samples would put the estimate there.
        fewer = likelihood_ratio(test.statistic / 2, 0, df - 1).p_value if df > 1 else 0.0
        return replace(test, p_value=(test.p_value + fewer) / 2)

    def derive(
        self, function: Callable[[pd.Series], float], kind: str | None = None
    ) -> PointEstimate:
        """The MLE of a function of `params`, with its delta-method error.

        Parameters
        ----------
        function : callable
            Of the Series of parameters.
        kind : {"observed", "expected", "sandwich", "serial"}, default `.errors`

        Examples
        --------
        >>> gamma = volfit.mle(np.random.default_rng(0).gamma(2, 4, 500), "gamma")
        >>> round(gamma.derive(lambda p: p["shape"] / p["rate"]).value)
        8
        """
        return self._uncertainty.derive(lambda u: function(self._params_at(u)), kind)

    def exceedance(self, x: float, kind: str | None = None) -> PointEstimate:
        """P(X > x), with its delta-method error.

        Parameters
        ----------
        x : float
        kind : {"observed", "expected", "sandwich", "serial"}, default `.errors`

        Examples
        --------
        >>> gamma = volfit.mle(np.random.default_rng(0).gamma(2, 4, 500), "gamma")
        >>> gamma.exceedance(30).value < 0.02
        True
        """
        if not isinstance(x, Real):
            raise SettingError(f"exceedance takes one number; got {x!r}.")
        return self._uncertainty.derive(lambda u: self._likelihood.distribution(u).sf(x), kind)

    def quantile(self, q: float, kind: str | None = None) -> PointEstimate:
        """The value that a share q lies below, with its delta-method error if continuous.

        Parameters
        ----------
        q : float
        kind : {"observed", "expected", "sandwich", "serial"}, default `.errors`

        Examples
        --------
        >>> gamma = volfit.mle(np.random.default_rng(0).gamma(2, 4, 500), "gamma")
        >>> gamma.quantile(0.99).value > 20
        True
        """
        require_level(q)
        estimate = self._uncertainty.derive(lambda u: self._likelihood.distribution(u).ppf(q), kind)
        return replace(estimate, std_error=np.nan) if self._likelihood.discrete else estimate

    def probabilities(self) -> pd.DataFrame:
        """For each observation, the probability of each component, regime or of a jump."""
        return pd.DataFrame(self._likelihood.probabilities(self._peak.point.x), self._sample.index)

    def plot_qq(self, ax: "Axes | None" = None) -> "Axes":
        """The sample's quantiles against the fitted distribution's.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Examples
        --------
        >>> gamma = volfit.mle(np.random.default_rng(0).gamma(2, 4, 500), "gamma")
        >>> _ = gamma.plot_qq()
        """
        return plots.quantiles(self._sample.values, self.distribution, self.dist, ax)

    plot = plot_qq

    def plot_profile(
        self, name: str | None = None, level: float = 0.95, ax: "Axes | None" = None
    ) -> "Axes":
        """One parameter's profile (by default the first), cut where its interval ends.

        Parameters
        ----------
        name : str, optional
        level : float, default 0.95
        ax : matplotlib.axes.Axes, optional

        Examples
        --------
        >>> gamma = volfit.mle(np.random.default_rng(0).gamma(2, 4, 500), "gamma")
        >>> _ = gamma.plot_profile("shape")
        """
        require_level(level)
        df = self._likelihood.degrees_of_freedom(1)
        return plots.profile(self.profile(name or self._names[0]), self.loglik, level, df, ax)

    def table(
        self, level: float = 0.95, method: str | None = None, kind: str | None = None
    ) -> pd.DataFrame:
        kind = self.errors_for(method, kind)
        estimates = pd.DataFrame({"estimate": self.params, "std_error": self.std_errors(kind)})
        return estimates.join(self.interval(level, method, kind))

    def summary(
        self, level: float = 0.95, method: str | None = None, kind: str | None = None
    ) -> Summary:
        """Estimates, errors, intervals and flags, for a terminal or a notebook.

        Parameters
        ----------
        level : float, default 0.95
        method : {"exact", "profile", "wald"}, optional
            Default: the best that is quick.
        kind : {"observed", "expected", "sandwich", "serial"}, default `.errors`

        Examples
        --------
        >>> gamma = volfit.mle(np.random.default_rng(0).gamma(2, 4, 500), "gamma")
        >>> "shape" in gamma.summary()
        True
        """
        table = self.table(level, method, kind := self.errors_for(method, kind))
        intervals = _INTERVALS[method or self.interval_method(kind)]
        notes = (
            f"Log-likelihood {self.loglik:.4f}, AIC {self.aic:.4f}, BIC {self.bic:.4f}. "
            f"Errors: {kind}. Intervals: {100 * level:g}%, {intervals}."
        )
        title = f"{self.dist} by maximum likelihood, {self.nobs:,} observations"
        return Summary(title, [table, notes, *map(str, self.flags)])

    @property
    def _names(self) -> list[str]:
        return [parameter.name for parameter in self._likelihood.parameters]

    def _named(self, values: Any) -> pd.Series:
        return pd.Series(values, self._names, float)

    def _params_at(self, u: Array) -> pd.Series:
        return self._named(self._likelihood.values(u))

    def _position(self, name: str) -> int:
        require_choice("the parameter", name, self._names)
        return self._names.index(name)

    @cached_property
    def _uncertainty(self) -> Uncertainty:
        return Uncertainty(self._sample, self._likelihood, self._peak)
