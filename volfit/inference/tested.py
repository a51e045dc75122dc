"""The test of each parameter against 0, under the names that statsmodels and arch have."""

from typing import TYPE_CHECKING

import pandas as pd
from scipy.special import ndtr


class Tested:
    """For a result that has `params` and `std_errors()`. A withheld error withholds its test."""

    if TYPE_CHECKING:

        @property
        def params(self) -> pd.Series: ...
        def std_errors(self) -> pd.Series: ...

    @property
    def bse(self) -> pd.Series:
        """The default standard errors."""
        return self.std_errors()

    @property
    def tvalues(self) -> pd.Series:
        """Each estimate over its error. NaN on a bound, where the test does not hold."""
        return self.params / self.bse

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided, for a parameter of 0. NaN on a bound."""
        return self._p_values(self.tvalues)

    def _p_values(self, ratios: pd.Series) -> pd.Series:
        return 2 * ndtr(-ratios.abs())

    def _tested(self, errors: pd.Series) -> pd.DataFrame:
        table = {"estimate": self.params, "std error": errors, "t": self.params / errors}
        return pd.DataFrame(table | {"p-value": self._p_values(table["t"])})
