"""Rolling forecasts from whichever candidate a run would have chosen on each day."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from volfit.fitting.rolling import roll
from volfit.fitting.specification.sample import Specification
from volfit.forecasting.rolling import Forecasts
from volfit.options.backtest import Design


def label_of_choice(criterion: str) -> str:
    return f"Best by {criterion.upper()}"


def roll_best(
    candidates: Sequence[Specification],
    criterion: str,
    returns: pd.Series,
    design: Design,
    last_good_days: int,
) -> Iterator[Forecasts]:
    rolls = [roll(one, returns, design, last_good_days) for one in candidates]
    parameters = np.array([[one.estimated] for one in candidates])
    blocks, done = [next(each) for each in rolls], np.zeros(len(rolls), int)
    while True:
        # Each candidate cuts its days into blocks of its own.
        count = min(block.mean.size - start for block, start in zip(blocks, done, strict=True))
        rows = [
            (block, slice(start, start + count)) for block, start in zip(blocks, done, strict=True)
        ]
        days = np.min([block.sizes[own] for block, own in rows], axis=0)
        logliks = days * np.array([np.asarray(block.logliks)[own] for block, own in rows])
        best = (parameters * (np.log(days) if criterion == "bic" else 2) - 2 * logliks).argmin(
            axis=0
        )
        for start, stop in pairwise([0, *np.flatnonzero(np.diff(best)) + 1, count]):
            yield blocks[best[start]].part(done[best[start]] + start, done[best[start]] + stop)
        done += count
        for place in np.flatnonzero(done == [block.mean.size for block in blocks]):
            if (following := next(rolls[place], None)) is None:
                return
            blocks[place], done[place] = following, 0
