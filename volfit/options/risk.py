"""Which VaR and ES figures are wanted."""

from dataclasses import dataclass
from math import ceil

from volfit.errors import SettingError
from volfit.options.declaring import (
    Options,
    confidence,
    one_of,
    option,
    share,
    true_or_false,
    whole,
)

METHODS = ("fhs", "parametric", "gpd", "historical")
DEFAULT_PATHS = 10_000
MOST_SIMULATED_DAYS = 50_000_000  # paths times days, for one series
FEWEST_PATHS_IN_TAIL = 10  # with fewer, the Monte Carlo error is itself a guess


@dataclass(frozen=True)
class RiskOptions(Options):
    level: float = option(0.99, "Of the VaR.", confidence, read=share)
    es_level: float = option(0.975, "Of the ES.", confidence, read=share)
    horizons: tuple[int, ...] = option((1,), "In days.", whole(1, 1000), flag="--horizon")
    method: str = option(
        "fhs", "fhs (filtered history), parametric, gpd or historical.", one_of(METHODS)
    )
    paths: int | None = option(None, "To simulate, beyond one day.", whole(1000))
    short: bool = option(False, "Also give the short side.", true_or_false)
    seed: int = option(0, "Fixes the random numbers.", whole(0, 2**63 - 1))

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "horizons", tuple(sorted({1, *self.horizons})))
        if self.horizons != (1,):
            require_paths(self.path_count, self.horizons[-1], max(self.level, self.es_level))
        elif self.paths:
            raise SettingError("paths is used only with horizons beyond one day.")

    @property
    def path_count(self) -> int:
        return self.paths or default_paths(max(self.level, self.es_level))


def levels(level: float | None, es_level: float | None) -> tuple[float, float]:
    """The VaR's and the ES's: `level` alone sets both. A config names them `var` and `es`."""
    if level is None:
        return RiskOptions.level, RiskOptions.es_level if es_level is None else es_level
    return level, level if es_level is None else es_level


def default_paths(level: float) -> int:
    return max(DEFAULT_PATHS, ceil(2 * FEWEST_PATHS_IN_TAIL / (1 - level)))


def require_paths(paths: int, horizon: int, level: float | None = None) -> None:
    """Refuse a simulation that is too large, or too small to reach the level."""
    if paths * horizon > MOST_SIMULATED_DAYS:
        raise SettingError(
            f"{paths:,} paths of {horizon:,} days are over the limit of "
            f"{MOST_SIMULATED_DAYS:,} simulated days a series."
        )
    if level and paths < (needed := ceil(round(FEWEST_PATHS_IN_TAIL / (1 - level), 6))):
        raise SettingError(f"paths must be {needed:,} or more at these levels; got {paths:,}.")
