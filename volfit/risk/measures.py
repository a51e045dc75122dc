"""VaR and ES of one series: from its residuals, a quantile function or simulated paths.

History has nothing to say beyond its worst days. When filtered historical simulation is asked for
such a level, it continues with a Pareto tail that has no ceiling and never falls below the figures
at the sample's edge, and the result says so.
"""

from collections.abc import Callable
from functools import partial
from math import sqrt

import numpy as np

from volfit.arrays import Array, is_padding
from volfit.flags import Flag
from volfit.options.risk import require_paths
from volfit.risk import empirical
from volfit.risk.pareto import LIGHTEST_SHAPE, ParetoTail, fit_pareto_tail, fit_pareto_tails
from volfit.risk.sampling import panel_days
from volfit.risk.spec import Risk, RiskSpec, as_percent

Loss = Callable[[Array], Array]  # from shocks on the losing side, in standard deviations

# Equally likely points of a continuous tail, as shares of its probability. Stopping at the last
# midpoint matters: exp() of a power tail has no mean, so a short's exact ES in money is infinite.
_TAIL_GRID = (np.arange(2000) + 0.5) / 2000


def one_day_risk(
    spec: RiskSpec, residuals: Array, mean: float = 0.0, volatility: float = 1.0
) -> Risk:
    """From a sample, for a day whose outcome is mean + volatility * a standardised residual."""
    shocks = spec.sign * residuals
    tail = _pareto_tail(spec, shocks) if uses_pareto(spec, shocks.size) else None
    var, _, es = _figures(
        spec, shocks, tail, lambda shock: spec.losses(mean + volatility * spec.sign * shock)
    )
    if tail is None:
        return spec.answer(var, es)
    return spec.answer(var, es, flags=extrapolation(spec, shocks.size), method="gpd")


def window_risk(
    spec: RiskSpec, residuals: Array, outcomes: Array, sizes: Array | None = None
) -> Array:
    """For a backtest by fhs or gpd: a row of residuals and one standardised outcome a day.

    Gives four rows, in standard deviations: the VaR, the VaR at the ES's level, the ES, and the
    chance of a loss as bad as the outcome. A day whose tail cannot be fitted has NaN in the first
    three. With `sizes`, only so many at the end of each row count.
    """
    if sizes is not None and sizes.min() < residuals.shape[1]:
        return _padded_risk(spec, residuals, outcomes, sizes)
    shocks, realised, size = spec.sign * residuals, spec.sign * outcomes, residuals.shape[1]
    chance = 1 - empirical.empirical_cdf(shocks, realised)
    if not uses_pareto(spec, size):
        return np.array([*_figures(spec, shocks, None), chance])
    tail = fit_pareto_tails(shocks, _lightest_shape(spec))
    if spec.method == "gpd" or not empirical.supports(spec.levels[1], size):
        chance = np.where(realised > tail.threshold, tail.chance_beyond(realised), chance)
    return np.array([*np.where(np.isnan(tail.shape), np.nan, _figures(spec, shocks, tail)), chance])


def _padded_risk(spec: RiskSpec, residuals: Array, outcomes: Array, sizes: Array) -> Array:
    if uses_pareto(spec, sizes.min()):
        rows = zip(residuals[:, None], outcomes[:, None], sizes, strict=True)
        return np.hstack([window_risk(spec, row[:, -size:], each) for row, each, size in rows])
    shocks = spec.sign * residuals
    shocks[is_padding(sizes, shocks.shape[1])] = -np.inf
    chance = 1 - empirical.empirical_cdf(shocks, spec.sign * outcomes, sizes)
    figures = map(partial(_at_ranks, spec), _ranked(spec, shocks), sizes.tolist())
    return np.array([*np.transpose([*figures]), chance])


def _figures(
    spec: RiskSpec, shocks: Array, tail: ParetoTail | None, loss: Loss = np.asarray
) -> tuple[Array, Array, Array]:
    """The VaR, the VaR at the ES's level, and the ES. This reorders the shocks."""
    level, es_level = spec.levels
    if tail is not None:
        by_level = {each: _with_tail(spec, each, shocks, tail, loss) for each in {level, es_level}}
        return by_level[level][0], by_level[es_level][0], by_level[es_level][1]
    empirical.require_support(max(spec.levels), shocks.shape[-1], "Use a longer window, or gpd.")
    return _at_ranks(spec, loss(_ranked(spec, shocks)), shocks.shape[-1])


def _ranked(spec: RiskSpec, shocks: Array) -> Array:
    """As many of the worst as the levels take."""
    size = shocks.shape[-1]
    count = int(empirical.tail_size(min(spec.levels), size)) + 1
    shocks.partition(size - count)  # in place: a second copy would cost more than the rest
    return empirical.worst(shocks[..., -count:], count)


def _at_ranks(spec: RiskSpec, ranked: Array, size: int) -> tuple[Array, Array, Array]:
    var_rank, es_rank = (empirical.tail_size(each, size) for each in spec.levels)
    var, es_var = (empirical.loss_at(ranked, rank) for rank in (var_rank, es_rank))
    return var, es_var, empirical.mean_to(ranked, es_rank)


