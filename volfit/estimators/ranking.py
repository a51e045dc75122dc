"""Which distributions suit a sample, and how they rank.

A density can be compared with a probability only when the values are spread over many whole
numbers. So small counts get the discrete families alone, and wide ones get both kinds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.display import Shown, Summary
from volfit.errors import InputError, SettingError
from volfit.estimators.families import FAMILIES
from volfit.estimators.maximum_likelihood import fit_sample
from volfit.estimators.result import DistributionFit
from volfit.estimators.sample import COUNTS, IidSample
from volfit.options.declaring import require_choice
from volfit.options.model import CRITERIA
from volfit.signatures import public

_WIDE_COUNTS = 5  # the interquartile range from which whole numbers pass for measurements
_LEAST_FOR_MIXTURES = 50
_UNRANKED = ("degenerate", "not_converged")


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Shown):
    """Distributions fitted to one sample, best first."""

    criterion: str
    fits: dict[str, DistributionFit]  # best first
    left_out: dict[str, str]  # why

    @property
    def best(self) -> DistributionFit:
        return next(iter(self.fits.values()))

    @property
    def table(self) -> pd.DataFrame:
        """A row per distribution, best first. `behind` is its criterion less the best one's."""
        rows = {
            dist: {
                "parameters": fit.free_parameters,
                "loglik": fit.loglik,
                "aic": fit.aic,
                "bic": fit.bic,
                "behind": getattr(fit, self.criterion) - getattr(self.best, self.criterion),
                "flags": ", ".join(dict.fromkeys(flag.code for flag in fit.flags)),
            }
            for dist, fit in self.fits.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index")

    def summary(self) -> Summary:
        title = f"Distributions by {self.criterion.upper()}, {self.best.nobs:,} observations"
        reasons = [f"Left out {dist}: {reason}" for dist, reason in self.left_out.items()]
        return Summary(title, [self.table, *reasons])


@public
def rank_distributions(
    sample: Any, candidates: Sequence[str] | None = None, criterion: str = "bic"
) -> Ranking:
    """Fit the candidates, by default every distribution that suits the sample, and rank them.

    Parameters
    ----------
    sample : list, array or Series
    candidates : sequence of str, optional
    criterion : {"bic", "aic"}, default "bic"

    Returns
    -------
    Ranking
        `.table` has a row for each, and `.best` is the best one's fit.

    Examples
    --------
    >>> losses = np.random.default_rng(0).gamma(2, 4, 500)
    >>> volfit.rank_distributions(losses, ["gamma", "normal"]).best.dist
    'gamma'
    """
    require_choice("criterion", criterion, CRITERIA)
    if isinstance(candidates, str):
        raise SettingError(f"candidates must be a list of names, such as [{candidates!r}].")
    data = IidSample.of(sample)
    fits, left_out = [], {}
    if candidates is None or not len(candidates):
        candidates = _suitable(data.values)
    for dist in candidates:
        try:
            fit = fit_sample(data, dist, {})
        except InputError as error:
            left_out[dist] = str(error)
            continue
        if trouble := [flag.message for flag in fit.flags if flag.code in _UNRANKED]:
            left_out[dist] = trouble[0]
        else:
            fits.append(fit)
    if not fits:
        raise InputError(f"No distribution suits the sample. {next(iter(left_out.values()))}")
    fits.sort(key=lambda fit: getattr(fit, criterion))
    return Ranking(criterion, {fit.dist: fit for fit in fits}, left_out)


def _suitable(x: Array) -> list[str]:
    names = [name for name, family in FAMILIES.items() if family.support.holds(x).all()]
    if COUNTS.holds(x).all() and np.ptp(np.quantile(x, [0.25, 0.75])) < _WIDE_COUNTS:
        return [name for name in names if FAMILIES[name].discrete]
    unsuited = {"regime_switching"}  # a model of the order of the values, not of their spread
    if x.size < _LEAST_FOR_MIXTURES:
        unsuited |= {"normal_mixture", "merton"}
    if not x.min() < 0 < x.max():
        unsuited.add("merton")  # a model of returns
    return [name for name in names if name not in unsuited]
