"""Simulated stocks whose events are of a known size."""

import numpy as np
import pandas as pd

DAYS = pd.bdate_range(end="2024-06-28", periods=2500, name="date")
AHEAD = DAYS.append(pd.bdate_range("2024-07-01", periods=130))


def stock(seed, extra=15.0, lead=1, market=0.0, name="ACME"):
    """Of 1% on ordinary days, and its dates. The next is `lead` days after the last return."""
    rng, places = np.random.default_rng(seed), np.arange(len(DAYS) - 1 + lead, 30, -63)[::-1]
    returns = pd.Series(0.01 * rng.normal(size=len(DAYS)), DAYS, name=name)
    returns = np.sqrt(1 - np.var(market) / 1e-4) * returns + market
    past = places[places < len(DAYS)]
    returns.iloc[past] += 0.01 * np.sqrt(extra) * rng.normal(size=past.size)
    return returns, pd.DataFrame({"date": AHEAD[places], "series": name, "time": "pre"})


def market_of(count, extra=15.0, lead=1, correlation=0.5):
    """Stocks that all report on the same days."""
    market = 0.01 * np.sqrt(correlation) * np.random.default_rng(99).normal(size=len(DAYS))
    stocks = [stock(seed, extra, lead, market, f"S{seed}") for seed in range(count)]
    return pd.concat([own for own, _ in stocks], axis=1), pd.concat([own for _, own in stocks])
