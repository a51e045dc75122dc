"""Correlations over time."""

from typing import cast

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from volfit.display import axes_for

_MOST_LINES = 10


def plot(title: str, paths: pd.DataFrame, ax: Axes | None) -> Figure:
    """A line per pair; or, of many pairs, their mean and spread."""
    axes = axes_for(ax, title, ylabel="correlation, in sample")
    if paths.shape[1] <= _MOST_LINES:
        drawn = axes.plot(paths.index, paths.to_numpy(), linewidth=1)
        labels = [f"{first} and {second}" for first, second in paths.columns]
    else:
        low, high = paths.quantile([0.1, 0.9], axis=1).to_numpy()
        band = axes.fill_between(paths.index, low, high, color="0.85")
        drawn = [*axes.plot(paths.index, paths.mean(axis=1), linewidth=1), band]  # type: ignore[list-item]
        labels = [f"mean of {paths.shape[1]:,} pairs", "10th to 90th percentile"]
    for text in axes.legend(drawn, labels).get_texts():
        text.set_parse_math(False)
    return cast(Figure, axes.figure)
