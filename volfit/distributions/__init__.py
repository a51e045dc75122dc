"""The distributions of the shocks, a file each."""

from typing import Any

from volfit.distributions.base import Distribution
from volfit.distributions.ged import Ged
from volfit.distributions.johnson import JohnsonSU
from volfit.distributions.normal import Normal
from volfit.distributions.skew_student import SkewStudent
from volfit.distributions.student import Student
from volfit.options.registry import Registry


def _distribution(offered: Any) -> Distribution:
    instance = offered() if isinstance(offered, type) else offered
    if not isinstance(instance, Distribution):
        raise TypeError("it is not a volfit.distributions.Distribution")
    return instance


_BUILT_IN: dict[str, Distribution] = {
    "normal": Normal(),
    "t": Student(),
    "skewt": SkewStudent(),
    "ged": Ged(),
    "jsu": JohnsonSU(),
}
DISTRIBUTIONS = Registry("volfit.distributions", _distribution, _BUILT_IN)
