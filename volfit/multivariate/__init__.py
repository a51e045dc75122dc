"""Correlation models over univariate fits, and covariance forecasts.

`margins` lines up the fits' residuals, and `gaps` fills those that are missing. `targets` gives
their long-run correlation, around which `recursion` moves. `likelihood`, `estimation` and
`uncertainty` find its parameters and their errors, and `forecasts` turns all of it into matrices.
`simulation` draws paths of all the series together.
"""

from volfit.multivariate.entry import fit_multivariate
from volfit.multivariate.result import MultivariateFit
