"""Changes how series move together, and leaves each its own distribution."""

from collections.abc import Callable, Sequence

import numpy as np

from volfit.arrays import Array
from volfit.forecasting.risk import stream_of
from volfit.inference.linear import eigen
from volfit.kernels.compiling import compiled
from volfit.multivariate.directions import tamed

_TIGHT = 0.1  # the variance of a combination, below which a swap of ranks would show in it
_MOST_RANKED = 250  # series, beyond which the search for tight combinations would take too long


def paired_anew(residuals: Array, change: Callable[[Array], Array], own: Array | None) -> Array:
    """`[series, date]`, after a change to the tamed residuals. A jump stays in its own series.

    Each series then takes its `own` ranked residuals in the new order, except along tight
    combinations, such as a butterfly on a curve: moving each of its legs to the nearest residual
    would add more noise than it has risk. Without `own`, each only gets its variance back.
    """
    z, scale = tamed(residuals)
    changed = change(z)
    if own is None:
        sizes = np.sqrt(np.vecdot(changed, changed) / z.shape[1] + 1e-300)[:, None]
        return residuals + scale * (changed / sizes - z)
    found = residuals + scale * (changed - z)
    reordered, places = np.empty(z.shape), found.argsort()
    places += np.arange(0, z.size, z.shape[1])[:, None]
    reordered.ravel()[places.ravel()] = own.ravel()
    variances, directions = eigen(changed @ changed.T / z.shape[1])
    if (is_tight := variances < _TIGHT).any():
        tight, undone = directions[:, is_tight], 1 - variances[is_tight] / _TIGHT
        reordered -= scale * tight * undone @ (tight.T / scale.T @ (reordered - found))
    return reordered


def set_apart(residuals: Array, share: float, name: object) -> Array:
    """The same residuals, in an order in which this share of their variance is shared with none."""
    news = stream_of(name, 0).permutation(residuals)
    found = np.empty(residuals.size)
    found[(np.sqrt(1 - share) * residuals + np.sqrt(share) * news).argsort()] = np.sort(residuals)
    return found


def ranked(series: Sequence[Array], size: int) -> Array | None:
    """Each one's values in order, spread over so many places. None for a very large set."""
    if len(series) > _MOST_RANKED:
        return None
    found = np.empty((len(series), size))
    for row, values in zip(found, series, strict=True):
        if values.size == size:
            row[:] = values
            row.sort()
        else:
            _spread(np.sort(values), row)
    return found


@compiled
def _spread(values: Array, into: Array) -> None:
    """Each place takes the mean of its stretch of the values, which keeps every tail's mean."""
    source, left = 0, into.size  # a value is as long as there are places, and the other way round
    for place in range(into.size):
        total, wanted = 0.0, values.size
        while wanted:
            taken = min(wanted, left)
            total += taken / values.size * values[source]
            wanted, left = wanted - taken, left - taken
            if not left:
                source, left = source + 1, into.size
        into[place] = total
