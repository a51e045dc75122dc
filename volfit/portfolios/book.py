"""Some positions on a joint forecast, which the whole desk shares."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from volfit.arrays import Array
from volfit.errors import listing
from volfit.flags import Flag
from volfit.portfolios.instruments.option import FIXED
from volfit.portfolios.joint import MOST_OUTCOMES, JointForecast
from volfit.portfolios.measures import risk_of
from volfit.portfolios.positions import Exposures
from volfit.portfolios.scenarios import Scenarios
from volfit.portfolios.tags import tagged
from volfit.risk import Risk, RiskSpec, empirical
from volfit.risk.simulation import settled_risk

SERIES_FLAGS = "fallback", "stale"  # a run says these by the series' own statuses
_MUCH_FILLED = 0.1


class Measured(NamedTuple):
    risk: Risk
    scenarios: Scenarios
    pnl: Array


@dataclass(frozen=True, eq=False)
class Book:
    held: Exposures
    joint: JointForecast
    whole: "Book | None" = None  # that it is a part of
    _simulated: dict[RiskSpec, Measured] = field(default_factory=dict)

    def within(self, name: str) -> "Book":
        """A book, or the positions with a tag, such as `sector=energy`."""
        is_tag = "=" in name and name not in self.held.members
        held = tagged(self.held, name) if is_tag else self.held.within(name)
        return Book(held, self.joint, self.whole or self)

    def scenarios(self, spec: RiskSpec) -> Scenarios:
        """Those that its figures are read from."""
        if spec.is_simulated and spec.paths is None:
            return self._settled(spec).scenarios
        return self.joint.scenarios(spec, spec.path_count)

    def measured(self, spec: RiskSpec) -> Measured:
        if not (spec.is_simulated and self.held.series):
            pnl = self.held.total(scenarios := self.scenarios(spec))
            return Measured(risk_of(spec, pnl), scenarios, pnl)
        if spec.method == "fhs":
            cure = "A portfolio's paths come from its past dates: use a longer window, or gpd."
            empirical.require_support(max(spec.levels), self.joint.days.size, cure)
        return self._settled(spec)

    def _settled(self, spec: RiskSpec) -> Measured:
        """On the whole portfolio's paths, and on more of the same if a figure would be noise."""
        if spec in self._simulated:
            return self._simulated[spec]
        first = (
            self.whole.scenarios(spec)
            if self.whole
            else self.joint.scenarios(spec, spec.path_count)
        )
        scenarios, pnl = first, self.held.total(first)

        def simulate(paths: int) -> Array:
            nonlocal scenarios, pnl
            if paths > scenarios.size:
                pnl = self.held.total(scenarios := self.joint.scenarios(spec, paths))
            return pnl

        # A variance takes far fewer paths than a tail.
        if spec.method == "parametric" or not self.held.series:
            risk = risk_of(spec, pnl)
        else:
            most = MOST_OUTCOMES // (2 * len(self.joint.factors) + 1)
            risk = settled_risk(spec, simulate, None, most, len(self.held.series) > 1)
            if spec.method == "gpd" and not np.isnan(risk.var):
                risk = replace(risk_of(spec, pnl), var_error=risk.var_error, es_error=risk.es_error)
        return self._simulated.setdefault(spec, Measured(risk, scenarios, pnl))

    @cached_property
    def rows(self) -> Array:
        """Of its series, in the joint forecast and in the history."""
        return np.array([self.joint.rows[name] for name in self.held.series], int)

    @cached_property
    def filled(self) -> float:
        """The share of the scenarios' risk that is filled in."""
        if not (filled := self.joint.filled[self.rows]).any():
            return 0.0
        volatilities = [self.joint.factors[name].volatility for name in self.held.series]
        return float(self.held.shares(np.array(volatilities)) @ filled)

    @cached_property
    def flags(self) -> tuple[Flag, ...]:
        messages, factors = {}, self.joint.factors
        if names := listing([str(n) for n in self.held.series if factors[n].is_fallback]):
            messages["fallback"] = f"The fit of {names} is unsound, so a fallback forecasts it."
        if names := listing([str(n) for n in self.held.series if factors[n].is_stale]):
            messages["stale"] = f"The quotes of {names} have stopped, so its forecast is as old."
        if self.filled >= _MUCH_FILLED:
            shortest = self.held.series[self.joint.filled[self.rows].argmax()]
            messages["filled"] = (
                f"{self.filled:.0%} of the scenarios' risk is filled in from related series, where "
                f"a history is short. {shortest} has the least of its own."
            )
        priced = (p for p in self.held.positions if p.unit.figures and p.size)
        notes = ((p.name, dict(p.unit.figures).get("note", "")) for p in priced)
        if names := listing([*dict.fromkeys(str(name) for name, note in notes if FIXED in note)]):
            messages["fixed_volatility"] = (
                f"Options on {names} have no series of implied volatility, so it is held still, "
                "and the figures leave out the risk that it moves. Name a series in `implied`."
            )
        return tuple(Flag(*each) for each in messages.items())
