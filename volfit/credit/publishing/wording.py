"""The sentences that say what a record's figures are."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from volfit.credit.estimating.waves import USUAL_CORRELATION, are_too_few

_BASES = {
    "constant": "at a constant rate",
    "by_age": "for a new loan, at a rate for each band of age",
    "migration": "by way of other ratings too, as in the transition matrix",
}


def explanations(result: dict[str, Any]) -> Iterator[str]:
    rows = [result["total"], *result["groups"]]
    bases = dict.fromkeys(row["basis"] for row in rows)
    how = "; or in some groups ".join(_BASES[basis] for basis in bases)
    yield f"PD is the probability of default within the horizon, {how}."
    if any("incidence" in at for at in result["total"]["pd"]):
        yield (
            "PD takes it that no loan is repaid first. Incidence is the share of new loans that do "
            "default, as others are repaid."
        )
    yield _intervals(result)
    if waves := result["waves"]:
        yield (
            f"The asset correlation is {waves['asset_correlation']:.3f} ({waves['low']:.3f} to "
            f"{waves['high']:.3f}). A bad year, the worst in {1 / (1 - waves['bad_year']):,.0f}, "
            f"has a rate of {result['total']['bad_year_rate']:.2%}. That allows for chance in a "
            "year of average exposure, and for the error in these estimates."
        )
    if any(row["prudent_bound"] for row in rows):
        yield (
            "The prudent bound on a grade's rate (Pluto and Tasche) is one-sided, and pools it "
            "with the grades below for as far as that lowers it."
        )


def _intervals(result: dict[str, Any]) -> str:
    years = len(result["by_year"])
    if not years:
        return "The intervals are exact if names default independently: they allow for no waves."
    exposure = np.array([year["exposure"] for year in result["by_year"]])
    if are_too_few(exposure):
        return (
            "The records are too short to show how far years differ, so the intervals allow for "
            f"at least the waves of an asset correlation of {USUAL_CORRELATION}."
        )
    return f"The intervals allow for waves, as far as {years} calendar years show them."
