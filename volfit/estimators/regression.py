"""Least squares, which under normal errors is the MLE of a linear model.

The regressors are centred and scaled before a QR factorisation, and the normal equations are never
formed: that keeps the digits when they are nearly collinear.
"""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular
from scipy.special import chdtri, fdtrc, stdtr, stdtrit

from volfit.arrays import Array
from volfit.columns import as_companion, as_dates, as_numbers, as_pandas, require_aligned
from volfit.display import Shown, Summary
from volfit.errors import InputError, SettingError
from volfit.estimators.sample import is_dated
from volfit.flags import Flag
from volfit.inference.covariance import newey_west, outer_product, prewhitened
from volfit.inference.intervals import (
    PointEstimate,
    RatioTest,
    delta_method,
    likelihood_ratio,
    normal_critical_value,
    require_level,
)
from volfit.inference.tested import Tested
from volfit.options.declaring import require_choice
from volfit.signatures import public, public_methods

_KINDS = ("classical", "observed", "expected", "sandwich", "newey_west", "prewhitened")
_TRUSTING = _KINDS[:3]  # which take the errors to be independent and of one size
_PLAINLY = 0.001  # the chance that errors of one size are taken to differ
_COLLINEAR = 1e-11  # what is left of a unit-length regressor after those before it


