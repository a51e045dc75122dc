"""A peak of one series' likelihood, with what the flags and the errors are made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from volfit.arrays import Array
from volfit.distributions import Distribution
from volfit.errors import InputError, SettingError, VolfitError
from volfit.fitting.search import soundness
from volfit.fitting.search.climbing import Climbs
from volfit.fitting.search.finishing import finish, smooth_peaks
from volfit.fitting.specification.batch import Batch
from volfit.fitting.specification.engine import Description, Engine
from volfit.forecasting import Defect
from volfit.inference.covariance import outer_product
from volfit.inference.maximiser import Peak
from volfit.models.equations import Equations
from volfit.parameters import Theta

_ROUNDING = 1e-16
_NOT_FINITE = "its likelihood is not finite at any start; check any fixed values."


@dataclass(frozen=True, eq=False)
class Optimum:
    """Series of a value a day are recomputed when wanted, so that a panel of these stays small."""

    batch: Batch  # of the one series
    inputs: Array
    peak: Peak
    kinked: bool
    description: Description
    score_products: Array
    defect: Defect

    @property
    def engine(self) -> Engine:
        return self.batch.engine

    @property
    def equations(self) -> Equations:
        return self.batch.engine.equations

    @property
    def days(self) -> int:
        return self.batch.data.shape[2]

    @cached_property
    def given(self) -> dict[str, float]:
        return dict(zip(self.engine.constants, self.batch.constants[0].tolist(), strict=True))

    @property
    def scale(self) -> float:
        return self.given["scale"]

    @property
    def units(self) -> Array:
        """What each column of the data was divided by."""
        return np.array([self.given[name] for name in self.equations.unit_names])

    @property
    def regressor_means(self) -> list[float]:
        units, _ = self.equations.parted(self.equations.unit_names[1:])
        columns = zip(self.batch.data[0, 1:], units, strict=False)
        return [column.mean() * self.given[unit] for column, unit in columns]

    @cached_property
    def theta(self) -> Theta:
        """The parameters for returns of unit variance."""
        return self.equations.theta(self.peak.point.x.tolist(), self.given)

    @property
    def loglik(self) -> float:
        return self.peak.point.value - self.days * float(np.log(self.scale))

    @cached_property
    def filtered(self) -> Array:
        """Two rows: the standardised residuals, and the volatility of the scaled returns."""
        filtered = self.batch.filtered(self.inputs[None])
        return np.concatenate([filtered.z, filtered.volatility])

    @property
    def daily_shocks(self) -> tuple[Distribution, Theta]:
        """The distribution that was forecast for each day's standardised residual."""
        volatility, states = self.equations.volatility, {}
        if volatility.regimes > 1:
            found = self.engine.states(self.inputs[None], self.batch.data)
            states = {name: days[0] for name, days in found.items()}
        return volatility.next_shocks(self.theta, self.equations.shocks, states)

    def params_at(self, x: Array) -> Array:
        """Other coordinates as parameters in the user's unit."""
        values = self.equations.rescale(self.equations.theta(x.tolist(), self.given), self.given)
        return np.array([values[parameter.name] for parameter in self.equations.parameters])

    def scores(self) -> Array:
        return self.engine.describe(self.inputs[None], self.batch.data)[2][0]


def described(
    batch: Batch, inputs: Array, peaks: Sequence[Peak], kinked: Sequence[bool]
) -> list[Optimum]:
    """Each series' peak, at its row of inputs."""
    descriptions, behaviour, scores = batch.engine.describe(inputs, batch.data)
    converged = np.array([peak.converged for peak in peaks])
    defects = map(Defect, soundness.defects(batch, inputs, behaviour, converged).tolist())
    singly = [batch.take(slice(row, row + 1)) for row in range(len(batch))]
    parts = (singly, inputs, peaks, kinked, descriptions, outer_product(scores), defects)
    return [Optimum(*own) for own in zip(*parts, strict=True)]


def finished(batch: Batch, climbs: Climbs) -> list[Optimum | VolfitError]:
    """Each series' climb, carried to its end. Only a hard one gets a solve of its own."""
    engine, inputs = batch.engine, climbs.inputs.copy()
    outcomes: dict[int, Optimum | VolfitError] = {}
    ends: dict[int, tuple[Peak, bool]] = {}
    smooth = smooth_peaks(batch, climbs)
    for row, is_finite in enumerate(np.isfinite(climbs.loglik).tolist()):
        if not is_finite:
            outcomes[row] = InputError(_NOT_FINITE)
            continue
        peak, kinked = (
            (smooth[row], False)
            if row in smooth
            else finish(batch.take(slice(row, row + 1)), climbs[row])
        )
        if engine.equations.fixed and not peak.converged and not peak.point.is_feasible:
            broken = engine.constraints[np.asarray(peak.point.slack).argmin()]
            outcomes[row] = SettingError(f"the fixed values break the limit on {broken}.")
        else:
            ends[row], inputs[row, : engine.size] = (peak, kinked), peak.point.x
    # A constraint such as alpha + gamma >= 0 can leave a parameter a rounding error from zero.
    x = inputs[:, : engine.size]
    x[np.abs(x) < _ROUNDING] = 0.0
    if outcomes:
        batch, inputs = batch.take(rows := np.array([*ends], int)), inputs[rows]
    if ends:
        optima = described(batch, inputs, *zip(*ends.values(), strict=True))
        outcomes |= dict(zip(ends, optima, strict=True))
    return [outcomes[row] for row in range(len(outcomes))]
