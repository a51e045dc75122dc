"""Random numbers that belong to one series, whatever else is in the run."""

import json
from collections.abc import Mapping
from functools import lru_cache
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from volfit.arrays import Array
from volfit.options.declaring import require_count

_MOST_SHARED = 300_000  # draws, so that what is kept stays under 20 MB


def generator(seed: int, name: object) -> np.random.Generator:
    """The same stream for the same seed and series name, in any process and on any machine."""
    require_count("seed", seed, least=0)
    digest = sha256(f"{seed}:{name}".encode(errors="surrogatepass")).digest()
    return np.random.default_rng(int.from_bytes(digest))


def resample_days(days: int, horizon: int, paths: int, rng: np.random.Generator) -> Array:
    """Indices into a history, paths by horizon. A longer horizon extends the same paths.

    The draws are balanced: on each step every day comes equally often, for which the paths are
    rounded up. Otherwise a figure would turn on how often the few extreme days happened to come.
    """
    paths = balanced(paths, days)
    order = rng.permutation(max(paths, days)) % days
    # One order, begun at a different place for each step, is as good as a new one and far quicker.
    starts = rng.permutation(order.size)[np.arange(horizon) % order.size]
    return sliding_window_view(np.tile(order, 2), paths)[starts].T.copy()


def panel_days(days: int, horizon: int, paths: int, rng: np.random.Generator) -> Array:
    """As `resample_days`, but read-only: a panel's series draw the same days, and do so once."""
    if horizon * balanced(paths, days) > _MOST_SHARED:
        return resample_days(days, horizon, paths, rng)
    found, rng.bit_generator.state = _shared(
        days, horizon, paths, json.dumps(rng.bit_generator.state)
    )
    return found


@lru_cache(8)
def _shared(days: int, horizon: int, paths: int, state: str) -> tuple[Array, Mapping[str, Any]]:
    """With the state that the draws leave the generator in."""
    rng = np.random.default_rng()
    rng.bit_generator.state = json.loads(state)
    found = resample_days(days, horizon, paths, rng)
    found.flags.writeable = False
    return found, rng.bit_generator.state


def balanced(paths: int, days: int) -> int:
    """The next multiple of the days, unless the history is far longer than the paths are many."""
    return paths if days > 4 * paths else -(-paths // days) * days
