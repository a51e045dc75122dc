"""Tests of what a volatility model leaves unexplained, each with a plain reading.

They need only the standardised residuals, each day's scores and each day's probability-integral
transform (the fitted distribution function at the residual), so they know no model.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.legendre import legvander
from scipy.special import chdtrc

from volfit.arrays import Array
from volfit.errors import InputError

SIGNIFICANCE = 0.05
_LAGS = 10
_ARCH_LAGS = 5
_SHAPE_MOMENTS = 4
_FEWEST_DAYS = 30

Row = tuple[float, float, str]  # statistic, p-value, reading


def diagnose(
    residuals: Array, scores: Array, pit: Array, names: Sequence[str] = (), arma_terms: int = 0
) -> pd.DataFrame:
    """A row per test: statistic, p_value and reading. The last two only describe the tails.

    `scores` has a row for each estimated parameter, which `names` may name. `arma_terms` is the
    number of estimated AR and MA coefficients.
    """
    if residuals.size < _FEWEST_DAYS:
        raise InputError(f"Diagnostics take {_FEWEST_DAYS} days or more; got {residuals.size}.")
    if not np.isfinite(residuals @ residuals + scores.sum() + pit.sum()):
        raise InputError("Diagnostics need a fit whose residuals and scores are finite.")
    squares = residuals * residuals
    if np.ptp(squares[_ARCH_LAGS:]) == 0:
        raise InputError("Diagnostics need residuals that vary in size.")
    rows = {
        "ljung_box": _row(
            *ljung_box(residuals, arma_terms),
            "No autocorrelation is left in the residuals.",
            "The residuals are autocorrelated: try AR or MA terms in the mean.",
        ),
        "ljung_box_squares": _row(
            *ljung_box(squares, 0),
            "No volatility clustering is left in the squared residuals.",
            "The squared residuals still cluster: try more lags or another volatility model.",
        ),
        "arch_lm": _row(
            *_arch_lm(squares),
            "Recent shocks do not predict the size of the next residual.",
            "Recent shocks still predict the size of the next residual: try more lags.",
        ),
        "sign_bias": _sign_bias(residuals, squares),
        "nyblom": _nyblom(scores, names),
        "goodness_of_fit": _goodness_of_fit(pit, scores),
        "kurtosis": _kurtosis(residuals),
        "tail_index": _tail_index(residuals),
    }
    columns = zip(
        ("statistic", "p_value", "reading"), zip(*rows.values(), strict=True), strict=True
    )
    return pd.DataFrame(dict(columns), index=pd.Index(rows, name="test"))


def _row(statistic: float, p_value: float, passes: str, fails: str) -> Row:
    return float(statistic), float(p_value), fails if p_value < SIGNIFICANCE else passes


def _unit_length(rows: Array) -> Array:
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return rows / np.where(lengths > 0, lengths, 1)[:, None]


def _standardise(rows: Array) -> Array:
    return _unit_length(rows - rows.mean(axis=1, keepdims=True))


def _orthonormal(rows: Array) -> Array:
    """Orthonormal rows that span rows of unit length, without the redundant directions."""
    values, vectors = np.linalg.eigh(rows @ rows.T)
    kept = values > 1e-10
    return (vectors[:, kept] / np.sqrt(values[kept])).T @ rows


def ljung_box(values: Array, fitted_terms: int) -> tuple[float, float]:
    days, centred = values.size, _standardise(values[None])[0]
    lags = np.arange(1, min(max(_LAGS, 2 * fitted_terms), days - 1) + 1)
    correlations = np.array([centred[lag:] @ centred[:-lag] for lag in lags])
    statistic = days * (days + 2) * np.sum(correlations**2 / (days - lags))
    return statistic, chdtrc(lags.size - fitted_terms, statistic)


def _arch_lm(squares: Array) -> tuple[float, float]:
    """Engle's test: the days times the R² of each square on the last few."""
    rows = _standardise(sliding_window_view(squares, squares.size - _ARCH_LAGS))
    correlations = _orthonormal(rows[:-1]) @ rows[-1]
    statistic = rows.shape[1] * correlations @ correlations
    return statistic, chdtrc(_ARCH_LAGS, statistic)


def _sign_bias(residuals: Array, squares: Array) -> Row:
    """Engle and Ng's joint test: squares on the last residual's sign, and its size by sign."""
    last, target = residuals[:-1], _standardise(squares[None, 1:])[0]
    regressors = _standardise(np.array([last < 0, np.minimum(last, 0), np.maximum(last, 0)]))
    correlations = _orthonormal(regressors) @ target
    statistic = last.size * correlations @ correlations
    strongest = int(np.argmax(np.abs(alone := regressors @ target)))
    cause = ("falls", "large falls", "large rises")[strongest]
    understated = (alone[strongest] > 0) != (cause == "large falls")  # whose regressor is negative
    return _row(
        statistic,
        chdtrc(correlations.size, statistic),
        "The model responds to falls and to rises as the data do.",
        f"Volatility is {'under' if understated else 'over'}stated after {cause}: "
        "try another response to shocks, such as gjr, egarch or aparch.",
    )


