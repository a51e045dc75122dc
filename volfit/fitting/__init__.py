"""Volatility fits: from a series of returns to estimates, errors, forecasts and risk.

`model` holds the settings, `equations` turns them into formulas and `engine` into kernels.
`sample` and `batch` ready the data; `starts`, `search` and `solving` find the peak; `review` flags
it. `result.Fit` is the face that users see, over the remaining modules.
"""

from volfit.fitting.entry import fit, fit_many
from volfit.fitting.panel import Panel, fit_panel
from volfit.fitting.result import Fit
from volfit.fitting.selection import Selection, select
from volfit.fitting.specification.model import Model
from volfit.fitting.specification.regressors import Regressor
