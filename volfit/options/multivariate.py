"""How series move together, and the covariance matrix that a run publishes."""

from dataclasses import dataclass

from volfit.errors import SettingError
from volfit.options.declaring import Options, one_of, option, or_estimate, whole
from volfit.options.model import RISKMETRICS_DECAY

CORRELATIONS = ("dcc", "cdcc", "adcc", "constant", "ewma", "blend")
SMALL_SET = 30  # up to so many series, the default is DCC by its full likelihood
DAYS_PER_SERIES = 10  # with fewer, a sample correlation matrix is mostly noise
MOST_FULL = 100  # series in a full likelihood, whose cost grows as their cube
MOST_SERIES = 5000
MOST_PUBLISHED = 2000  # series in a run's matrix, which is then about 90 MB of text


_decay = or_estimate("from 0.5 to under 1", lambda decay: 0.5 <= decay < 1)


@dataclass(frozen=True)
class CorrelationOptions(Options):
    correlation: str | None = option(
        None,
        f"{', '.join(CORRELATIONS)}. Default: dcc, or blend beyond {SMALL_SET} series.",
        one_of(CORRELATIONS),
    )
    likelihood: str | None = option(
        None,
        f"full or composite. Default: full, up to {SMALL_SET} series.",
        one_of(("full", "composite")),
    )
    shocks: str | None = option(
        None,
        "Their joint distribution: normal or t. Default: t, unless the series' own are normal.",
        one_of(("normal", "t")),
    )
    correlation_decay: float | str | None = option(
        None,
        f"Of an ewma correlation: a number, or 'estimate'. Default: {RISKMETRICS_DECAY}.",
        _decay,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.correlation_decay is not None and self.correlation != "ewma":
            raise SettingError("correlation_decay is used only with correlation 'ewma'.")

    def require_size(self, series: int) -> None:
        if series > MOST_SERIES:
            raise SettingError(f"There are {series:,} series; the limit is {MOST_SERIES:,}.")
        if self.likelihood == "full" and series > MOST_FULL:
            raise SettingError(
                f"The full likelihood takes up to {MOST_FULL} series, and there are {series:,}. "
                "Use likelihood 'composite'."
            )


@dataclass(frozen=True)
class CovarianceOptions(CorrelationOptions):
    horizon: int = option(1, "The matrix is of the sum over so many days.", whole(1, 1000))
    series: tuple[str, ...] = option((), "The series to cover, in this order. Default: all.")