def _nyblom(scores: Array, names: Sequence[str]) -> Row:
    """Nyblom's joint test: do the running sums of the scores wander too far from zero?"""
    scores = _standardise(scores)  # centred, as those of a parameter on its bound do not sum to 0
    directions = _orthonormal(scores)
    if not directions.size:
        return np.nan, np.nan, "No parameter was estimated, so none can drift."
    statistic = float(np.square(directions.cumsum(axis=1)).mean(axis=1).sum())
    p_value = nyblom_p_value(statistic, len(directions))
    culprit = ""
    if p_value < SIGNIFICANCE and len(names):
        culprit = f", {names[np.square(scores.cumsum(axis=1)).sum(axis=1).argmax()]} most of all"
    return _row(
        statistic,
        p_value,
        "The parameters are stable over the sample.",
        f"The parameters drift over the sample{culprit}: try a shorter window.",
    )


def nyblom_p_value(statistic: float, parameters: int) -> float:
    """The upper tail of the integral of that many squared Brownian bridges, to about 1e-10."""
    period, frequencies, weights = _bridge_inversion(parameters)
    if statistic >= period:
        return 0.0
    return float(np.clip(0.5 + (weights @ np.exp(-1j * statistic * frequencies)).imag, 0, 1))


@cache
def _bridge_inversion(bridges: int) -> tuple[float, Array, Array]:
    """Davies' midpoint rule for the characteristic function (w/sinh w)^(bridges/2), w² = -2it.

    Its only errors are the mass beyond `period` and the terms dropped, both negligible.
    """
    period = 6 + bridges / 2
    midpoints = np.arange(5000) + 0.5
    frequencies = 2 * np.pi / period * midpoints
    w = np.sqrt(-2j * frequencies)
    log_ratio = np.log(2 * w) - w - np.log1p(-np.exp(-2 * w))  # with no branch cut in the way
    weights = np.exp(bridges / 2 * log_ratio) / (np.pi * midpoints)
    kept = np.abs(weights) > 1e-14
    return period, frequencies[kept], weights[kept]


def _goodness_of_fit(pit: Array, scores: Array) -> Row:
    """Neyman's smooth test that the transforms are uniform, allowing for estimation.

    Fitting pulls the transforms towards uniform, so that Kolmogorov-Smirnov and Anderson-Darling
    hardly ever reject. Here each moment is first cleared of the part that the scores explain.
    What is left of the first two is small and erratic, so dividing by its variance would reject
    far too often: the moments keep Neyman's equal weights, with Satterthwaite's p-value.
    """
    degrees = np.arange(1, _SHAPE_MOMENTS + 1)
    moments = legvander(2 * pit - 1, _SHAPE_MOMENTS).T[1:] * np.sqrt(2 * degrees + 1)[:, None]
    directions = _orthonormal(_unit_length(scores))
    moments -= moments @ directions.T @ directions
    statistic = np.square(moments.sum(axis=1)).sum() / pit.size
    covariance = moments @ moments.T / pit.size
    scale = np.square(covariance).sum() / covariance.trace()
    low, high = np.count_nonzero(pit < 0.01) / pit.size, np.count_nonzero(pit > 0.99) / pit.size
    return _row(
        statistic,
        chdtrc(covariance.trace() / scale, statistic / scale),
        "The distribution fits the residuals.",
        f"The distribution does not fit ({low:.1%} of days lie in its lowest 1%, {high:.1%} in "
        "its highest): try another, and take VaR from the residuals themselves (fhs).",
    )


def _kurtosis(residuals: Array) -> Row:
    squares = np.square(residuals - residuals.mean())
    kurtosis = float(squares @ squares / squares.size / squares.mean() ** 2)
    reading = f"The residuals' kurtosis is {kurtosis:.1f}, against the normal's 3."
    if kurtosis > 3 + 2 * np.sqrt(24 / squares.size):
        reading += " The tails are heavy: a normal VaR would be too low far out."
    return kurtosis, np.nan, reading


def _tail_index(residuals: Array) -> Row:
    """Hill's estimate, from the root of n largest sizes. Moments of that order are infinite."""
    count = int(np.sqrt(residuals.size))
    edge, *largest = np.sort(np.abs(residuals))[-count - 1 :]
    if not 0 < edge < largest[-1]:
        return np.nan, np.nan, "Too few residuals differ in size to give a tail index."
    index = float(1 / np.log(np.array(largest) / edge).mean())
    error = index / np.sqrt(count)
    reading = (
        f"The {count} largest residuals have a tail index of {index:.1f} (error {error:.1f}); "
        "lower is heavier."
    )
    if index + error < 4:
        reading += " Under 4 the kurtosis is infinite, and a normal fit's errors are unreliable."
    return index, np.nan, reading


def qq_ranks(size: int, points: int) -> Array:
    """Those that a Q-Q plot draws: so many at each end, and as many spread between."""
    tail = np.arange(min(points, size))
    return np.unique([tail, size - 1 - tail, np.linspace(0, size - 1, tail.size).astype(int)])
