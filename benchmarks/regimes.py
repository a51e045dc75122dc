"""Markov switching, GARCH-MIDAS and score-driven volatility: `python -m benchmarks.regimes [part]`.

Of every panel, the columns in even places are for tuning, and those in odd places are reported.
"""

import numpy as np

import volfit
from benchmarks.reference import PANELS, panel
from volfit.fitting.search.climbing import climb
from volfit.fitting.search.regimes import has_collapsed
from volfit.fitting.search.starts import moment_starts
from volfit.fitting.specification.batch import Batch, prepare
from volfit.fitting.specification.sample import checked_sample, specify

TUNING, TEST = 0, 1


def real_windows(half: int, count: int, sizes=(1000, 2500)) -> list[np.ndarray]:
    """Drawn at random, leaving out pegs and others that hardly trade."""
    random, found = np.random.default_rng(half), []
    while len(found) < count:
        columns, size = [*panel(random.choice(PANELS)).values()][half::2], random.choice(sizes)
        returns = columns[random.integers(len(columns))]
        if len(returns) >= size:
            window = returns[(start := random.integers(len(returns) - size + 1)) : start + size]
            if np.mean(window == 0) < 0.3:
                found.append(100 * window)
    return found


def random_start(random: np.random.Generator, regimes: int) -> list[tuple[float, ...]]:
    """For each regime, any memory and reaction, a variance, and a stay of 1 to 1,000 days."""
    found = []
    for variance in np.sort(np.exp(random.uniform(np.log(0.2), np.log(5), regimes))):
        persistence = 1 - np.exp(random.uniform(np.log(0.002), np.log(0.9)))
        alpha = persistence * np.exp(random.uniform(np.log(0.005), np.log(0.6)))
        ending = np.exp(random.uniform(np.log(0.001), np.log(0.95)))
        found.append((alpha, persistence - alpha, variance, ending))
    return found


def batch_of(returns: np.ndarray, model: volfit.Model) -> Batch:
    specification = specify(model)
    return prepare(specification, checked_sample(returns, specification).columns[None])


def heights(batch: Batch, starts: list) -> np.ndarray:
    """The log-likelihood at which each start ends; -inf unless at a maximum with sound regimes."""
    equations, x = batch.engine.equations, moment_starts(batch).repeat(len(starts), axis=0)
    for row, start in zip(x, starts, strict=True):
        values = equations.volatility.start_at(start)
        row[:] = [values.get(p.name, own) for p, own in zip(equations.free, row, strict=True)]
    alone = batch.take(np.zeros(len(x), int))  # so that no start is given up for another
    climbs = climb(alone, x[:, None], 1e-5)[:, 0]
    is_sound = climbs.arrived & ~has_collapsed(alone, climbs.inputs)
    return np.where(is_sound, climbs.loglik - batch.days * np.log(batch.constant("scale")), -np.inf)
