"""Volatility fits: from a series of returns to estimates, errors, forecasts and risk.

`specification` turns the settings into kernels and readies the data, `search` finds and reviews the
peak, and `uncertainty` says how sure it is. `result.Fit` is the face that users see.
"""

from volfit.fitting.entry import fit, fit_many
from volfit.fitting.panel import Panel, fit_panel
from volfit.fitting.result import Fit
from volfit.fitting.selection import Selection, select
from volfit.fitting.specification.model import Model
from volfit.fitting.specification.regressors import Regressor
