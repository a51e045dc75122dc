"""Real daily series for the benchmarks, from the folder of reference data."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(
    os.environ.get("VOLFIT_REFERENCE_DATA", Path(__file__).parents[2] / "shared" / "data")
)
LONG_PANELS = ("dji30_logret", "ecb_fx_prices", "ftse100_prices", "indices_prices")
PANELS = (*LONG_PANELS, "nepse_prices", "sp500_452_unadjusted_prices")


@cache
def panel(name: str) -> dict[str, np.ndarray]:
    """Each column's log returns, without its blanks and non-positive prices."""
    frame = pd.read_csv(FOLDER / "panels" / f"{name}.csv", index_col=0)
    if name.endswith("logret"):
        return {column: values.dropna().to_numpy() for column, values in frame.items()}
    return {
        column: np.diff(np.log(prices[prices > 0].to_numpy())) for column, prices in frame.items()
    }


def windows(count: int, sizes: tuple[int, ...], seed: int, panels=PANELS) -> list[np.ndarray]:
    """Stretches of series drawn at random, leaving out pegs and others that hardly trade."""
    random, found = np.random.default_rng(seed), []
    while len(found) < count:
        columns, size = list(panel(random.choice(panels)).values()), random.choice(sizes)
        returns = columns[random.integers(len(columns))]
        if len(returns) >= size:
            window = returns[(start := random.integers(len(returns) - size + 1)) : start + size]
            if np.mean(window == 0) < 0.3:
                found.append(window)
    return found


def long_series(days: int) -> np.ndarray:
    """No daily series is 50,000 days long, so the equity indices are joined end to end."""
    indices = [returns for name, returns in panel("indices_prices").items() if name != "VIX"]
    return np.concatenate(indices)[:days]
