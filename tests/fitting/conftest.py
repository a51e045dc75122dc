import numpy as np
import pandas as pd
import pytest

from tests.conftest import ROOT


@pytest.fixture(scope="session")
def rates(ecb_rates):
    """Log returns of the ECB's reference rates."""
    return np.log(ecb_rates).diff().iloc[1:]


@pytest.fixture(scope="session")
def dem_gbp():
    """The benchmark series, in percent."""
    return pd.read_csv(ROOT / "data" / "dem2gbp.csv").iloc[:, 0]


@pytest.fixture(scope="session")
def vix(sp500):
    from arch.data import vix

    return vix.load()["vix"].dropna().loc[: sp500.index[-1]]
