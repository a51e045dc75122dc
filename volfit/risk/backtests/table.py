"""The tests that the given columns allow, in one table with a verdict and a plain reading."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from volfit.arrays import Array
from volfit.display import counted
from volfit.errors import InputError
from volfit.options.backtest import BASEL_DAYS, FEWEST_TESTED
from volfit.options.risk import RiskOptions
from volfit.risk.backtests import coverage, shortfall
from volfit.risk.backtests.nulls import Statistic
from volfit.risk.spec import RiskSpec, as_percent

SIGNIFICANCE = 0.05
FEW_BREACHES = 5  # expected; below this a wrong model will often pass
TITLES = {
    "kupiec": "Kupiec coverage",
    "christoffersen_independence": "Christoffersen independence",
    "christoffersen_conditional_coverage": "Christoffersen conditional coverage",
    "dynamic_quantile": "Dynamic quantile",
    "traffic_light": "Basel traffic light",
    "traffic_light_last_250": "Basel traffic light, last 250 days",
    "acerbi_szekely": "Acerbi-Székely (ES)",
    "du_escanciano": "Du-Escanciano (ES)",
    "du_escanciano_conditional": "Du-Escanciano conditional (ES)",
}

_WITHIN_CHANCE = "Among so many tests this is within chance, though alone it would read:"


@dataclass(frozen=True)
class _Row:
    test: str
    outcome: Statistic
    passes: str  # the reading, either way
    fails: str
    note: str = ""
    verdict: str | None = None  # where the p-value does not decide it

    def judged(self, adjusted: float) -> dict[str, float | str]:
        fails = adjusted < SIGNIFICANCE
        reading = self.fails if fails else self.passes
        if not fails and not self.verdict and self.outcome.p_value < SIGNIFICANCE:
            reading = f"{_WITHIN_CHANCE} {self.fails}"
        return {
            "statistic": self.outcome.value,
            "p_value": self.outcome.p_value,
            "verdict": self.verdict or ("fail" if fails else "pass"),
            "reading": reading + self.note,
            "adjusted_p_value": adjusted,
            "asymptotic_p_value": self.outcome.asymptotic_p_value,
        }


def backtest_table(
    pnl: ArrayLike,
    var: ArrayLike,
    level: float = RiskOptions.level,
    *,
    es: ArrayLike | None = None,
    es_level: float | None = None,
    es_var: ArrayLike | None = None,
    pit: ArrayLike | None = None,
    period: str = "day",
) -> pd.DataFrame:
    """A row per test: statistic, p_value, verdict (pass, fail or the Basel zone) and reading.

    A test fails where its `adjusted_p_value` is under 5%, so that a right model fails any at
    most 5% of the time. `period` is what the readings call a row, such as "10-day period".

    Each column has a value per day, oldest first, and each forecast stands on the day it is for.
    `es` adds Acerbi and Székely's test, which needs `es_var`, the VaR at the ES's level, where
    the levels differ. `pit`, the forecast probability of a P&L as low as the one realised, adds
    Du and Escanciano's. Days with a missing value are left out, and the table says how many.
    """
    level, es_level = RiskSpec(level, es_level).levels
    columns, left_out = _complete_days(period, pnl=pnl, var=var, es=es, es_var=es_var, pit=pit)
    rows = list(_var_rows(columns["pnl"], columns["var"], level, left_out, period))
    if es is not None:
        threshold = columns.get("es_var", columns["var"] if es_level == level else None)
        rows.append(_acerbi_szekely_row(columns["pnl"], threshold, columns["es"], es_level, period))
    if pit is not None:
        rows.extend(_du_escanciano_rows(columns["pit"], es_level))
    adjusted = _adjusted(np.array([row.outcome.p_value for row in rows]))
    return pd.DataFrame(
        [row.judged(p_value) for row, p_value in zip(rows, adjusted, strict=True)],
        pd.Index([row.test for row in rows], name="test"),
    )


def _adjusted(p_values: Array) -> Array:
    """Benjamini and Hochberg's. Unlike Bonferroni's, they let tests that agree add their weight."""
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    scaled = p_values[order] * order.size / np.arange(1, order.size + 1)
    adjusted = np.full(p_values.size, np.nan)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted


def _complete_days(period: str, **given: ArrayLike | None) -> tuple[dict[str, Array], int]:
    """The given columns on the days that all cover, and how many days that leaves out."""
    columns = {name: _numbers(name, column) for name, column in given.items() if column is not None}
    if len({column.size for column in columns.values()}) > 1:
        sizes = ", ".join(f"{name} has {column.size}" for name, column in columns.items())
        raise InputError(f"Each column needs one value per day, but {sizes}.")
    complete = ~np.isnan(list(columns.values())).any(axis=0)
    if (days := int(complete.sum())) < FEWEST_TESTED:
        filled = ", ".join(f"{name} {np.isfinite(c).sum():,}" for name, c in columns.items())
        raise InputError(
            f"A backtest takes {FEWEST_TESTED} complete {period}s or more; got {days}. "
            f"{period.capitalize()}s with a value: {filled}."
        )
    columns = {name: column[complete] for name, column in columns.items()}
    for name in ("var", "es", "es_var"):
        if name in columns and np.median(columns[name]) < 0:
            raise InputError(
                f"{name} is mostly negative, but a loss is a positive number here: change its sign."
            )
    return columns, complete.size - days


def _numbers(name: str, column: ArrayLike) -> Array:
    try:
        values = np.asarray(column, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from None
    if values.ndim != 1 or np.isinf(values).any():
        raise InputError(f"{name} must be one column of finite numbers, a value per day.")
    return values


def _caution(days: int, level: float) -> str:
    if days * (1 - level) >= FEW_BREACHES:
        return ""
    return " So few breaches are expected that the test is weak."


def _var_rows(pnl: Array, var: Array, level: float, left_out: int, period: str) -> Iterator[_Row]:
    breaches = -pnl > var
    count, days = int(breaches.sum()), breaches.size
    expected, caution = days * (1 - level), _caution(days, level)
    tally = (
        f"{_breaches(count, days, period)} ({count / days:.2%}), against {expected:,.1f} expected"
    )
    missing = (
        f" {period.capitalize()}s left out for a missing value: {left_out:,}." if left_out else ""
    )
    yield _Row(
        "kupiec",
        coverage.kupiec(breaches, level),
        f"{tally}: within chance.",
        f"{tally}: VaR is too {'low' if count > expected else 'high'}.",
        caution + missing,
    )
    bunched = (breaches[:-1] & breaches[1:]).sum() > count**2 / days
    yield _Row(
        "christoffersen_independence",
        coverage.independence(breaches),
        f"No sign that a breach makes another the next {period} more likely.",
        "Breaches come back to back too often: VaR reacts too slowly."
        if bunched
        else "Breaches come back to back too seldom: VaR overreacts to a loss.",
        caution,
    )
    yield _Row(
        "christoffersen_conditional_coverage",
        coverage.conditional_coverage(breaches, level),
        "Taken together, the rate and the spacing of the breaches are within chance.",
        "The rate of the breaches, their spacing or both are wrong.",
        caution,
    )
    yield _Row(
        "dynamic_quantile",
        coverage.dynamic_quantile(breaches, var, level),
        "Neither recent breaches nor the size of the VaR predict a breach.",
        "The chance of a breach is off, or depends on recent breaches or the size of the VaR.",
        caution,
    )
    yield _traffic_light_row("traffic_light", breaches, level, period)
    if days > BASEL_DAYS:
        yield _traffic_light_row(
            f"traffic_light_last_{BASEL_DAYS}", breaches[-BASEL_DAYS:], level, period, "the last "
        )


def _breaches(count: int, days: int, period: str, which: str = "") -> str:
    return f"{counted(count, 'breach', 'breaches')} in {which}{days:,} {period}s"


def _traffic_light_row(
    test: str, breaches: Array, level: float, period: str, which: str = ""
) -> _Row:
    zone, result = coverage.traffic_light(breaches, level)
    meaning = {
        "green": "no sign that VaR is too low",
        "yellow": "VaR may be too low",
        "red": "VaR is almost certainly too low",
    }
    tally = _breaches(int(result.value), breaches.size, period, which)
    reading = f"{tally} is the {zone} zone: {meaning[zone]}."
    by_chance = f"{tally} is the yellow zone, but among so many tests that is within chance."
    return _Row(test, result, by_chance if zone == "yellow" else reading, reading, verdict=zone)


def _acerbi_szekely_row(
    pnl: Array, var: Array | None, es: Array, level: float, period: str
) -> _Row:
    def not_run(reason: str) -> _Row:
        nothing = Statistic(np.nan, np.nan, np.nan)
        return _Row("acerbi_szekely", nothing, reason, reason, verdict="not run")

    if var is None:
        return not_run(f"The test needs the VaR at the ES's own level, {as_percent(level)}.")
    if faulty := np.count_nonzero((es <= 0) | (es < var * (1 - 1e-9))):
        return not_run(
            f"ES must be positive and at least its VaR, but is not in {faulty:,} {period}s."
        )
    result = shortfall.acerbi_szekely(pnl, var, es, level)
    ratio = f"Losses beyond VaR add up to {1 - result.value:.0%} of what ES forecast"
    return _Row(
        "acerbi_szekely",
        result,
        f"{ratio}: no sign that it is too low.",
        f"{ratio}: it is too low.",
    )


def _du_escanciano_rows(pit: Array, level: float) -> Iterator[_Row]:
    if pit.min() < 0 or pit.max() > 1:
        raise InputError("pit must hold probabilities, from 0 to 1.")
    caution = _caution(pit.size, level)
    result = shortfall.du_escanciano(pit, level)
    yield _Row(
        "du_escanciano",
        result,
        "Losses reach into the forecast tail as often and as deep as they should.",
        "Losses reach into the forecast tail too often or too deep: ES is too low."
        if result.value > (1 - level) / 2
        else "Losses reach into the forecast tail too little: ES is too high.",
        caution,
    )
    yield _Row(
        "du_escanciano_conditional",
        shortfall.du_escanciano_conditional(pit, level),
        "No sign that tail losses come in clusters.",
        "Tail losses are predictable: they come in clusters, or far from the forecast rate.",
        caution,
    )
