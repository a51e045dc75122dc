"""The residual bootstrap: rebuild the series from resampled shocks, and refit each copy."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from volfit.display import Shown, Summary
from volfit.errors import InputError, SettingError
from volfit.fitting.search.climbing import climb
from volfit.fitting.search.estimation import Estimation
from volfit.fitting.specification.batch import batch_size, prepare
from volfit.fitting.specification.sample import Sample
from volfit.forecasting.paths import Process
from volfit.inference.intervals import require_level
from volfit.options.declaring import require_count
from volfit.risk import generator

MOST_REPLICATES = 100_000


@dataclass(frozen=True, repr=False)
class Bootstrap(Shown):
    """Estimates from refits to resampled residuals."""

    params: pd.DataFrame  # a row for each replicate that reached a peak
    failed: int

    def std_errors(self) -> pd.Series:
        return self.params.std()

    def interval(self, level: float = 0.95) -> pd.DataFrame:
        """Percentile intervals."""
        require_level(level)
        ends = self.params.quantile([0.5 - level / 2, 0.5 + level / 2])
        return ends.T.set_axis(["low", "high"], axis=1)

    def summary(self) -> Summary:
        title = f"Bootstrap of {len(self.params):,} replicates, and {self.failed:,} that failed"
        table = self.interval().add_suffix(" (95%)")
        return Summary(title, [self.std_errors().to_frame("std error").join(table)])


def bootstrap(estimation: Estimation, sample: Sample, replicates: int, seed: int) -> Bootstrap:
    require_count("replicates", replicates, 2, MOST_REPLICATES)
    if estimation.specification.model.takes_realised:
        raise SettingError(
            f"vol {estimation.specification.model.vol!r} has no bootstrap, which rebuilds the "
            "returns alone, for a fit in one step. Use its sandwich errors."
        )
    if not estimation.review.has_maximum:
        raise InputError(f"There is no maximum to bootstrap from. {estimation.review.flags[0]}")
    optimum = estimation.optimum
    engine, equations = optimum.engine, optimum.equations
    z, volatility = optimum.filtered
    e = z * volatility
    first = equations.first_state(optimum.theta, optimum.given, lambda f: np.mean(f(e)))
    process = Process(equations, optimum.theta, first)
    pool, draws = (z - z.mean()) / z.std(), generator(seed, str(sample.name))

    rows, together = [], 4 * batch_size(optimum.days)
    for done in range(0, replicates, together):
        count = min(together, replicates - done)
        if equations.volatility.regimes == 1:
            shocks = draws.choice(pool, (count, optimum.days))
        else:  # shuffled residuals would have no regimes
            shocks = process.shocks.sample(draws, count, optimum.days)
        paths = process.simulate(shocks, optimum.batch.data[0, 1:].T, optimum.scale).returns
        paths = paths[np.abs(paths).max(axis=1) < 1e50]  # an explosive path counts as failed
        columns = np.repeat(sample.columns[None], len(paths), axis=0)
        columns[:, 0, -optimum.days :] = paths
        batch = prepare(estimation.specification, columns)
        truth = np.broadcast_to(optimum.peak.point.x, (len(batch), 1, engine.size))
        best = climb(batch, truth, 1e-5).highest()
        rows.append(batch.filtered(best.inputs).params[best.arrived])
    params = pd.DataFrame(np.concatenate(rows), columns=estimation.specification.names)
    return Bootstrap(params, replicates - len(params))
