"""`mle` and its result: errors, intervals, tests and functions of the parameters.

The result keeps the likelihood and its peak, and works each answer out when it is asked for.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.display import Summary
from volfit.errors import SettingError
from volfit.estimators import plots
from volfit.estimators.families import FAMILIES
from volfit.estimators.families.base import Likelihood
from volfit.estimators.sample import IidSample
from volfit.flags import Flag
from volfit.inference.covariance import WAVES, inverse_information, outer_product, sandwich, serial
from volfit.inference.intervals import (
    PointEstimate,
    RatioTest,
    delta_method,
    likelihood_ratio,
    normal_critical_value,
    profile_interval,
    require_level,
)
from volfit.inference.maximiser import Peak
from volfit.inference.misspecification import Discount
from volfit.options.declaring import require_choice

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ERRORS = ("observed", "expected", "sandwich", "serial")
_INTERVALS = {"exact": "exact", "profile": "profile-likelihood", "wald": "Wald"}


def mle(sample: Any, dist: str, **options: Any) -> "DistributionFit":
    """Fit a distribution by maximum likelihood. Missing values are left out.

    Parameters
    ----------
    sample : list, array or Series
    dist : str
        Such as "gamma", "t", "weibull" or "normal_mixture"; docs/estimators.md has all.
    **options
        `components` (2) for a mixture or regimes, and `max_variance_ratio` (100) for those
        and "merton".

    Returns
    -------
    DistributionFit
        With `.params`, `.std_errors()`, `.interval()`, `.test()` and `.quantile()`.

    Examples
    --------
    >>> volfit.mle([1, 0, 0, 1, 1], "bernoulli").params.to_dict()
    {'p': 0.6}
    """
    return fit_sample(IidSample.of(sample), dist, options)


def fit_sample(sample: IidSample, dist: str, options: Mapping[str, Any]) -> "DistributionFit":
    require_choice("dist", dist, FAMILIES)
    family = FAMILIES[dist]
    if unused := [option for option in options if option not in family.options]:
        taken = ", ".join(family.options) or "no options"
        raise SettingError(f"{unused[0]} does not apply to {dist}, which takes {taken}.")
    sample.require(family.support, dist)
    likelihood = family(sample.values, **options)
    return DistributionFit(sample, likelihood, likelihood.peak())


@dataclass(frozen=True, eq=False, repr=False)
class DistributionFit:
    """A fitted distribution, as `volfit.mle` returns it.

    Attributes
    ----------
    params : Series
    loglik, aic, bic : float
    errors : str
        The default kind: "serial" if the sample is dated and not independent, else "observed".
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
    _profiled: dict[tuple[int, float], tuple[float, float]] = field(default_factory=dict)

    @property
    def dist(self) -> str:
        return self._likelihood.name

    @property
    def nobs(self) -> int:
        return self._likelihood.n

    @property
    def params(self) -> pd.Series:
        return self._named(self._likelihood.values(self._peak.point.x))

    @property
    def free_parameters(self) -> int:
        return self._likelihood.free_parameters

    @property
    def start(self) -> pd.Series:
        """Where the search began: the moment estimate, or for a mixture EM's."""
        return self._named(self._likelihood.values(self._likelihood.start()))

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
        if self._likelihood.regular and np.isnan(self._observed).any():
            message = "The likelihood is flat in some direction, so there are no standard errors."
            flags.append(Flag("flat", message))
        return tuple(flags)

    @property
    def errors(self) -> str:
        is_serial = (
            self._likelihood.regular and self._likelihood.independent and self._sample.is_serial
        )
        return "serial" if is_serial else "observed"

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
        at = zip(self._likelihood.parameters, self._peak.point.x, strict=True)
        slopes = np.where(self._peak.on_bound, np.nan, [p.slope(u) for p, u in at])
        matrix = self._covariance(kind) * slopes * slopes[:, None]
        return pd.DataFrame(matrix, self._names, self._names)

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
            ends = [self._profile_interval(i, level) for i in range(len(self._names))]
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
                ends: Any = self._profile_ends(i, 0.995)
            else:
                ends = tuple(map(parameter.coordinate, self.interval(0.995).loc[name]))
            low, high = np.nan_to_num(ends, posinf=10, neginf=-10)
            grid = np.linspace(low, high, 41)
            values = [parameter.value(u) for u in grid]
        else:
            values = np.ravel(values)
            grid = np.array([self._coordinate(i, value) for value in values])
        logliks = [self._restricted({i: u}) for u in grid]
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
        positions = map(self._position, values)
        held = {i: self._coordinate(i, values[self._names[i]]) for i in positions}
        # The uniform's statistic is exactly chi-squared, on two degrees of freedom.
        df = len(held) if self._likelihood.regular else 2
        test = likelihood_ratio(self.loglik, self._restricted(held), df)
        if self.errors == "serial":
            test = self._serial_discount([*held]).applied(test)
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
        return self._derive(lambda u: function(self._named(self._likelihood.values(u))), kind)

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
        return self._derive(lambda u: self._likelihood.distribution(u).sf(x), kind)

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
        estimate = self._derive(lambda u: self._likelihood.distribution(u).ppf(q), kind)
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
        df = 1 if self._likelihood.regular else 2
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

    def __repr__(self) -> str:
        params = ", ".join(f"{name}={value:.6g}" for name, value in self.params.items())
        return f"<{self.dist} fit: {params}>"

    @property
    def _names(self) -> list[str]:
        return [parameter.name for parameter in self._likelihood.parameters]

    def _named(self, values: Any) -> pd.Series:
        return pd.Series(values, self._names, float)

    def _position(self, name: str) -> int:
        require_choice("the parameter", name, self._names)
        return self._names.index(name)

    def _coordinate(self, i: int, value: float) -> float:
        parameter = self._likelihood.parameters[i]
        u = parameter.coordinate(value) if isinstance(value, Real) else np.nan
        if not (np.isfinite(u) and parameter.lower <= u <= parameter.upper):
            low, high = parameter.range
            raise SettingError(
                f"{parameter.name} must lie within its range, {low:.3g} to {high:.3g}; got {value}."
            )
        return u

    @cached_property
    def _information(self) -> Array:
        return self._likelihood.observed_information(self._peak.point)

    @cached_property
    def _observed(self) -> Array:
        return inverse_information(self._information, self._peak.held)

    def _covariance(self, kind: str | None) -> Array:
        require_choice("kind", kind := kind or self.errors, ERRORS)
        likelihood, u, held = self._likelihood, self._peak.point.x, self._peak.held
        if kind == "expected":
            return inverse_information(likelihood.expected_information(u), held)
        if kind == "sandwich":
            return sandwich(self._information, outer_product(likelihood.scores(u)), held)
        if kind == "serial":
            return sandwich(
                self._information, serial(likelihood.scores(u)[:, self._sample.in_time]), held
            )
        return self._observed

    def _serial_discount(self, tested: list[int]) -> Discount:
        wide, narrow = (
            self._covariance(kind).diagonal()[tested] for kind in ("serial", "observed")
        )
        free = ~self._peak.on_bound[tested] & (narrow > 0) & (wide > 0)
        scale = np.mean(wide[free] / narrow[free]) * (WAVES - 2) / WAVES if free.any() else 1.0
        return Discount(float(scale), 1.0, WAVES)

    def _derive(self, function: Callable[[Array], float], kind: str | None) -> PointEstimate:
        estimate = delta_method(function, self._peak.point.x, self._covariance(kind))
        return replace(estimate, std_error=np.nan) if self._peak.on_bound.all() else estimate

    def _restricted(self, held: Mapping[int, float]) -> float:
        point = self._likelihood.climb(self._peak.point.x, held).point
        feasible = point.slack is None or point.slack.min() > -1e-6
        return point.value if feasible and np.isfinite(point.value) else -np.inf

    def _profile_ends(self, i: int, level: float) -> tuple[float, float]:
        parameter, error = self._likelihood.parameters[i], np.sqrt(self._observed[i, i])
        step = min(error, 1) if error > 0 and not self._peak.on_bound[i] else 1 / self.nobs
        estimate = self._peak.point.x[i]
        return profile_interval(
            lambda u: self.loglik if u == estimate else self._restricted({i: u}),
            estimate,
            self.loglik,
            step,
            (parameter.lower, parameter.upper),
            normal_critical_value(level),
        )

    def _profile_interval(self, i: int, level: float) -> list[float]:
        if (i, level) not in self._profiled:
            self._profiled[i, level] = self._profile_ends(i, level)
        return sorted(map(self._likelihood.parameters[i].value, self._profiled[i, level]))
