"""Whether a doubtful move matters: the model is refitted without it, and the VaRs are compared."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import isfinite, nan

import numpy as np
import pandas as pd

from volfit.assessment.figures import measure
from volfit.assessment.jobs import Job
from volfit.errors import VolfitError
from volfit.fitting import Fit
from volfit.ingest import Checked, Finding, Quotes
from volfit.ingest.quality.findings import Doubt
from volfit.options.risk import RiskOptions

SUSPECT_CHANGE = 0.10
_SINGLE_TRIALS = 10  # of each: the latest moves, and the largest

Refit = Callable[[list[pd.Series]], Sequence[Fit | VolfitError]]


def judged(job: Job, checked: Checked, forecaster: Fit, refit: Refit, risk: RiskOptions) -> Checked:
    """The findings again, with `suspect` on the doubtful moves that matter."""
    if not (groups := _trials(checked)):
        return checked
    every_day = np.arange(len(checked.values))
    left_out = ([i for doubt in group for i in doubt.positions] for group in groups)
    refits = refit([checked.returns.iloc[np.delete(every_day, places)] for places in left_out])
    for side in job.sides(risk):
        var, *trials = (_var(each, risk, side) for each in (forecaster, *refits))
        if effects := _effects(job.quotes, var, dict(zip(groups, trials, strict=True))):
            findings = (
                replace(f, status="suspect", message=f.message + effects[f]) if f in effects else f
                for f in checked.findings
            )
            return replace(checked, findings=tuple(findings))
    return checked


def _trials(checked: Checked) -> list[tuple[Doubt, ...]]:
    """What to leave out: each doubtful move in turn, and then all of them."""
    doubts = checked.doubts
    by_size = sorted(doubts, key=lambda doubt: abs(checked.values[doubt.positions[0]]))
    singles = dict.fromkeys([*doubts[-_SINGLE_TRIALS:], *by_size[-_SINGLE_TRIALS:]])
    return [*((doubt,) for doubt in singles), *([doubts] if len(doubts) > 1 else [])]


def _var(fit: Fit | VolfitError, risk: RiskOptions, side: str) -> float:
    try:
        return measure(fit, risk, side).var if isinstance(fit, Fit) else nan
    except VolfitError:
        return nan


def _effects(
    quotes: Quotes, var: float, trials: dict[tuple[Doubt, ...], float]
) -> dict[Finding, str]:
    """For each move that matters, what to add to its message."""
    effects: dict[Finding, str] = {}
    for group, trial in trials.items():
        # Against the smaller of the two, so that either reading of "10%" is caught.
        is_harmless = abs(trial - var) <= SUSPECT_CHANGE * min(abs(var), abs(trial))
        if is_harmless or (len(group) > 1 and effects):  # a single move is already to blame
            continue
        without = "it" if len(group) == 1 else f"all {len(group)} doubtful moves"
        form = ".3g" if quotes.kind == "level" else ".2%"
        effect = f"is {trial / quotes.unit:{form}}, not {var / quotes.unit:{form}}"
        # Said once, with the latest of the moves, which leads the reason.
        effects |= dict.fromkeys((doubt.finding for doubt in group), "")
        effects[group[-1].finding] = (
            f" Without {without}, VaR {effect if isfinite(trial) else 'cannot be had'}."
        )
    return effects
