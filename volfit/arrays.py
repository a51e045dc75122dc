"""The array type used in annotations, and rows of different lengths in one array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def is_padding(sizes: Array, width: int) -> Array:
    """[row, day], for rows of these sizes that end together."""
    return np.arange(width, 0, -1) > sizes[:, None]
