"""The records of a run's stress tests and margin. Amounts are money, and positive for a loss."""

from dataclasses import dataclass, field

from volfit.assessment.records import Day
from volfit.flags import Flag


@dataclass(frozen=True)
class StressPart:
    """A position's part in a test's figures; the parts add up to them."""

    series: str
    var: float | None = None
    es: float | None = None
    loss: float | None = None
    book: str = ""
    instrument: str = ""  # as in a `Contribution`


@dataclass(frozen=True)
class StressMove:
    series: str
    move: float  # a simple return, or a level's change
    implied: bool  # by today's covariance, in whole or in part


@dataclass(frozen=True)
class StressResult:
    name: str
    kind: str  # period, which has a VaR and an ES; or replay or shocks, which have a loss
    status: str
    reason: str
    start: Day | None = None
    end: Day | None = None
    searched_from: Day | None = None  # where the period is the worst twelve months
    horizon: int | None = None
    var_level: float | None = None
    es_level: float | None = None
    var: float | None = None
    es: float | None = None
    loss: float | None = None
    direct_loss: float | None = None  # the part that no implied move makes
    worst_loss: float | None = None  # the deepest on a replay's way
    filled: float = 0.0  # the share of the risk that had no history then
    flags: tuple[Flag, ...] = ()
    contributions: tuple[StressPart, ...] = ()
    moves: tuple[StressMove, ...] = ()
    dates: tuple[Day, ...] = ()
    pnl: tuple[float, ...] = ()  # of the change that ends on each date, or of a replay so far

    @property
    def shocked(self) -> list[StressMove]:
        """The moves that it makes directly."""
        return [move for move in self.moves if move.move and not move.implied]

    @property
    def harm(self) -> float:
        """Its loss or its VaR, to rank it by. One without figures comes last."""
        return next((x for x in (self.loss, self.var) if x is not None), float("-inf"))


@dataclass(frozen=True)
class MarginResult:
    status: str
    reason: str
    level: float
    horizon: int
    tool: str
    margin: float | None = None  # under that tool
    var: float | None = None
    stressed_var: float | None = None
    floor: float | None = None
    tools: dict[str, float | None] = field(default_factory=dict)  # the margin under each
    start: Day | None = None  # of the stressed period or the floor's years, if that is the tool
    end: Day | None = None
    flags: tuple[Flag, ...] = ()
