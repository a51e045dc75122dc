"""The parts of a result's record, which is what a run stores and every table is made from."""

from dataclasses import asdict
from typing import Any

import numpy as np

from volfit.credit.estimating.rates import Rate

FORMAT = 1
_CURVE_POINTS = 60
_MOST_CURVES = 15


def row(rate: Rate, bad_year: float, prudent: float | None) -> dict[str, Any]:
    level = rate.book.options.level
    low, high = rate.interval(level)
    exact_low, exact_high = rate.exact_interval(level)
    return {
        "events": rate.events,
        "exposure": rate.exposure,
        "rate": rate.rate,
        "std_error": rate.std_error,
        "low": low,
        "high": high,
        "exact_low": exact_low,
        "exact_high": exact_high,
        "prudent_bound": prudent,
        "bad_year_rate": bad_year,
        "basis": rate.basis,
        "pd": [_at(rate, years, level) for years in rate.book.options.horizons],
    }


def by_year(rate: Rate) -> list[dict[str, Any]]:
    return rate.by_year().reset_index().to_dict("records") if rate.book.years.size else []


def ages(rate: Rate) -> dict[str, Any] | None:
    if rate.book.spells.ages is None:
        return None
    bands, curve = rate.by_age(), rate.curve().drop(columns="defaults").reset_index()
    steps = curve["age"].searchsorted(np.linspace(0, rate.oldest, _CURVE_POINTS), "right") - 1
    shown = curve.iloc[np.unique(steps[steps >= 0])] if len(curve) > _CURVE_POINTS else curve
    shown = shown.assign(pd=[rate.pd(min(age, 1000)) for age in shown["age"]])
    reached = curve["age"].searchsorted(bands.index.right + 1e-9)
    bands = bands.assign(
        from_age=bands.index.left,
        to_age=bands.index.right,
        kaplan_meier=np.append(0, curve["kaplan_meier"])[reached],
    )
    return {
        "oldest": rate.oldest,
        "constant_hazard": asdict(rate.test_constant_hazard()),
        "bands": bands.to_dict("records"),
        "curve": shown.to_dict("records"),
    }


def pd_curves(groups: list[Rate]) -> list[dict[str, list[float]]]:
    """Of as many as one chart can tell apart."""
    return [*map(_pd_curve, groups[:_MOST_CURVES])]


def _pd_curve(rate: Rate) -> dict[str, list[float]]:
    """Up to its oldest age; without ages, up to five years or the longest horizon."""
    last = max(5, *rate.book.options.horizons) if np.isnan(rate.oldest) else min(rate.oldest, 1000)
    years = np.linspace(0, last, _CURVE_POINTS // 3 + 1)[1:].tolist() if last else []
    return {"years": years, "pd": [*map(rate.pd, years)]}


def _at(rate: Rate, years: float, level: float) -> dict[str, Any]:
    low, high = rate.pd_interval(years, level)
    found = {"years": years, "pd": rate.pd(years), "low": low, "high": high}
    found["extrapolated"] = rate.is_extrapolated(years)
    if rate.book.repaid is not None:
        low, high = rate.incidence_interval(years, level)
        found |= {"incidence": rate.incidence(years), "incidence_low": low, "incidence_high": high}
    return found
