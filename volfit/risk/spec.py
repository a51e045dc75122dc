"""Which risk figure is wanted, the answer, and the conversion of outcomes to losses and money.

The side carries the kind of outcome: a position is long or short in a log return, while a level
(a yield or a spread) has a fall and a rise.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from numbers import Real

import numpy as np

from volfit.arrays import Array
from volfit.display import Shown, Summary
from volfit.errors import SettingError
from volfit.flags import Flag
from volfit.options.declaring import confidence, require, require_choice, require_count
from volfit.options.risk import METHODS, RiskOptions, default_paths

SIDES = ("long", "short", "fall", "rise")


def as_percent(level: float) -> str:
    """Such as '97.5%', without the dust of floating point."""
    return f"{100 * level:.10g}%"


def pnl(outcomes: Array, amount: float, kind: str = "log_return") -> Array:
    """Each outcome in money.

    For decimal log returns `amount` is the position's value, negative when short. For the kind
    `level` it is the money gained when the level rises by one of its units.
    """
    return amount * (outcomes if kind == "level" else np.expm1(outcomes))


def side_of(amount: float, kind: str = "log_return") -> str:
    """The side on which a signed amount loses money."""
    if kind == "level":
        return "rise" if amount < 0 else "fall"
    return "short" if amount < 0 else "long"


@dataclass(frozen=True, repr=False)
class Risk(Shown):
    """VaR and ES. Positive numbers are losses, in the outcomes' unit or, given an amount, money."""

    var: float
    es: float
    level: float
    es_level: float
    horizon: int
    side: str
    method: str  # the one used, which is gpd where fhs was asked for a level beyond the sample
    var_error: float = 0.0  # Monte Carlo standard errors: zero where nothing was simulated
    es_error: float = 0.0
    flags: tuple[Flag, ...] = ()

    def summary(self) -> Summary:
        def figure(name: str, level: float, value: float, error: float) -> str:
            text = f"{as_percent(level)} {name} {value:{',.0f' if value >= 1e4 else '.5g'}}"
            return f"{text} ± {error:{',.0f' if error >= 10 else '.2g'}}" if error else text

        var = figure("VaR", self.level, self.var, self.var_error)
        es = figure("ES", self.es_level, self.es, self.es_error)
        headline = f"{self.horizon}-day {var}, {es} ({self.side}, {self.method})"
        return Summary(headline, [*map(str, self.flags)])


@dataclass(frozen=True)
class RiskSpec:
    """A checked request for VaR and ES."""

    level: float = RiskOptions.level
    es_level: float | None = None  # the VaR's level unless given
    horizon: int = 1
    side: str = "long"
    method: str = RiskOptions.method
    amount: float | None = None  # the size of a position on that side, for an answer in money
    paths: int | None = None  # by default, as many as the figure needs
    seed: int = RiskOptions.seed

    def __post_init__(self) -> None:
        for setting, level in zip(("level", "es_level"), self.levels, strict=True):
            require(setting, level, confidence)
        require_count("horizon", self.horizon)
        require_choice("side", self.side, SIDES)
        require_choice("method", self.method, METHODS)
        require_count("seed", self.seed, least=0)
        if self.paths is not None:
            require_count("paths", self.paths)
        if self.amount is not None and not (
            isinstance(self.amount, Real) and 0 <= self.amount < inf
        ):
            raise SettingError(
                "amount is a position's size, zero or more, and side gives its direction; "
                f"got {self.amount!r}."
            )

    @classmethod
    def of(cls, risk: RiskOptions, horizon: int, side: str = "long") -> "RiskSpec":
        return cls(
            risk.level, risk.es_level, horizon, side, risk.method, None, risk.paths, risk.seed
        )

    @property
    def levels(self) -> tuple[float, float]:
        """The levels of the VaR and of the ES."""
        return self.level, self.level if self.es_level is None else self.es_level

    @property
    def is_simulated(self) -> bool:
        return self.horizon > 1 and self.method != "historical"

    @property
    def path_count(self) -> int:
        """To begin with."""
        return self.paths or default_paths(max(self.levels))

    @property
    def sign(self) -> float:
        """The direction of the outcomes that lose."""
        return -1.0 if self.side in ("long", "fall") else 1.0

    @property
    def tails(self) -> tuple[float, float]:
        """The probabilities at which the outcomes' distribution has those two levels' losses."""
        level, es_level = self.levels
        return (level, es_level) if self.sign > 0 else (1 - level, 1 - es_level)

    def losses(self, outcomes: Array) -> Array:
        if self.amount is None:
            return self.sign * outcomes
        kind = "level" if self.side in ("fall", "rise") else "log_return"
        return pnl(outcomes, self.sign * self.amount, kind)

    def answer(
        self,
        var: float | Array,
        es: float | Array,
        errors: Sequence[float] = (0.0, 0.0),
        flags: tuple[Flag, ...] = (),
        method: str | None = None,
    ) -> Risk:
        var_error, es_error = map(float, errors)
        asked = (*self.levels, self.horizon, self.side, method or self.method)
        return Risk(float(var), float(es), *asked, var_error, es_error, flags)
