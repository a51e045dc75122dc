"""What codes and figures mean, in plain words."""

import re

from volfit.assessment.records import Estimate, FittedModel, SeriesResult
from volfit.display import counted
from volfit.report.formats import known, measure, number
from volfit.risk import backtests

STATUSES = {
    "ok": "Nothing to report.",
    "warning": "The figures stand, but read the note.",
    "fallback": "The figures come from a fallback, and not from the model.",
    "suspect": "A figure is in doubt, most often from a move that may be an error.",
    "stale": "The data has stopped arriving or moving, so the figures are out of date.",
    "failed": "There are no figures.",
}
VERDICTS = {
    "disagrees": "disagrees",
    "agrees": "agrees",
    "arch_lower_peak": "arch stopped lower",
    "not_comparable": "not comparable",
}
METHODS = {
    "fhs": "filtered historical simulation",
    "historical": "plain historical simulation",
    "parametric": "the fitted distribution",
    "gpd": "a generalised Pareto tail",
}
FALLBACKS = {
    "reactive_peak": "the best fit that reacts to shocks",
    "last_good": "the last good parameters",
    "ewma": "EWMA",
}
MEMBERS = {
    "tarch": "TARCH: volatility follows the size of each move, and falls count for more",
    "gjr": "GJR: variance follows each squared move, and falls count for more",
    "trend": "A fast and a slow average of the moves, raised by the price's recent trend",
    "tarchx": "TARCH, with the realised measure",
    "trendx": "Averages of the realised measure, raised by the price's recent trend",
}
TOOLS = {
    "none": "the VaR itself",
    "buffer": "a buffer over the VaR, used up as it rises",
    "stressed": "the VaR weighted with a stressed period's",
    "floor": "the VaR, or that of a long history if higher",
}
TESTS = {
    "ljung_box": "Ljung-Box",
    "ljung_box_squares": "Ljung-Box on squares",
    "arch_lm": "ARCH-LM",
    "sign_bias": "Sign bias",
    "nyblom": "Nyblom stability",
    "goodness_of_fit": "Goodness of fit",
    "kurtosis": "Kurtosis",
    "tail_index": "Tail index",
    **backtests.TITLES,
}
LOSSES = {"qlike": "QLIKE", "quantile_loss": "Quantile loss", "qlike_realised": "QLIKE, realised"}
_FEWEST_DAYS_A_YEAR = 100
_PARAMETERS = {
    "mu": "mean return",
    "omega": "constant of the variance",
    "alpha": "reaction to a shock",
    "gamma": "asymmetry",
    "beta": "memory of past variance",
    "delta": "power of the volatility",
    "decay": "memory of past variance",
    "weight": "share of the blend",
    "correction": "how far months of surprises raise the forecast",
    "usual_surprise": "mean size of a standardised residual",
    "ratio": "scale of the forecast",
    **dict.fromkeys(("daily", "weekly", "monthly"), "weight of the realised measure"),
    "nu": "tail shape: lower is heavier",
    "skew": "skew of the shocks",
    "ar": "weight of a past return",
    "ma": "weight of a past residual",
}


def is_daily(result: SeriesResult) -> bool:
    """Where it is not, the pages say that their "day" is a week or a month."""
    return (result.periods_per_year or _FEWEST_DAYS_A_YEAR) >= _FEWEST_DAYS_A_YEAR


def parameter(name: str) -> str:
    """A blend's names start with their member's."""
    if name == "tarchx_delta":
        return "reaction to the realised measure"
    return _PARAMETERS.get(re.sub(rf"^({'|'.join(MEMBERS)})_|\d+$", "", name), "")


def blend(fitted: FittedModel | None) -> dict[str, float]:
    """The weight of each member, if the model is a blend."""
    params = fitted.params if fitted and fitted.model.get("vol") == "auto" else {}
    return {n.removesuffix("_weight"): x for n, x in params.items() if n.endswith("_weight")}


def persistence(estimate: Estimate, volatility: float | None, kind: str | None) -> str:
    """How long shocks last, and where volatility is heading."""
    if not known(estimate.persistence):
        return ""
    sentence = f"Persistence is {number(estimate.persistence)}"
    if known(half_life := estimate.half_life):
        days = "under a day" if half_life < 1 else counted(round(half_life), "day")
        sentence += f": half of a shock to the variance fades in {days}"
    if not known(long_run := estimate.long_run_volatility):
        return f"{sentence}. The fit gives no long-run level of volatility."
    sentence += f". The long-run volatility is {measure(long_run, kind)} a day"
    if volatility and long_run:
        gap = volatility / long_run - 1
        sentence += f", and the forecast is {abs(gap):.0%} {'above' if gap > 0 else 'below'} it"
    return f"{sentence}."
