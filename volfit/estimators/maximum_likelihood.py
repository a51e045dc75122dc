"""Fitting a named distribution to a sample."""

from collections.abc import Mapping
from typing import Any, Unpack

from volfit.errors import SettingError
from volfit.estimators.families import FAMILIES
from volfit.estimators.result import DistributionFit
from volfit.estimators.sample import IidSample
from volfit.options.declaring import require_choice
from volfit.options.keywords import MleSettings
from volfit.signatures import public


@public
def mle(sample: Any, dist: str, **options: Unpack[MleSettings]) -> DistributionFit:
    """Fit a distribution by maximum likelihood. Missing values are left out.

    Parameters
    ----------
    sample : list, array or Series
    dist : str
        Such as "gamma", "t", "weibull" or "normal_mixture"; docs/reference/estimators.md has all.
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


def fit_sample(sample: IidSample, dist: str, options: Mapping[str, Any]) -> DistributionFit:
    require_choice("dist", dist, FAMILIES)
    family = FAMILIES[dist]
    if unused := [option for option in options if option not in family.options]:
        taken = ", ".join(family.options) or "no options"
        raise SettingError(f"{unused[0]} does not apply to {dist}, which takes {taken}.")
    sample.require(family.support, dist)
    likelihood = family(sample.values, **options)
    return DistributionFit(sample, likelihood, likelihood.peak())
