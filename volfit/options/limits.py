"""The limits on a book, and the fund that some of them are shares of."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from volfit.errors import SettingError
from volfit.options.declaring import (
    Options,
    fraction,
    number,
    option,
    positive,
    probability,
    require,
    share,
    whole,
)

FACTOR = "factor="  # before a factor's name, as what a limit is on
AT_A_HORIZON = ("var", "es", "var_of_nav")
SHARES = ("var_of_nav", "tracking_error")
MEASURES = (*AT_A_HORIZON, "tracking_error", "gross", "net")


@dataclass(frozen=True)
class LimitOptions(Options):
    var: float | None = option(None, "In money.", positive)
    es: float | None = option(None, "In money.", positive)
    var_of_nav: float | None = option(None, "The VaR over the NAV.", fraction, read=share)
    horizon: int = option(1, "Of those three, in days.", whole(1))
    tracking_error: float | None = option(None, "A year, over the NAV.", fraction, read=share)
    gross: float | None = option(None, "Long plus short exposure.", positive)
    net: float | None = option(None, "Long less short exposure, either way.", positive)
    stress: Mapping[str, float] = option({}, "The loss, by stress test.", positive)
    amber: float | None = option(
        None, "The share in use from which a limit is amber.", probability, read=share
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.amounts:
            raise SettingError(f"give a limit on {', '.join(MEASURES)} or stress.")

    @property
    def amounts(self) -> dict[str, float]:
        """By measure. A stress test's is `stress` and its name."""
        given = {name: limit for name in MEASURES if (limit := getattr(self, name))}
        return given | {f"stress {name}": self.stress[name] for name in sorted(self.stress)}


def weights_of(benchmark: Any) -> dict[Any, float]:
    """By series. A benchmark may be one name."""
    if not hasattr(benchmark, "items"):
        return {} if benchmark is None else {benchmark: 1.0}
    weights = {name: number()(weight) for name, weight in benchmark.items()}
    if weights and abs((total := sum(weights.values())) - 1) > 0.005:
        raise ValueError(f"has weights that add up to {total:g}, not 1. Give any rest as cash.")
    return weights


def fund_of(nav: Any, benchmark: Any) -> tuple[float | None, dict[Any, float]]:
    if (weights := require("benchmark", benchmark, weights_of)) and nav is None:
        raise SettingError("A benchmark needs the `nav`, which is what it would be bought with.")
    return None if nav is None else require("nav", nav, positive), weights
