"""Single fits and panels with their standard errors, on real series, beside the peers."""

import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import volfit
from benchmarks import peers
from benchmarks.reference import LONG_PANELS, long_series, windows
from benchmarks.timing import best_of

MODELS = (("garch", "normal"), ("garch", "t"), ("gjr", "t"), ("egarch", "t"), ("aparch", "t"))
LENGTHS = {5_000: MODELS, 500: MODELS[:3:2]}
_SERIES, _ARCH_SERIES, _SEED = 20, 40, 7
# Peers differ in their pre-sample rule, or lack the mean, which moves the likelihood a little.
_SAME_LIKELIHOOD = 0.002  # a day


def volfit_fit(returns: np.ndarray, vol: str, dist: str) -> float:
    fit = volfit.fit(returns, vol=vol, dist=dist)
    fit.std_errors()
    return fit.loglik


def one_fit(series: list[np.ndarray], vol: str, dist: str) -> Iterator[tuple[str, float, float]]:
    """Mean times over the series on which a peer reached the same likelihood."""
    ours = [peers.timed(partial(volfit_fit, returns, vol, dist), 5) for returns in series]
    for peer in peers.PEERS:
        pairs = [
            (mine[0], theirs[0])
            for returns, mine in zip(series, ours, strict=True)
            if (theirs := peer(returns, vol, dist))
            and abs(theirs[1] - mine[1]) < _SAME_LIKELIHOOD * returns.size
        ]
        if pairs:
            work = f"{vol.upper()}-{dist}, {series[0].size:,} days, against {peer.__name__}"
            yield f"{work} ({len(pairs)} of {len(series)} series)", *np.mean(pairs, axis=0)


def real_series(days: int) -> list[np.ndarray]:
    return [100 * window for window in windows(_SERIES, (days,), _SEED, LONG_PANELS)]


def panel_of(count: int, days: int) -> pd.DataFrame:
    columns = windows(count, (days,), _SEED, LONG_PANELS)
    return pd.DataFrame(100 * np.array(columns).T, pd.bdate_range("2000-01-03", periods=days))


def arch_seconds(panel: pd.DataFrame) -> list[float]:
    columns = (panel[i].to_numpy() for i in range(_ARCH_SERIES))
    return [peers.timed(partial(peers.arch_fit, own, "gjr", "t"), 1)[0] for own in columns]


def peak_memory(work) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure() -> Iterator[tuple[str, float, float]]:
    for days, models in LENGTHS.items():
        for vol, dist in models:
            yield from one_fit(real_series(days), vol, dist)
    longest = 100 * long_series(50_000)
    for vol, dist in MODELS[:3:2]:
        yield from one_fit([longest], vol, dist)

    whole = partial(volfit_fit, longest, "gjr", "t")
    tenths = [partial(volfit_fit, part, "gjr", "t") for part in np.split(longest, 10)]
    yield "GJR-t, 50,000 days, against its ten tenths", best_of(whole), sum(map(best_of, tenths))
    yield "  the same in peak memory (bytes)", peak_memory(whole), sum(map(peak_memory, tenths))

    frame = panel_of(5_000, 2_500)
    panels = {
        n: partial(volfit.fit_panel, frame.iloc[:, :n], vol="gjr", dist="t", workers=1)
        for n in (10, 500, 1_000, 5_000)
    }
    seconds = {count: best_of(work, 2) for count, work in panels.items()}
    each = arch_seconds(frame)
    for count in (10, 1_000, 5_000):
        work = f"fit_panel, GJR-t, {count:,} x 2,500 days, against arch"
        yield work, seconds[count], count * np.mean(each[:count])
    yield "fit_panel, 5,000 series, against ten of 500", seconds[5_000], 10 * seconds[500]
    yield (
        "  the same in peak memory (bytes)",
        peak_memory(panels[5_000]),
        10 * peak_memory(panels[500]),
    )
