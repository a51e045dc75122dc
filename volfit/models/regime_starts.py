"""Where the search for regimes sets out from.

A start gives each regime the alpha, beta and variance of a GARCH(1,1), and its chance of ending.
"""

from collections.abc import Sequence

import numpy as np

Start = Sequence[Sequence[float]]

# Maxima of real series, two regimes to a row. Each in turn was the one from which the most other
# series reached their own best, among the tuning windows of benchmarks/regimes.py.
_PEAKS = """
    0.163  0.403  0.464  0.0765 0.0107 0.94   1.35   0.0403
    0.414  0      0.887  0.03   0.0411 0.956  1.11   0.00327
    0.0142 0.983  0.02   0.565  0.271  0.715  4.26   0.746
    0.0128 0.97   0.514  0.0231 0.0108 0.987  16     0.312
    0.0455 0.395  0.759  0.00111 0.049  0.796  1.66   0.0017
    0.0851 0.857  0.827  0.0239 0.00445 0.993  0.046  0.0388
    0.209  0.789  4.06   0.99   0.0144 0.954  0.868  0.605
    0.342  0.656  24.4   0.00539 0.132  0.646  1.09   0.00751
    0.002  0.996  0.02   0.0479 0.298  0.261  0.582  0.0572
    0.00211 0.986  0.176  0.746  0.148  0.421  1.8    0.648
    0.0466 0.838  0.517  0.0135 0.0533 0.944  50     0.13
    0.322  0.014  0.0845 0.985  0.0259 0.949  1.29   0.2
    0.104  0.34   0.316  0.00888 0.0526 0      1.07   0.0103
    0.15   0.845  0.02   0.927  0.0476 0.934  0.649  0.587
    0.156  0.842  1.24   0.114  0.0477 0.906  1.09   0.0232
    0.0666 0.796  0.666  0.0151 0.0575 0.939  1.96   0.0109
    0.0187 0.973  0.02   0.743  0.002  0.996  0.02   0.807
    0.205  0.793  2.25   0.694  0.011  0.983  0.556  0.896
    0.0762 0.651  0.742  0.843  0.00455 0.993  0.02   0.368
    0.02   0.953  0.338  0.0335 0.271  0.681  3.68   0.0345
    0.326  0.601  1.05   0.134  0.0227 0.968  0.565  0.0625
    0.503  0.084  0.415  0.109  0.0584 0.914  1.66   0.0616
    0.314  0.425  0.474  0.0139 0.141  0.853  11.4   0.00812
    0.5    0.319  0.672  0.187  0.0281 0.965  1.01   0.0672
"""
# A drift to nothing, a slow regime, a usual one, and one without memory.
SHAPES = (0.002, 0.993, 0.05), (0.01, 0.988, 1.0), (0.08, 0.88, 1.0), (0.2, 0.1, 1.0)
# Variances that ignore the shocks, and only fall or grow. On a short sample they are often best.
DRIFTS = (0.0, 0.998, 0.01), (0.0, 0.9999, 15.0), (0.0, 0.9999, 200.0), (0.0, 0.9999, 3000.0)
_CHAINS = (0.002, 0.002), (0.03, 0.01), (0.01, 0.04), (0.2, 0.1), (0.1, 0.4), (0.5, 0.9)
_JUMPS = (0.01, 0.9), (0.9, 0.05)


def drawn(random: np.random.Generator, regimes: int) -> Start:
    """For each regime, any memory and reaction, a variance, and a stay of 1 to 1,000 days."""
    found = []
    for variance in np.sort(np.exp(random.uniform(np.log(0.1), np.log(10), regimes))):
        persistence = 1 - np.exp(random.uniform(np.log(0.002), np.log(0.9)))
        alpha = persistence * np.exp(random.uniform(np.log(0.005), np.log(0.6)))
        ending = np.exp(random.uniform(np.log(0.001), np.log(0.95)))
        found.append((alpha, persistence - alpha, variance, ending))
    return found


def fresh(regimes: int) -> list[Start]:
    """The likeliest first."""
    random, peaks = np.random.default_rng(0), np.array(_PEAKS.split(), float).reshape(-1, 2, 4)
    if regimes == 2:
        return [*peaks.tolist(), *(drawn(random, 2) for _ in range(16))]
    return [[*peak, *drawn(random, 1)] for _ in range(4) for peak in peaks.tolist()]


def chains(regimes: int) -> list[Sequence[float]]:
    """The regimes' chances of ending, the calmest's first."""
    return [np.geomspace(*pair, regimes).tolist() for pair in (*_CHAINS, *_JUMPS)]
