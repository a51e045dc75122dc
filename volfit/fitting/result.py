"""A fitted model as users hold it: its `Estimates` and `Forecasts`, updated, shown and saved."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from volfit.display import Shown, Summary
from volfit.fitting import saving
from volfit.fitting.measuring import require_used
from volfit.fitting.observations import Observations
from volfit.fitting.regimes import Regimes, as_shocks
from volfit.fitting.search.estimation import after_new_days
from volfit.fitting.specification import drivers
from volfit.fitting.specification.regressors import Regressor
from volfit.fitting.uncertainty import long_run
from volfit.flags import Flag
from volfit.options.model import FitOptions
from volfit.signatures import public_methods

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@public_methods
@dataclass(frozen=True, eq=False, repr=False)
class Fit(Regimes, Shown):
    """A fitted model, as `volfit.fit` returns it.

    Every figure is in the unit of the returns. One that would mean nothing is NaN.

    Attributes
    ----------
    params, start, bse, tvalues, pvalues : Series
        The estimates, their method-of-moments starting values, and their errors and tests.
    loglik, aic, bic, persistence, half_life, long_run_volatility : float
    converged : bool
    flags : tuple of Flag
        What a reader must know, each with a code and a sentence.
    returns, resid, volatility, std_residuals : Series
    next_mean, next_volatility : float
    fallback : str or None
        Why forecasts come from `forecaster` and not from the estimate.

    Examples
    --------
    >>> fit = volfit.fit(returns["USD"], vol="gjr", dist="t")
    >>> round(fit.persistence, 2), fit.fallback
    (1.0, None)
    """

    @property
    def members(self) -> dict[str, Fit]:
        """The equations that vol "auto" blends, each fitted alone. Other models have none."""
        sample, added = self._observations.sample, self._observations.added
        return {
            name: Fit(own, Observations(own.optimum, sample.cut_for(own.specification), added))
            for name, own in self._estimation.members.items()
        }

    @property
    def flags(self) -> tuple[Flag, ...]:
        """What a reader must know, each with a code and a sentence."""
        return (*self._estimation.flags, *self._regime_flags, *self._forecast_flags)

    def update(
        self,
        new_returns: Any,
        mean_regressors: Sequence[Regressor] | None = None,
        variance_regressors: Sequence[Regressor] | None = None,
        holidays: str | Sequence[Any] | None = (),
        *,
        realised: Any = None,
        pool: Any = None,
    ) -> Fit:
        """The same parameters, filtered over further days.

        Parameters
        ----------
        new_returns : Series, array or float
            Every day after the last one seen.
        mean_regressors, variance_regressors : sequence of Regressor, optional
            The fitted ones again, if they have grown.
        holidays : str or sequence of dates, optional
            An exchange's code, or dates on which the market was shut. Without them, the new
            returns may skip only such days as the series has had off in earlier years. With None
            they may skip any.
        realised : Series, array or float, optional
            The new days' measure. A day that has none is forecast from its return.
        pool : DataFrame, optional
            The pool's returns again, with the new days. Without it, the pool's factor fades.

        Returns
        -------
        Fit

        Examples
        --------
        >>> earlier = volfit.fit(returns["USD"].iloc[:-5])
        >>> earlier.update(returns["USD"].iloc[-5:]).params.equals(earlier.params)
        True
        """
        estimation = self._estimation.with_regressors(mean_regressors, variance_regressors)
        require_used([self.model], realised, pool)
        more = estimation.specification, holidays, realised, pool
        observations = self._observations.extended(new_returns, *more)
        return Fit(
            after_new_days(estimation, observations.fitted, observations.sample), observations
        )

    def summary(self, kind: str = FitOptions.std_errors) -> Summary:
        """Estimates, errors, starting values and flags, for a terminal or a notebook.

        Parameters
        ----------
        kind : str
            As for `std_errors`.

        Examples
        --------
        >>> fit.summary().title
        'USD: GJR(1,1,1)-t'
        """
        estimates = self._tested(self.std_errors(kind)).assign(start=self.start)
        derived = long_run.table(self._estimation, kind).set_axis(["estimate", "std error"], axis=1)
        criteria = "" if np.isnan(self.aic) else f", AIC {self.aic:.2f}, BIC {self.bic:.2f}"
        facts = (
            f"{self._observations.span}; {'converged' if self.converged else 'NOT converged'}. "
            f"Log-likelihood {self.loglik:.3f}{criteria}. Standard errors: {kind}."
        )
        scales = self._observations.sample.scales
        events = [self.events.dropna(axis=1, how="all")] if scales and scales.events else []
        regimes = [self.regimes] if self.model.regimes > 1 else []
        name = "" if self.name is None else f"{self.name}: "
        notes = [f"Note: {flag}" for flag in self.flags]
        for last in self._estimation.specification.regressors[-1:]:
            if isinstance(last, drivers.Figure):
                facts += f" Its driver, {last.name}, has a figure each {last.driver.period}."
        if self.weights.size:
            shares = ", ".join(f"{member} {share:.0%}" for member, share in self.weights.items())
            facts += f" The variance is a blend of {shares}."
            estimates = estimates.drop(columns="start")
        parts = [facts, estimates, derived, *regimes, *events, *notes]
        return Summary(f"{name}{self.model.label}", parts)

    def plot(self, ax: Axes | None = None) -> Figure:
        """Volatility, a Q-Q plot, autocorrelations, the news-impact curve and any regimes' chances.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Draw the volatility alone, on these.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> len(fit.plot().axes)
        4
        """
        from volfit.fitting.plots import plot, plot_volatility

        title = self.summary().title
        if ax is not None:
            plot_volatility(ax, title, self.returns, self.volatility)
            return cast("Figure", ax.figure)
        kinds = ("filtered", "smoothed") if self.model.regimes > 1 else ()
        chances = {kind: self.regime_probabilities(kind) for kind in kinds}
        days = self.returns, self.volatility, as_shocks(self)
        return plot(title, self._estimation.optimum, *days, chances)

    def to_json(self) -> str:
        """The fit with its data, as text that `from_json` opens in this or any later release.

        Examples
        --------
        >>> fit.to_json().startswith('{"format": ')
        True
        """
        return saving.to_json(self._estimation, self._observations)

    @staticmethod
    def from_json(text: str) -> Fit:
        """Open a saved fit. Nothing is estimated again.

        Parameters
        ----------
        text : str
            What `to_json` gave.

        Examples
        --------
        >>> volfit.Fit.from_json(fit.to_json()).params.equals(fit.params)
        True
        """
        return Fit(*saving.from_json(text))
