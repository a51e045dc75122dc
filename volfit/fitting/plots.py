"""The pictures by which a fit is judged."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from statsmodels.tsa.stattools import acf

from volfit.arrays import Array
from volfit.display import axes_for
from volfit.fitting.search.optimum import Optimum

_LAGS = 20


def plot_volatility(ax: Axes, title: str, returns: pd.Series, volatility: pd.Series) -> None:
    axes_for(ax, title, ylabel="unit of the returns")
    ax.plot(returns.abs(), color="0.8", linewidth=0.5, label="absolute return")
    ax.plot(volatility, linewidth=1, label="volatility")
    ax.legend()


def plot(
    title: str,
    optimum: Optimum,
    returns: pd.Series,
    volatility: pd.Series,
    z: Array,
    chances: dict[str, pd.DataFrame],
) -> Figure:
    rows, height = ("VVV;RRR;QAN", 10) if chances else ("VVV;QAN", 7)
    figure, axes = plt.subplot_mosaic(rows, figsize=(11, height), layout="constrained")
    figure.suptitle(title, parse_math=False)
    equations, theta, scale = optimum.equations, optimum.theta, optimum.scale

    plot_volatility(axes["V"], "Volatility, in sample", returns, volatility)

    if chances:
        axes["R"].sharex(axes["V"])
        for k in chances["smoothed"].columns[1:]:
            for kind, width in ("filtered", 0.3), ("smoothed", 1.5):
                axes["R"].plot(chances[kind][k], f"C{k}", lw=width, label=f"regime {k}, {kind}")
        axes["R"].set(title="Regimes other than the calmest", ylabel="probability")
        axes["R"].legend()

    expected = equations.shocks.quantile(theta, np.arange(1, z.size + 1) / (z.size + 1))
    axes["Q"].plot(expected, np.sort(z), ".", markersize=3)
    axes["Q"].axline((0, 0), slope=1, color="0.4", linewidth=0.8)
    axes["Q"].set(title="Q-Q plot", xlabel="fitted distribution", ylabel="standardised residuals")

    lags, band = np.arange(1, _LAGS + 1), 1.96 / np.sqrt(z.size)
    for shift, name, values in ((-0.2, "residuals", z), (0.2, "their squares", z**2)):
        axes["A"].bar(lags + shift, acf(values, nlags=_LAGS)[1:], width=0.4, label=name)
    axes["A"].axhspan(-band, band, color="0.9", zorder=0, label="95% band")
    axes["A"].set(title="Autocorrelations", xlabel="lag", xticks=lags[4::5])
    axes["A"].legend()

    shocks = np.linspace(-5, 5, 201)
    axes["N"].plot(shocks * scale, equations.news_impact(theta, shocks) * scale)
    axes["N"].set(title="News impact", xlabel="today's residual", ylabel="next volatility")
    return figure