@public_methods
@dataclass(frozen=True, eq=False, repr=False)
class Regression(Tested, Shown):
    """A least-squares fit, as `volfit.ols` returns it."""

    params: pd.Series
    residuals: pd.Series
    flags: tuple[Flag, ...]
    errors: str  # the kind that is used where none is given
    _order: Array  # of the rows in time
    _total: float  # the sum of squares about the mean
    _basis: Array  # orthonormal columns that span the regressors
    _to_params: Array  # from coordinates in that basis

    @property
    def nobs(self) -> int:
        return len(self.residuals)

    @property
    def resid(self) -> pd.Series:
        """The residuals, under the name that a volatility fit and statsmodels have."""
        return self.residuals

    @property
    def df(self) -> int:
        return self.nobs - len(self.params)

    @property
    def is_robust(self) -> bool:
        return self.errors not in _TRUSTING

    @property
    def rss(self) -> float:
        return float(np.square(self.residuals.to_numpy()).sum())

    @property
    def variance(self) -> float:
        """The MLE of the errors' variance, with divisor n."""
        return self.rss / self.nobs

    @property
    def residual_sd(self) -> float:
        """The classical estimate, with divisor n less the number of coefficients."""
        return float(np.sqrt(self.rss / self.df))

    @property
    def r_squared(self) -> float:
        return 1 - self.rss / self._total

    @property
    def f_statistic(self) -> float:
        explained = (self._total - self.rss) / (len(self.params) - 1)
        return explained / self.residual_sd**2 if self.rss else np.inf

    @property
    def loglik(self) -> float:
        if not self.rss:
            return np.inf
        return float(-self.nobs * (np.log(2 * np.pi * self.variance) + 1) / 2)

    @property
    def aic(self) -> float:
        return 2 * (len(self.params) + 1) - 2 * self.loglik

    @property
    def bic(self) -> float:
        return float(np.log(self.nobs)) * (len(self.params) + 1) - 2 * self.loglik

    def covariance(self, kind: str | None = None) -> pd.DataFrame:
        """`classical`, the MLE's (`observed`, `expected`), `sandwich`, `newey_west` or
        `prewhitened`."""
        kind, names = kind or self.errors, self.params.index
        require_choice("kind", kind, _KINDS)
        if kind in _TRUSTING:
            variance = self.residual_sd**2 if kind == "classical" else self.variance
            return pd.DataFrame(variance * self._to_params @ self._to_params.T, names, names)
        influence = (self._to_params @ (self._basis.T * self.residuals.to_numpy()))[:, self._order]
        if kind == "prewhitened":
            return pd.DataFrame(prewhitened(influence) * self.nobs / self.df, names, names)
        summed = outer_product if kind == "sandwich" else newey_west
        return pd.DataFrame(summed(influence), names, names)

    def std_errors(self, kind: str | None = None) -> pd.Series:
        return pd.Series(np.sqrt(np.diag(self.covariance(kind))), self.params.index)

    def interval(
        self, level: float = 0.95, method: str = "t", kind: str | None = None
    ) -> pd.DataFrame:
        """Student's intervals, exact with classical errors; or those of the `profile`."""
        require_level(level)
        require_choice("method", method, ("t", "profile"))
        if method == "t":
            half_width = stdtrit(self.df, 0.5 + level / 2) * self.std_errors(kind)
        elif kind not in (None, "classical"):
            raise SettingError(f"The profile interval does not use {kind} errors.")
        else:
            critical = np.sqrt(self.nobs * np.expm1(normal_critical_value(level) ** 2 / self.nobs))
            half_width = critical * self.std_errors("observed")
        return pd.DataFrame({"low": self.params - half_width, "high": self.params + half_width})

    def test(self, /, **values: float) -> RatioTest:
        """Tests that some coefficients have given values: `test(x1=0)`.

        With classical errors it is the likelihood-ratio test, and with robust ones Wald's.
        """
        if not values or not all(isinstance(v, Real) and np.isfinite(v) for v in values.values()):
            raise SettingError("Give a number for each coefficient to test, as in test(const=0).")
        for name in values:
            require_choice("the coefficient", name, self.params.index)
        rows = self.params.index.get_indexer(list(values))
        gaps = self.params.to_numpy()[rows] - list(values.values())
        if self.is_robust:
            return self._wald(rows, gaps, self.errors)
        root = np.linalg.qr(self._to_params[rows].T, mode="r")
        added = np.square(solve_triangular(root, gaps, trans="T")).sum()
        drop = self.nobs * np.log1p(added / max(self.rss, 1e-300)) / 2
        return likelihood_ratio(float(drop), 0, len(values))

    def _wald(self, rows: Array, gaps: Array, kind: str) -> RatioTest:
        errors = self.std_errors(kind).to_numpy()[rows] + 1e-150
        correlations = (
            self.covariance(kind).to_numpy()[np.ix_(rows, rows)] / errors / errors[:, None]
        )
        statistic = float(gaps / errors @ np.linalg.pinv(correlations) @ (gaps / errors))
        statistic = statistic if self.rss or not gaps.any() else np.inf
        return RatioTest(
            statistic, rows.size, float(fdtrc(rows.size, self.df, statistic / rows.size))
        )

    def derive(
        self, function: Callable[[pd.Series], float], kind: str | None = None
    ) -> PointEstimate:
        """A function of `params`, with its delta-method error."""
        return delta_method(
            lambda x: function(pd.Series(x, self.params.index)),
            self.params.to_numpy(),
            self.covariance(kind).to_numpy(),
        )

    def _p_values(self, ratios: pd.Series) -> pd.Series:
        return 2 * stdtr(self.df, -ratios.abs())

    def table(self, level: float = 0.95, kind: str | None = None) -> pd.DataFrame:
        table = pd.DataFrame({"estimate": self.params, "std_error": self.std_errors(kind)})
        table["p_value"] = self._p_values(table.estimate / table.std_error)
        return table.join(self.interval(level, kind=kind))

    def summary(self, level: float = 0.95, kind: str | None = None) -> Summary:
        kind, slopes, f = kind or self.errors, np.arange(1, len(self.params)), self.f_statistic
        if kind not in _TRUSTING:
            f = self._wald(slopes, self.params.to_numpy()[1:], kind).statistic / slopes.size
        p_value = fdtrc(slopes.size, self.df, f)
        notes = (
            f"R-squared {self.r_squared:.6g}, residual deviation {self.residual_sd:.6g}, "
            f"F {f:.6g} (p {p_value:.3g}), log-likelihood {self.loglik:.4f}. "
            f"Errors: {kind}. Intervals: {100 * level:g}%."
        )
        parts = [self.table(level, kind), notes, *map(str, self.flags)]
        return Summary(f"Least squares, {self.nobs:,} observations", parts)


