"""The Q-Q plot and the likelihood profile, each drawn on given axes or on a new figure."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import chdtri

from volfit.arrays import Array
from volfit.display import axes_for
from volfit.inference.diagnostics import qq_ranks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_EACH_TAIL = 500  # points drawn in full at each end; the middle is thinned to as many


def quantiles(x: Array, distribution: Any, dist: str, ax: "Axes | None") -> "Axes":
    ranks = qq_ranks(x.size, _EACH_TAIL)
    fitted = distribution.ppf((ranks + 0.5) / x.size)
    ax = axes_for(ax)
    ax.plot(fitted, np.sort(x)[ranks], ".", markersize=4)
    ax.axline((fitted[0], fitted[0]), slope=1, color="grey", linewidth=1)
    ax.set(title=f"Q-Q plot: {dist}", xlabel="Fitted quantile", ylabel="Sample quantile")
    return ax


def profile(logliks: pd.Series, peak: float, level: float, df: int, ax: "Axes | None") -> "Axes":
    name = logliks.index.name
    ax = axes_for(ax)
    ax.plot(logliks.index, logliks - peak)
    cut = -chdtri(df, 1 - level) / 2
    ax.axhline(cut, color="grey", linestyle="--", label=f"{100 * level:g}% interval")
    finite = logliks.index[np.isfinite(logliks.index)]
    if finite[0] > 0 and finite[-1] > 30 * finite[0]:
        ax.set_xscale("log")
    else:
        ax.locator_params(axis="x", nbins=4)
    ax.set(
        title=f"Likelihood profile: {name}", xlabel=name, ylabel="Log-likelihood less its maximum"
    )
    ax.legend()
    return ax
