"""The sentences that say what a record's figures are."""

from collections.abc import Iterator
from typing import Any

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
            f"has a rate of {result['total']['bad_year_rate']:.2%}."
        )
    if any(row["prudent_bound"] for row in rows):
        yield (
            "The prudent bound on a grade's rate (Pluto and Tasche) is one-sided, and pools it "
            "with the grades below for as far as that lowers it."
        )


def _intervals(result: dict[str, Any]) -> str:
    years = len(result["by_year"])
    if years < 2:
        return "The intervals are exact if names default independently: they allow for no waves."
    caution = " So few may hold no bad year." if years < 5 else ""
    return f"The intervals allow for waves, as far as {years} calendar years show them.{caution}"
