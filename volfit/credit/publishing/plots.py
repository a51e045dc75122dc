"""A book's defaults by age, or by year."""

from typing import TYPE_CHECKING

import numpy as np

from volfit.credit.estimating.rates import Rate
from volfit.display import axes_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot(rate: Rate, ax: "Axes | None") -> "Axes":
    from matplotlib import ticker

    ax = axes_for(ax)
    (_by_year if rate.book.spells.ages is None else _by_age)(rate, ax)
    ax.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    ax.set_ylim(bottom=0)
    ax.legend()
    return ax


def _by_age(rate: Rate, ax: "Axes") -> None:
    curve = rate.curve()
    curve = curve.iloc[:: len(curve) // 2000 + 1]

    def steps(column: str) -> tuple[list[float], list[float]]:
        values = [0, *curve[column]]
        return [0, *curve.index, rate.oldest], [*values, values[-1]]

    ax.step(*steps("kaplan_meier"), where="post", label="Kaplan-Meier: if none were repaid")
    ax.fill_between(*steps("low"), steps("high")[1], step="post", alpha=0.15)
    if "incidence" in curve:
        ax.step(*steps("incidence"), where="post", label="Cumulative incidence: as some are repaid")
    ages = np.linspace(0, min(rate.oldest, 1000), 100)
    label = f"PD ({rate.basis.replace('_', ' ')})"
    ax.plot(ages, [*map(rate.pd, ages)], "--", color="grey", label=label)
    ax.set(title="Defaults by age", xlabel="Age, years", ylabel="Share defaulted")


def _by_year(rate: Rate, ax: "Axes") -> None:
    years = rate.by_year()
    errors = [years["rate"] - years["low"], years["high"] - years["rate"]]
    ax.errorbar(years.index, years["rate"], errors, fmt="o", label="The year's rate")
    ax.axhline(rate.rate, color="grey", linestyle="--", label="Long-run rate")
    ax.axhspan(*rate.interval(rate.book.options.level), color="grey", alpha=0.15)
    ax.locator_params(axis="x", integer=True)
    ax.set(title="Defaults by year", xlabel="Year", ylabel="Rate a year")
