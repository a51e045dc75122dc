"""What a run records of its covariance matrix. The matrix follows from the stored inputs."""

from dataclasses import dataclass, field

from volfit.flags import Flag


@dataclass(frozen=True)
class Covariance:
    status: str
    reason: str
    horizon: int
    estimator: str | None = None
    params: dict[str, float] = field(default_factory=dict)
    size: int = 0  # series in the matrix
    left_out: dict[str, str] = field(default_factory=dict)  # why, by series
    flags: tuple[Flag, ...] = ()
    figures: dict[str, float] = field(default_factory=dict)  # that a pin holds still
    sha256: str | None = None  # of covariance.csv
