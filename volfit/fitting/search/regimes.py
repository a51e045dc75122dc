"""What a search must know of regimes: whether one has collapsed, and which is the calmest."""

import numpy as np

from volfit.arrays import Array, is_padding
from volfit.fitting.specification.batch import Batch
from volfit.models.switching import Switching

_COLLAPSED = 0.02  # of the model's volatility that day, or of the sample's if that is lower


def _volatilities(batch: Batch, inputs: Array) -> tuple[Array, Array]:
    """Each regime's, as [regime, series, day], and the model's."""
    equations = batch.engine.equations
    assert isinstance(equations.volatility, Switching)
    given = {name: values[:, None] for name, values in batch.given.items()}
    theta = equations.theta(list(inputs.T[: batch.engine.size, :, None]), given)
    states = batch.engine.states(inputs, batch.data)
    return np.array(equations.volatility.volatilities(theta, states)), np.sqrt(states["level"])


@np.errstate(all="ignore")
def has_collapsed(batch: Batch, inputs: Array) -> Array:
    """A regime that shrinks onto a few equal returns gains without limit, and describes nothing."""
    if batch.engine.equations.volatility.regimes == 1:
        return np.zeros(len(batch), bool)
    own, whole = _volatilities(batch, inputs)
    return np.any(own.min(axis=0) < _COLLAPSED * np.minimum(whole, 1), axis=1)


@np.errstate(all="ignore")
def calmest_first(batch: Batch, inputs: Array) -> Array:
    """The same coordinates, with the regimes in order of their mean volatility over the sample.

    If any of their parameters is fixed, they keep the numbers that the user gave them.
    """
    equations, x = batch.engine.equations, inputs[:, : batch.engine.size].copy()
    volatility, names = equations.volatility, [parameter.name for parameter in equations.free]
    if isinstance(volatility, Switching) and not {*equations.fixed} & {*equations.own_names}:
        is_own = ~is_padding(batch.days, batch.data.shape[2])
        orders = (_volatilities(batch, inputs)[0] * is_own).sum(axis=2).argsort(axis=0) + 1
        for row, order in zip(x, orders.T.tolist(), strict=True):
            old = volatility.renamed(order)
            row[:] = row[[names.index(old.get(name, name)) for name in names]]
    return x
