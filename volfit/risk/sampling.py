"""Random numbers that belong to one series, whatever else is in the run."""

from hashlib import sha256

import numpy as np

from volfit.arrays import Array
from volfit.options.declaring import require_count


def generator(seed: int, name: object) -> np.random.Generator:
    """The same stream for the same seed and series name, in any process and on any machine."""
    require_count("seed", seed, least=0)
    digest = sha256(f"{seed}:{name}".encode(errors="surrogatepass")).digest()
    return np.random.default_rng(int.from_bytes(digest))


def resample_days(days: int, horizon: int, paths: int, rng: np.random.Generator) -> Array:
    """Indices into a history, paths by horizon. A longer horizon extends the same paths."""
    return rng.integers(days, size=(horizon, paths)).T
