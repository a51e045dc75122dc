"""What a series' recent runs estimated and published, as the arrays that its charts draw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from volfit.arrays import Array
from volfit.store.outlines import Outline


@dataclass(frozen=True)
class PastRuns:
    dates: Array  # of the runs that estimated the same model as the last
    params: dict[str, Array]  # two rows: their estimates, and their errors or NaN
    var: dict[str, dict[int, float | None]]  # by side, then by the last day seen

    @classmethod
    def of(cls, past: Sequence[Outline]) -> "PastRuns":
        """Oldest first, and ending with the run's own."""
        now = past[-1]
        same = [one for one in past if one.model == now.model and one.names == now.names]
        numbers = np.frombuffer(b"".join(one.numbers for one in same))
        return cls(
            np.array([one.as_of for one in same]).astype("M8[D]"),
            dict(zip(now.names, numbers.reshape(len(same), 2, len(now.names)).T, strict=True)),
            {s: {one.made_on: one.var[s] for one in past if s in one.var} for s in now.var},
        )

    def published(self, days: Array, side: str) -> Array:
        """Each run's VaR, on the first of these days after the last one that it saw."""
        made_on, var = self.var[side], np.full(days.size, np.nan)
        places = np.flatnonzero(np.isin(days[:-1], list(made_on)))
        var[places + 1] = [made_on[day] for day in days[places].tolist()]
        return var