@public
def ols(y: Any, x: Any, errors: str | None = None) -> Regression:
    """Regress y on a constant and the columns of x. Rows with a missing value are left out.

    Parameters
    ----------
    y : list, array or Series
    x : array, Series or DataFrame
        A column per regressor.
    errors : str, optional
        The kind that errors, intervals and tests use. Default: "prewhitened", which allows for
        autocorrelation, where the rows are indexed by date; otherwise "classical", or "sandwich" if
        the residuals' size plainly depends on x.

    Returns
    -------
    Regression
        With `.params`, `.std_errors()`, `.interval()`, `.test()` and `.r_squared`.

    Examples
    --------
    >>> volfit.ols(returns["USD"], returns[["GBP"]]).params.index.tolist()
    ['const', 'GBP']
    """
    # A bare column of x keeps its name, though it has no row labels.
    y, rows = as_companion(y), as_companion(x)
    columns = _regressors(as_pandas(x) if isinstance(rows, np.ndarray) else rows)
    response, first = as_numbers(y, "y"), next(iter(columns.values()))
    require_aligned(
        y=y if _is_labelled(y) else response.to_numpy(),
        x=rows if _is_labelled(rows) else first.to_numpy(),
    )
    data = np.array([response, *columns.values()])
    complete = ~np.isnan(data).any(axis=0)
    data, names = data[:, complete], ["const", *columns]
    n = data.shape[1]
    if n <= len(names):
        raise InputError(f"{len(names)} coefficients need more than {n} complete rows.")
    for name, row in zip(["y", *columns], data, strict=True):
        if not np.ptp(row):
            added = "" if name == "y" else " Leave it out: ols adds the constant itself."
            raise InputError(f"{name} never changes.{added}")
    means = data.mean(axis=1)
    centred = data - means[:, None]
    lengths = np.linalg.norm(centred[1:], axis=1)
    q, r = np.linalg.qr(centred[1:].T / lengths)
    if (redundant := np.abs(r.diagonal()) < _COLLINEAR).any():
        name = names[1 + redundant.argmax()]
        raise InputError(f"{name} is a linear function of the columns before it: leave it out.")
    to_slopes = solve_triangular(r, np.eye(len(r))) / lengths[:, None]
    coordinates = q.T @ centred[0]
    slopes = to_slopes @ coordinates
    to_params = np.block([[n**-0.5, -means[1:] @ to_slopes], [np.zeros((len(r), 1)), to_slopes]])
    message = f"Rows with a missing value left out: {complete.size - n:,}."
    dates = _dates(y, rows)
    residuals = centred[0] - q @ coordinates
    if not errors and dates is None:
        errors = "sandwich" if _is_heteroskedastic(residuals, q) else "classical"
    errors = errors or "prewhitened"
    require_choice("errors", errors, _KINDS)
    return Regression(
        pd.Series([means[0] - means[1:] @ slopes, *slopes], names),
        pd.Series(residuals, response.index[complete]),
        () if complete.all() else (Flag("missing", message),),
        errors,
        np.arange(n) if dates is None else dates[complete].argsort(kind="stable"),
        float(centred[0] @ centred[0]),
        np.column_stack([np.full(n, n**-0.5), q]),
        to_params,
    )


def _is_heteroskedastic(residuals: Array, basis: Array) -> bool:
    """Koenker's test against x and its size, on ranks so that heavy tails cannot upset it."""
    ranks = pd.DataFrame(np.column_stack([np.abs(residuals), basis, np.abs(basis)])).rank()
    sizes, *others = (ranks - ranks.mean()).to_numpy().T
    slopes, _, df, _ = np.linalg.lstsq(regressors := np.transpose(others), sizes)
    explained = sizes @ regressors @ slopes
    return bool(sizes.size * explained > chdtri(df, _PLAINLY) * (sizes @ sizes))


def _is_labelled(rows: Any) -> bool:
    return isinstance(rows, pd.Series | pd.DataFrame)


def _dates(*given: Any) -> pd.Index | None:
    labels = (as_dates(rows.index) for rows in given if _is_labelled(rows))
    return next((index for index in labels if is_dated(index)), None)


def _regressors(x: Any) -> dict[str, pd.Series]:
    try:
        frame = pd.DataFrame(x)
    except (ValueError, TypeError) as error:
        raise InputError(f"x must be a column or a table of numbers: {error}") from None
    names = [f"x{i + 1}" if name == i else str(name) for i, name in enumerate(frame.columns)]
    if not names or len({"const", *names}) <= len(names):
        raise InputError("x needs at least one column, each with its own name, and none 'const'.")
    return {name: as_numbers(frame.iloc[:, i], name) for i, name in enumerate(names)}
