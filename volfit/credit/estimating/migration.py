"""The generator of a rating history, and its transition matrices.

Each entry of the generator is a default rate by another name: moves from one rating to another,
over the time spent in the first. Default is the last state, and is never left.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import expm, expm_frechet

from volfit.arrays import Array
from volfit.credit.estimating.hazard import Cumulative
from volfit.credit.estimating.waves import Spread
from volfit.flags import Flag
from volfit.options.credit import require_horizon

_ROUNDING = 1e-13  # of a matrix exponential


@dataclass(frozen=True, eq=False)
class Migration:
    counts: pd.DataFrame  # moves from row to column
    exposure: pd.Series  # years
    std_errors: pd.DataFrame  # of the generator, with its waves; NaN where no such move was seen

    @classmethod
    def of(cls, states: list[str], counts: Array, exposure: Array) -> "Migration":
        """From totals with a last axis for the calendar years."""
        kept = (exposure.sum(axis=1) > 0) | (counts.sum(axis=(0, 2)) > 0)
        kept[-1] = True
        counts, exposure, names = counts[np.ix_(kept, kept)], exposure[kept], pd.Index(states)[kept]
        moves = counts + np.eye(len(names), dtype=int)[..., None] * counts.sum(axis=1)[:, None]
        errors = np.full(counts.shape[:2], np.nan)
        for held, to in np.argwhere(moves.any(axis=2)):
            events, years = moves[held, to], exposure[held]
            errors[held, to] = Spread.of(events, years).std_error(events.sum(), years.sum() or 1)
        axes = names.rename("from"), names.rename("to")
        return cls(
            pd.DataFrame(counts.sum(axis=2), *axes),
            pd.Series(exposure.sum(axis=1), axes[0]),
            pd.DataFrame(errors, *axes),
        )

    @property
    def flags(self) -> list[Flag]:
        unheld = self.exposure.index[:-1][self.exposure.iloc[:-1] == 0]
        message = (
            f"No time was spent in {', '.join(unheld)}, so the matrices show no way out of it. If "
            "it is a default or a withdrawal, list it in default_labels or withdrawn_labels."
        )
        return [Flag("no_exposure", message)] if len(unheld) else []

    @property
    def generator(self) -> pd.DataFrame:
        """Rates a year. Each row sums to 0."""
        moves = self.counts - np.diag(self.counts.sum(axis=1))
        return moves.div(self.exposure.where(self.exposure > 0, 1), axis=0)

    def transition(self, years: float = 1) -> pd.DataFrame:
        """The probability of being in each column's state after some years in all."""
        matrix = expm(self.generator.to_numpy() * require_horizon(years)).clip(0, 1)
        return pd.DataFrame(matrix, self.counts.index, self.counts.columns)

    def to_dict(self, horizons: Sequence[float]) -> dict[str, Any]:
        return {
            "states": self.exposure.index.tolist(),
            "exposure": self.exposure.tolist(),
            "counts": self.counts.to_numpy().tolist(),
            "generator": self.generator.to_numpy().tolist(),
            "std_errors": self.std_errors.to_numpy().tolist(),
            "transitions": [
                {"years": years, "matrix": self.transition(years).to_numpy().tolist()}
                for years in horizons
            ],
        }


def totals(size: int, held: Array, years: Array, moves: Array) -> tuple[Array, Array]:
    """The moves from each state to each other, and the years spent in each."""
    cells = (held * size + moves)[moves >= 0]
    return np.bincount(cells, minlength=size**2).reshape(size, size), np.bincount(held, years, size)


def through_migration(counts: Array, exposure: Array, start: Array, years: float) -> Cumulative:
    """For names spread over the ratings as `start`. Its variance is by the delta method."""
    per_year = np.divide(1, exposure, out=np.zeros(exposure.size), where=exposure > 0)
    generator = (counts - np.diag(counts.sum(axis=1))) * per_year[:, None]
    alive = np.append(np.ones(exposure.size - 1), 0)
    transposed, slopes = expm_frechet(generator.T * years, np.outer(start, alive) * years)
    surviving = float(np.clip(alive @ transposed @ start, _ROUNDING, 1))
    # One more move takes from the diagonal what it adds to its own cell.
    weights = (slopes.diagonal()[:, None] - slopes) * per_year[:, None] / surviving
    value = -np.log(surviving) if surviving < 1 - _ROUNDING else 0.0
    return Cumulative(float(value), float(np.sum(weights**2 * counts)), weights[:, -1].max())
