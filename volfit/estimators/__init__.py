"""Plain estimators: maximum likelihood, moments and least squares."""

from volfit.estimators.maximum_likelihood import mle
from volfit.estimators.moments import MomentFit, mom
from volfit.estimators.ranking import Ranking, rank_distributions
from volfit.estimators.regression import Regression, ols
from volfit.estimators.result import DistributionFit
