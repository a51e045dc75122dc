"""What the doubts that matter do to the figures: the model is refitted without them.

The data checks decide which doubts matter, by a rule that cannot flicker. A refit says by how
much, or clears them if the model has forgotten their days. It also finds the small error that
tips a fit to another maximum. Both fits draw the same random numbers, whatever the run's seed.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf, isfinite, log

import numpy as np
import pandas as pd

from volfit.assessment.figures import risk_figures
from volfit.assessment.jobs import Job
from volfit.display import with_share
from volfit.errors import VolfitError
from volfit.fitting import Fit
from volfit.ingest import Checked, Rules
from volfit.ingest.quality import remedies
from volfit.ingest.quality.findings import Anomaly
from volfit.options.risk import RiskOptions

_NO_CHANGE = 0.005
_RESHAPED = 0.1  # a change in the volatility of one day in ten, which today's does not decide

Refit = Callable[[pd.Series], Fit | VolfitError]
Figure = tuple[int, str, str]  # its horizon, side and measure


def judged(job: Job, checked: Checked, forecaster: Fit, refit: Refit, risk: RiskOptions) -> Checked:
    """The findings again: `suspect` for the doubts that matter, and a note for each other."""
    checked = _with_reshaping(checked, forecaster, refit)
    if not checked.doubts:
        return checked
    asked = [doubt for doubt in checked.doubts if doubt.matters]
    verdicts = {
        doubt.finding: ("suspect", doubt.finding.message)
        if doubt.matters
        else ("ok", _said(doubt, "It is too small or too old to bear much on the figures."))
        for doubt in checked.doubts
    }
    if mendable := [doubt for doubt in asked if doubt.positions]:
        size, effect = _effect(job, forecaster, refit(_mended(checked, mendable)), risk)
        others = f" and {len(mendable) - 1} before it" if len(mendable) > 1 else ""
        # Said once, with the latest, which leads the reason.
        latest = mendable[-1]
        verdicts[latest.finding] = "suspect", _said(latest, f"Without it{others}, {effect}.")
        if size <= _NO_CHANGE and mendable == asked:
            harmless = "It has no effect on the figures."
            verdicts |= {doubt.finding: ("warning", _said(doubt, harmless)) for doubt in asked}
    if len(asked) > 1:
        days, (status, message) = [doubt.day for doubt in asked], verdicts[asked[-1].finding]
        line = remedies.dates_line(job.quotes, Rules(**job.recipe.rules), "accept", days)
        message += f" To accept the {len(asked)} dates at once: {line}."
        verdicts[asked[-1].finding] = status, message
    settled = {f: replace(f, status=s, message=m) for f, (s, m) in verdicts.items()}
    return replace(checked, findings=tuple(settled.get(f, f) for f in checked.findings))


def _with_reshaping(checked: Checked, fit: Fit, refit: Refit) -> Checked:
    """Moves that do not matter in themselves do, if the model is another one without them."""
    lesser = [doubt for doubt in (*checked.doubts, *checked.unlikely) if doubt.positions]
    if not lesser or any(doubt.matters for doubt in checked.doubts):
        return checked
    if isinstance(trial := refit(_mended(checked, lesser)), VolfitError):
        return checked
    changes = np.log(fit.volatility / trial.forecaster.volatility).abs()
    if not changes.quantile(0.9) > _RESHAPED:
        return checked
    doubts = [doubt for doubt in checked.doubts if doubt not in lesser]
    doubts += [replace(doubt, matters=True) for doubt in lesser]
    return replace(
        checked,
        doubts=tuple(sorted(doubts, key=lambda doubt: doubt.day)),
        findings=(*checked.findings, *(doubt.finding for doubt in checked.unlikely)),
    )


def _said(doubt: Anomaly, effect: str) -> str:
    return f"{doubt.cause} {effect} {doubt.remedy}"


def _mended(checked: Checked, doubts: Sequence[Anomaly]) -> pd.Series:
    """Returns keep their places where they can, so that both fits draw the same days."""
    values = checked.values.copy()
    for doubt in doubts:
        values[list(doubt.positions)] = np.nan if doubt.mended is None else doubt.mended
    return pd.Series(values, checked.returns.index, name=checked.name).dropna()


def _effect(job: Job, fit: Fit, trial: Fit | VolfitError, risk: RiskOptions) -> tuple[float, str]:
    """The largest change in any figure, as a difference of logarithms, and its words."""
    published, figures = _figures(job, fit, risk), _figures(job, trial, risk)
    if not (published and figures):
        return inf, "the model gives no figures"
    changes = {name: _change(own, figures[name]) for name, own in published.items()}
    worst = max(changes, key=lambda name: abs(changes[name]))
    daily = max((name for name in changes if name[0] == 1), key=lambda name: abs(changes[name]))
    form, unit = ".3g" if job.quotes.kind == "level" else ".2%", job.quotes.unit
    after, before = (
        with_share(f"{value:{form}}", value, job.quotes.kind, daily[1])
        for value in (figures[daily] / unit, published[daily] / unit)
    )
    words = f"{_name(daily)} is {after}, not {before}"
    # The seed must not show in the words, so a simulated figure is given as a rough share.
    if worst != daily and isfinite(changes[worst]):
        words += f", and {_name(worst)} changes by about {np.expm1(-changes[worst]):+.0%}"
    return abs(changes[worst]), words


def _figures(job: Job, fit: Fit | VolfitError, risk: RiskOptions) -> dict[Figure, float]:
    if isinstance(fit, VolfitError):
        return {}
    try:
        risks = risk_figures(fit, job, replace(risk, seed=0)).values()
    except VolfitError:
        return {}
    return {
        (own.horizon, own.side, name): value
        for own in risks
        for name, value in (("VaR", own.var), ("ES", own.es))
    }


def _name(figure: Figure) -> str:
    horizon, side, measured = figure
    sided = "" if side == "long" else f" ({side})"
    return f"{'' if horizon == 1 else f'the {horizon}-day '}{measured}{sided}"


def _change(published: float, trial: float) -> float:
    """A figure that is withheld either way has not changed."""
    if published > 0 and trial > 0:
        return log(published / trial)
    return inf if published > 0 or trial > 0 else 0.0