def _with_tail(
    spec: RiskSpec,
    level: float,
    shocks: Array,
    tail: ParetoTail,
    loss: Loss,
) -> Array:
    """VaR and ES at one level, where the Pareto tail stands in for the sample's worst shocks."""
    size = shocks.shape[-1]

    def from_tail(probability: Array | float) -> Array:
        if spec.amount is None:
            es = loss(tail.mean_beyond(probability))
        else:
            es = loss(tail.loss(probability * _TAIL_GRID)).mean()
        return np.array([loss(tail.loss(probability)), es])

    def from_sample(level: float) -> Array:
        return np.array(empirical.empirical_var_es(loss(shocks), level, level))

    if spec.method == "fhs":
        if empirical.supports(level, size):
            return from_sample(level)
        edge = 1 - empirical.FEWEST_IN_TAIL / (size + 1)
        return np.maximum(from_tail(1 - level), from_sample(edge))
    inside = np.less(tail.probability, 1 - level)
    if not inside.any():
        return from_tail(1 - level)
    # Inside the threshold the sample speaks, and the tail replaces only its own part.
    beyond = shocks > np.expand_dims(tail.threshold, -1)
    replaced = (loss(shocks).sum(axis=-1, where=beyond) + loss(tail.threshold)) / (size + 1)
    var, es = from_sample(level)
    es = es + (tail.probability * from_tail(tail.probability)[1] - replaced) / (1 - level)
    return np.where(inside, [var, es], from_tail(1 - level))


def quantile_risk(spec: RiskSpec, quantile: Callable[[Array], Array]) -> Risk:
    """From the outcome's quantile function, converting to money before the tail is averaged."""
    level, es_level = spec.levels
    tails = np.append(1 - level, (1 - es_level) * _TAIL_GRID)
    losses = spec.losses(quantile(tails if spec.sign < 0 else 1 - tails))
    return spec.answer(losses[0], losses[1:].mean())


def draw_shocks(spec: RiskSpec, residuals: Array, paths: int, rng: np.random.Generator) -> Array:
    """Resampled residuals, paths by horizon; with both tails from Pareto fits where needed."""
    days = panel_days(residuals.size, spec.horizon, paths, rng)
    shocks = residuals[days]
    if uses_pareto(spec, residuals.size):
        for sign in (-1, 1):
            tail = _pareto_tail(spec, sign * residuals)
            beyond = (sign * residuals > tail.threshold)[days]
            shocks[beyond] = sign * tail.draw(int(beyond.sum()), rng)
    return shocks


def simulated_risk(spec: RiskSpec, outcomes: Array, sample_size: int | None = None) -> Risk:
    """From each path's outcome over the whole horizon, with Monte Carlo standard errors.

    `sample_size` is the number of residuals behind `draw_shocks`, where the shocks came from it.
    """
    paths = outcomes.size
    require_paths(paths, 1, max(spec.levels))
    var_rank, es_rank = (empirical.tail_size(level, paths) for level in spec.levels)
    rank_error = sqrt(var_rank * spec.level)  # binomial
    ranked = empirical.worst(
        spec.losses(outcomes), int(max(var_rank + 2 * rank_error, es_rank)) + 1
    )

    # The error of a rank, times the spacing of the losses within two such errors of it.
    above, below = (empirical.loss_at(ranked, var_rank + k * rank_error) for k in (-2, 2))
    # To first order, ES varies only through the mean of the excesses over its own quantile.
    excesses = ranked[: int(es_rank)] - empirical.loss_at(ranked, es_rank)
    es_error = sqrt(excesses @ excesses - excesses.sum() ** 2 / paths) / es_rank

    var, es = empirical.loss_at(ranked, var_rank), empirical.mean_to(ranked, es_rank)
    errors = (float(above - below) / 4, es_error)
    if sample_size is not None and uses_pareto(spec, sample_size):
        return spec.answer(var, es, errors, extrapolation(spec, sample_size), "gpd")
    return spec.answer(var, es, errors)


def uses_pareto(spec: RiskSpec, sample_size: int) -> bool:
    beyond_sample = not empirical.supports(max(spec.levels), sample_size)
    return spec.method == "gpd" or (spec.method == "fhs" and beyond_sample)


def _pareto_tail(spec: RiskSpec, losses: Array) -> ParetoTail:
    return fit_pareto_tail(losses, _lightest_shape(spec))


def _lightest_shape(spec: RiskSpec) -> float:
    return LIGHTEST_SHAPE if spec.method == "gpd" else 0.0


def extrapolation(spec: RiskSpec, sample_size: int) -> tuple[Flag, ...]:
    level = max(spec.levels)
    if empirical.supports(level, sample_size):
        return ()
    message = (
        f"A level of {as_percent(level)} is beyond what {sample_size:,} days can show (it takes "
        f"{empirical.size_needed(level):,}), so the figure is extrapolated by a Pareto tail."
    )
    return (Flag("extrapolated", message),)
