import numpy as np
import pandas as pd
import pytest

from tests.conftest import ROOT


@pytest.fixture(scope="session")
def rates():
    """Log returns of the ECB's reference rates."""
    prices = pd.read_csv(ROOT / "data" / "ecb_rates.csv", index_col=0, parse_dates=True)
    return np.log(prices).diff().iloc[1:]


@pytest.fixture(scope="session")
def dem_gbp():
    """The benchmark series, in percent."""
    return pd.read_csv(ROOT / "data" / "dem2gbp.csv").iloc[:, 0]


@pytest.fixture(scope="session")
def vix(sp500):
    from arch.data import vix

    return vix.load()["vix"].dropna().loc[: sp500.index[-1]]
