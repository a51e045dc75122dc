"""Whether a doubt matters: the model is refitted without it, and every figure is compared.

A status must not flicker. So a doubt that is grave in itself needs action for as long as it is in
the window. A lesser one is judged by the most that it has done in recent months and not by today
alone, and on random numbers that are the same for both fits, whatever the run's seed.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import inf, isfinite, log

import numpy as np
import pandas as pd

from volfit.assessment.jobs import Job
from volfit.display import with_share
from volfit.errors import VolfitError
from volfit.fitting import Fit
from volfit.forecasting import RiskMeter, Snapshot
from volfit.ingest import Checked, Finding, Rules
from volfit.ingest.quality import remedies
from volfit.ingest.quality.findings import Doubt
from volfit.options.risk import RiskOptions
from volfit.risk import RiskSpec

# Figures that need no action are to be within 10% of the right ones, which a trial only estimates.
SUSPECT_CHANGE = 0.07
_UNSURE_CHANGE = 0.15
_NO_CHANGE = 0.005  # as where a model has forgotten the day altogether
_NEW_DAYS = 5
_MEMORY = 60  # days
_SINGLE_TRIALS = 8  # the latest

Refit = Callable[[list[pd.Series]], Sequence[Fit | VolfitError]]
Figures = dict[tuple[int, str, str], float]  # by horizon, side and measure
Group = tuple[Doubt, ...]


@dataclass(frozen=True)
class _Effect:
    size: float  # the largest change in any figure, as a difference of logarithms
    words: str

    @property
    def matters(self) -> bool:
        return self.size > log(1 + SUSPECT_CHANGE)


def judged(job: Job, checked: Checked, forecaster: Fit, refit: Refit, risk: RiskOptions) -> Checked:
    """The findings again: `suspect` for the doubts that matter, and a note for each other."""
    if not checked.doubts:
        return checked
    trials = _Trials(job, checked, forecaster, refit, risk)
    tried = tuple(doubt for doubt in checked.doubts if _is_in_question(doubt, trials))
    verdicts = {doubt.finding: _note(doubt, doubt in tried) for doubt in checked.doubts}
    blamed: list[Doubt] = []
    for group, effect in _to_blame(tried, trials):
        blamed += group
        verdicts |= {doubt.finding: _suspect(doubt) for doubt in group}
        # Said once, with the latest that was mended, which leads the reason.
        for doubt in [doubt for doubt in group if doubt.positions][-1:]:
            verdicts[doubt.finding] = _suspect(doubt, effect.words)
    if len(blamed) > 1:
        last = verdicts[(latest := max(blamed, key=lambda doubt: doubt.day)).finding]
        days = [doubt.day for doubt in blamed]
        line = remedies.dates_line(job.quotes, Rules(**job.recipe.rules), "accept", days)
        message = f"{last.message} To accept the {len(blamed)} dates at once: {line}."
        verdicts[latest.finding] = replace(last, message=message)
    return replace(checked, findings=tuple(verdicts.get(f, f) for f in checked.findings))


def _is_in_question(doubt: Doubt, trials: "_Trials") -> bool:
    """One that may well be real must be new, or do much harm."""
    if doubt.is_faint:
        return doubt.positions[0] >= len(trials.checked.values) - _NEW_DAYS
    return not doubt.is_unsure or trials.without((doubt,)).size > log(1 + _UNSURE_CHANGE)


def _note(doubt: Doubt, was_tried: bool) -> Finding:
    if doubt.is_grave:  # it is probably an error all the same
        message = f"{doubt.cause} It has no effect on the figures. {doubt.remedy}"
        return replace(doubt.finding, message=message)
    if was_tried:
        rest = "It has little effect on the figures."
    else:
        rest = f"Most moves of that size are real, and so it is kept. {doubt.remedy}"
    return replace(doubt.finding, status="ok", message=f"{doubt.cause} {rest}")


def _suspect(doubt: Doubt, effect: str = "") -> Finding:
    message = " ".join(filter(None, (doubt.cause, effect, doubt.remedy)))
    return replace(doubt.finding, status="suspect", message=message)


def _to_blame(doubts: Group, trials: "_Trials") -> Iterator[tuple[Group, _Effect]]:
    """Once these are accepted, what is left does not matter, alone or together."""
    if grave := tuple(doubt for doubt in doubts if doubt.is_grave):
        effect = trials.without(grave)
        if effect.size > _NO_CHANGE or not all(doubt.positions for doubt in grave):
            yield grave, effect
    rest = tuple(doubt for doubt in doubts if doubt.positions and not doubt.is_grave)
    if not rest or not (effect := trials.without(rest)).matters:
        return
    if len(rest) > 1:
        singles = {doubt: trials.without((doubt,)) for doubt in rest[-_SINGLE_TRIALS:]}
        if guilty := {doubt: own for doubt, own in singles.items() if own.matters}:
            yield from (((doubt,), own) for doubt, own in guilty.items())
            rest = tuple(doubt for doubt in rest if doubt not in guilty)
            if not rest or not (effect := trials.without(rest)).matters:
                return
    yield rest, effect


@dataclass(frozen=True)
class _Trials:
    job: Job
    checked: Checked
    forecaster: Fit
    refit: Refit
    risk: RiskOptions

    def without(self, group: Group) -> _Effect:
        if not (group := tuple(doubt for doubt in group if doubt.positions)):
            return _Effect(0.0, "")
        (trial,) = self.refit([self._mended(group)])
        without = "Without it" if len(group) == 1 else f"Without it and {len(group) - 1} before it"
        if not isinstance(trial, Fit) or not (figures := self._figures(trial)):
            return _Effect(inf, f"{without}, the model gives no figures.")
        changes = {name: _change(own, figures[name]) for name, own in self._published.items()}
        if not changes:
            return _Effect(inf, "")
        # The published figures are the scale times a shape, and only the scale moves by the day.
        drift = self._drift(trial)
        size = max(abs(change + shift) for change in changes.values() for shift in drift)
        # The seed must not show in the words, so a simulated figure is given as a rough share.
        worst = max(changes, key=lambda name: abs(changes[name]))
        daily = max((name for name in changes if name[0] == 1), key=lambda n: abs(changes[n]))
        form, unit = ".3g" if self.job.quotes.kind == "level" else ".2%", self.job.quotes.unit
        after, before = (
            with_share(f"{value:{form}}", value, self.job.quotes.kind, daily[1])
            for value in (figures[daily] / unit, self._published[daily] / unit)
        )
        words = f"{without}, {self._name(daily)} is {after}, not {before}"
        if worst != daily and isfinite(changes[worst]):
            words += f", and {self._name(worst)} changes by about {np.expm1(-changes[worst]):+.0%}"
        if abs(changes[worst]) < log(1 + SUSPECT_CHANGE):
            words += "; on other days the gap is wider"
        return _Effect(size, f"{words}.")

    def _mended(self, group: Group) -> pd.Series:
        """Returns keep their places where they can, so that both fits draw the same days."""
        values = self.checked.values.copy()
        for doubt in group:
            values[list(doubt.positions)] = np.nan if doubt.mended is None else doubt.mended
        returns = self.checked.returns
        return pd.Series(values, returns.index, name=returns.name).dropna()

    @cached_property
    def _published(self) -> Figures:
        return self._figures(self.forecaster)

    def _figures(self, fit: Fit) -> Figures:
        figures: Figures = {}
        risk, meter = self.risk, RiskMeter(Snapshot.of(fit), seed=0)
        try:
            for horizon, side in product(risk.horizons, self.job.sides(risk)):
                spec = RiskSpec(risk.level, risk.es_level, horizon, side, risk.method)
                found = meter.risk(spec, risk.paths)
                figures |= {(horizon, side, "VaR"): found.var, (horizon, side, "ES"): found.es}
        except VolfitError:
            return {}
        return figures

    def _drift(self, trial: Fit) -> tuple[float, float]:
        """How far the ratio of the two volatilities has lately been below and above today's."""
        with_it, without = (fit.forecaster for fit in (self.forecaster, trial))
        ratios = (with_it.volatility.iloc[-_MEMORY:] / without.volatility.iloc[-_MEMORY:]).dropna()
        today = with_it.next_volatility / without.next_volatility
        shifts = np.log(np.append(ratios.to_numpy(), today) / today)
        return float(shifts.min()), float(shifts.max())

    def _name(self, figure: tuple[int, str, str]) -> str:
        horizon, side, measured = figure
        sided = "" if side == "long" else f" ({side})"
        return f"{'' if horizon == 1 else f'the {horizon}-day '}{measured}{sided}"


def _change(published: float, trial: float) -> float:
    """A figure that is withheld either way has not changed."""
    if published > 0 and trial > 0:
        return log(published / trial)
    return inf if published > 0 or trial > 0 else 0.0
