"""Makes the synthetic yields, implied volatility and shares, on the dates of wti.csv.

The yields are a random level and slope around a falling trend. The implied volatility follows the
oil price's recent volatility, and rises when the price falls. Of the two shares, one splits
and the other's feed stops.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

FOLDER = Path(__file__).parent
oil = np.log(pd.read_csv(FOLDER / "wti.csv", index_col=0).iloc[:, 0]).diff().fillna(0)
rng = np.random.default_rng(2018)


def wandering(shocks, memory):
    return lfilter([1], [1, -memory], shocks)


roughness = np.exp(wandering(rng.normal(0, 0.03, oil.size), 0.99))
level, slope = wandering(roughness * rng.standard_t(8, (2, oil.size)), 0.995)
yields = {
    f"EUR_{years}y": np.linspace(3, -0.4, oil.size)
    + 0.12 * years
    + 0.03 * level
    + 0.003 * (years - 5) * slope
    + wandering(rng.normal(0, 0.006, oil.size), 0.98)
    for years in (2, 5, 10)
}
pd.DataFrame(yields, oil.index).round(3).to_csv(FOLDER / "synthetic_yields.csv")

recent = np.sqrt(252 * (oil**2).ewm(alpha=0.01).mean() + 0.02)
mood = wandering(rng.normal(0, 0.025, oil.size) - 0.6 * oil, 0.95)
(100 * recent * np.exp(mood)).round(2).rename("WTI_IV").to_csv(FOLDER / "synthetic_implied.csv")

variance, shocks = np.ones(2), rng.standard_t(6, (1600, 2)) * 0.82
for day in range(len(shocks)):
    shocks[day] *= np.sqrt(variance)
    variance = 0.04 + (0.03 + 0.12 * (shocks[day] < 0)) * shocks[day] ** 2 + 0.87 * variance
shares = pd.DataFrame(80 * np.exp(0.012 * shocks.cumsum(0)), oil.index[-1600:], ["ACME", "BOLT"])
shares.loc["2018-11-14":, "ACME"] /= 2
shares.loc["2018-11-08":, "BOLT"] = np.nan
shares.round(2).to_csv(FOLDER / "synthetic_shares.csv")
