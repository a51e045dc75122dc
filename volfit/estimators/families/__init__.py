"""The distributions that `mle` fits. A new one is a `Likelihood` and a line here."""

from volfit.estimators.families.base import Likelihood
from volfit.estimators.families.closed_forms import (
    Exponential,
    Lognormal,
    NormalFamily,
    Power,
    Uniform,
)
from volfit.estimators.families.counts import Bernoulli, Poisson
from volfit.estimators.families.lifetimes import Gamma, Weibull
from volfit.estimators.families.merton import Merton
from volfit.estimators.families.mixture import NormalMixture
from volfit.estimators.families.regimes import RegimeSwitching
from volfit.estimators.families.student import StudentT

_FAMILIES: tuple[type[Likelihood], ...] = (
    Bernoulli,
    Poisson,
    Exponential,
    NormalFamily,
    Uniform,
    Power,
    Gamma,
    StudentT,
    Lognormal,
    Weibull,
    NormalMixture,
    Merton,
    RegimeSwitching,
)
FAMILIES = {family.name: family for family in _FAMILIES}
