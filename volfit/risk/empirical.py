"""The tail of a sample of losses, along the last axis.

The k-th worst of n losses stands at tail probability k/(n + 1), which is the chance that the next
draw exceeds it, whatever the distribution. So a level's tail holds (1 - level)(n + 1) losses: VaR
interpolates at that rank, and ES is the mean of that many, the last counting by its fraction.
"""

from math import ceil

import numpy as np

from volfit.arrays import Array
from volfit.errors import InputError
from volfit.risk.spec import as_percent

# The mean of fewer losses than this is just the sample's worst, which understates the tail.
FEWEST_IN_TAIL = 2


def tail_size(level: float, size: int) -> float:
    """How many of `size` losses lie in the tail. Rounded, as 1 - 0.99 is not quite 0.01."""
    return round((1 - level) * (size + 1), 9)


def size_needed(level: float, in_tail: int = FEWEST_IN_TAIL) -> int:
    return ceil(round(in_tail / (1 - level), 6)) - 1


def supports(level: float, size: int) -> bool:
    """Whether a sample of this size reaches the level."""
    return tail_size(level, size) >= FEWEST_IN_TAIL


def require_support(level: float, size: int, cure: str) -> None:
    if not supports(level, size):
        raise InputError(
            f"A level of {as_percent(level)} is beyond what {size:,} days can show: "
            f"it takes {size_needed(level):,}. {cure}"
        )


def worst(losses: Array, count: int) -> Array:
    """The `count` largest losses, worst first."""
    cut = losses.shape[-1] - count
    ranked = np.sort(np.partition(losses, cut)[..., cut:])[..., ::-1]
    if not np.isfinite(ranked[..., 0]).all():  # NaN sorts as the largest
        raise InputError("Risk cannot be measured on outcomes that are missing or infinite.")
    return ranked


def loss_at(ranked: Array, rank: float) -> Array:
    """The loss at a fractional rank, counted from 1, of losses ranked worst first."""
    whole, fraction = int(rank), rank % 1
    return ranked[..., whole - 1] + fraction * (ranked[..., whole] - ranked[..., whole - 1])


def mean_to(ranked: Array, rank: float) -> Array:
    """The mean of the ranked losses down to a fractional rank."""
    whole, fraction = int(rank), rank % 1
    return (ranked[..., :whole].sum(axis=-1) + fraction * ranked[..., whole]) / rank


def empirical_var_es(losses: Array, level: float, es_level: float) -> tuple[Array, Array]:
    """The quantile and the tail mean of each row. Refuses a level beyond the sample."""
    size = losses.shape[-1]
    require_support(max(level, es_level), size, "Use more days, or the method gpd.")
    var_rank, es_rank = tail_size(level, size), tail_size(es_level, size)
    ranked = worst(losses, int(max(var_rank, es_rank)) + 1)
    return loss_at(ranked, var_rank), mean_to(ranked, es_rank)


def empirical_cdf(sample: Array, value: Array | float, sizes: Array | None = None) -> Array:
    """Where a new value stands in each row, in (0, 1): uniform if it is drawn like the rest.

    With `sizes`, the rest of each row is -inf.
    """
    size = sample.shape[-1] if sizes is None else sizes
    is_below = np.packbits(sample < np.expand_dims(value, -1), axis=-1)  # quicker to count
    below = np.bitwise_count(is_below).sum(axis=-1, dtype=int) - (sample.shape[-1] - size)
    return (below + 0.5) / (size + 1)
