"""Spells at risk: what every layout is read into, and all that the estimators see."""

import datetime as dt
from dataclasses import dataclass, replace
from math import nan

import numpy as np

from volfit.arrays import Array
from volfit.credit.labels import Labels
from volfit.flags import Flag
from volfit.options.credit import UNITS_A_YEAR

YEAR = UNITS_A_YEAR["days"]


@dataclass(frozen=True)
class Cures:
    """What followed first defaults. It is kept apart, as such names default far more often."""

    count: int
    redefaults: int
    exposure: float  # years at risk after a cure

    @property
    def rate(self) -> float:
        """Re-defaults a year."""
        return self.redefaults / self.exposure if self.exposure else nan


@dataclass(frozen=True, eq=False)
class Spells:
    """Each array has an entry for each spell, and is None where the records cannot tell."""

    rows: Array  # the record that it came from
    years: Array
    defaulted: Array  # whether it ended in default; for a cohort, how many did
    flags: list[Flag]
    as_of: dt.date | None = None
    opens: Array | None = None  # the day after which it ran, counted from 1970
    cohorts: Array | None = None  # or, for yearly counts, its calendar year
    ages: Array | None = None  # in years, when it opened
    repaid: Array | None = None  # whether it ended so that the loan can never default
    ratings: Labels | None = None  # the one held
    moves: Array | None = None  # the rating that it ended in, default being the last; or else -1
    cures: Cures | None = None

    def to_first_default(self, later: Array, cures: int) -> "Spells":
        """Without the `later` spells, of names that had defaulted before: those are totalled."""
        if not (cures or later.any()):
            return self
        found = Cures(cures, int(self.defaulted[later].sum()), float(self.years[later].sum()))
        kept = {
            name: values.take(np.flatnonzero(~later))
            for name, values in vars(self).items()
            if isinstance(values, np.ndarray | Labels)
        }
        return replace(self, **kept, cures=found)  # type: ignore[arg-type]
