"""What a series' recent runs estimated and published, as the arrays that its charts draw."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from volfit.arrays import Array
from volfit.assessment.records import SeriesResult
from volfit.ingest.series.quotes import day_number
from volfit.store.records import Outline


@dataclass(frozen=True)
class History:
    dates: Array  # of the runs that estimated the same model as the last
    params: dict[str, Array]  # two rows: their estimates, and their errors or NaN
    var: dict[str, dict[int, float | None]]  # over one day: by side, then by the last day seen

    @classmethod
    def of(cls, past: Sequence[tuple[date, Outline | SeriesResult]]) -> "History":
        """From each run's date and result, oldest first."""
        now, same = past[-1][1].estimate, {}
        var: dict[str, dict[int, float | None]] = defaultdict(dict)
        for day, result in past:
            if now and result.estimate and result.estimate.model == now.model:
                same[day_number(day)] = result.estimate
            for figure in result.risk:
                if figure.horizon == 1 and result.last_date is not None:
                    var[figure.side][day_number(result.last_date)] = figure.var
        columns = [e.params for e in same.values()], [e.std_errors for e in same.values()]
        params = {
            name: np.array([[each.get(name) for each in column] for column in columns], float)
            for name in (now.params if now else ())
        }
        return cls(np.array(list(same), np.int64).view("M8[D]"), params, var)

    def published(self, days: Array, side: str) -> Array:
        """Each run's VaR, on the first of these days after the last one that it saw."""
        made_on, var = self.var[side], np.full(days.size, np.nan)
        places = np.flatnonzero(np.isin(days[:-1], list(made_on)))
        var[places + 1] = [made_on[day] for day in days[places].tolist()]
        return var
