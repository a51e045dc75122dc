"""How far a likelihood ratio must be discounted when the density may be wrong.

The ratio is then a sum of chi-squares, weighted by the sandwich variances over the Hessian's
(Kent, 1982). The weights are estimates, which with heavy tails rest on a few days, so the
reference is an F distribution with Satterthwaite's degrees of freedom on both sides.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, stdtrit

from volfit.arrays import Array
from volfit.inference.intervals import RatioTest, require_level
from volfit.inference.linear import eigen

_FEWEST_DF = 4.0  # below it, one outlier would open every interval without end


@dataclass(frozen=True)
class Discount:
    scale: float  # the mean weight
    evenness: float  # 1 where the weights are equal
    df: float  # of the estimate of `scale`

    @classmethod
    def of(cls, influence: Array, trusting: Array) -> "Discount":
        """From each day's influence on the tested quantities, a row each, and the covariance
        that they would have were the density right."""
        values, vectors = eigen(trusting)
        whitened = (vectors / np.sqrt(values)).T @ influence
        weights, daily = whitened @ whitened.T, np.square(whitened).sum(axis=0)
        total, count = daily.sum(), len(weights)
        df = 2 * total**2 / np.square(daily - daily.mean()).sum()
        evenness = total**2 / np.square(weights).sum() / count
        return cls(float(total / count), float(evenness), max(float(df), _FEWEST_DF))

    def critical(self, level: float) -> float:
        """The root of the ratio statistic at which an interval ends."""
        require_level(level)
        return float(np.sqrt(self.scale) * stdtrit(self.df, 0.5 + level / 2))

    def applied(self, test: RatioTest) -> RatioTest:
        statistic = test.statistic / self.scale
        p_value = fdtrc(test.df * self.evenness, self.df, statistic / test.df)
        return RatioTest(statistic, test.df, float(p_value))
