"""The frozen records of a run: what the store keeps, and the schema of results.json.

Each series' part is in `volfit.assessment.records`.

They are plain data, so that any later version can read them. Give a new field a default, and
never rename one. A withheld figure is None. Returns, volatilities, VaR and ES are decimals, or in
the input's own unit for a `level` series; a positive VaR or ES is a loss.
"""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from pydantic import TypeAdapter

from volfit.assessment.records import (
    Day,
    EventRecord,
    Score,
    ScoredDay,
    SeriesResult,
    SourceReading,
)
from volfit.errors import listing
from volfit.flags import ACTION_STATUSES, Flag
from volfit.ingest.quality.remedies import leaving_out
from volfit.portfolios.limits import LimitUse
from volfit.portfolios.valuation import Holding
from volfit.store.book_records import Breakdown
from volfit.store.covariance import Covariance
from volfit.store.stress_records import MarginResult, StressResult

FORMAT = 1


@dataclass(frozen=True)
class Contribution:
    """A position's part in the portfolio's figures; the parts add up to them.

    A book's parts are its own positions, and the books directly within it, which have no series.
    """

    series: str
    position: float
    var: float | None
    es: float | None
    filled: float = 0.0  # the share of the scenarios for which the series had no return
    book: str = ""
    instrument: str = ""  # such as "call 60 2019-03-15", if it is no plain holding


@dataclass(frozen=True)
class PortfolioFigure:
    horizon: int
    var: float | None
    es: float | None
    var_error: float | None
    es_error: float | None
    contributions: tuple[Contribution, ...]
    # A book's part in the whole portfolio's figures, and the first of them over the whole VaR.
    var_contribution: float | None = None
    es_contribution: float | None = None
    share: float | None = None
    volatility: float | None = None  # of the P&L over the horizon


@dataclass(frozen=True)
class VarChange:
    """Why the one-day VaR differs from that of the run before. The causes add up to the change."""

    since: str  # that run's date and revision
    before: float
    market: float | None  # new and restated quotes, under the old parameters and positions
    refit: float | None  # the new parameters, with any change of settings or software
    trades: float | None
    is_reconfigured: bool = False  # there was such a change


@dataclass(frozen=True)
class PortfolioResult:
    """Money amounts for all positions together, or for one book's.

    It has no figures if any of its positions has none.
    """

    status: str
    reason: str
    currency: str | None
    common_days: int = 0  # the past dates that the scenarios come from
    figures: tuple[PortfolioFigure, ...] = ()
    last_date: Day | None = None  # of any of its series
    filled: float = 0.0  # the share of the scenarios' risk that comes from related series
    flags: tuple[Flag, ...] = ()  # as `Portfolio.risk` gives them
    # Only these depend on earlier runs.
    score: Score | None = None  # of the published VaRs, against the P&L of those days' positions
    alerts: tuple[Flag, ...] = ()
    previous_var: float | None = None  # over one day, in the run before
    book: str = ""  # empty for the whole portfolio, which alone has what follows
    books: tuple["PortfolioResult", ...] = ()  # at every depth, each before those within it
    limits: tuple[LimitUse, ...] = ()
    positions: tuple[Holding, ...] = ()
    positions_date: date | None = None  # the oldest
    change: VarChange | None = None
    outcomes: tuple[ScoredDay, ...] = ()  # behind the score, oldest first
    # Each of these has a status of its own.
    stress: tuple[StressResult, ...] = ()
    margin: MarginResult | None = None
    breakdown: Breakdown | None = None

    @property
    def every_book(self) -> tuple["PortfolioResult", ...]:
        """The whole, and then its books."""
        return self, *self.books

    @property
    def verdicts(self) -> list[tuple[str, str, str]]:
        """What the stress tests and the margin add to its own, as (name, status, reason)."""
        found = [(f"stress {test.name}", test.status, test.reason) for test in self.stress]
        found += [("margin", m.status, m.reason) for m in [self.margin] if m]
        found += [("breakdown", b.status, b.reason) for b in [self.breakdown] if b and b.reason]
        if _acts(self):  # one that starts with its reason calls for no other action
            return [each for each in found if not each[2].startswith(self.reason)]
        return [each for each in found if each[2] != self.reason]

    @property
    def var(self) -> float | None:
        """Over one day."""
        return self.figures[0].var if self.figures else None


@dataclass(frozen=True)
class DefaultRateResult:
    name: str
    status: str
    reason: str
    result: dict[str, Any] | None = None  # as `volfit default-rate --json` prints it


@dataclass(frozen=True, kw_only=True)
class Run:
    """All that a daily run published for one date."""

    format: int = FORMAT
    name: str
    as_of: date
    revision: int  # from 1, within the name and date
    created: datetime
    fingerprint: str  # of the date, settings, inputs and versions
    versions: dict[str, str]
    seed: int
    var_level: float
    es_level: float
    config: dict[str, Any]  # every setting that bears on the numbers, without secrets
    sources: tuple[SourceReading, ...] = ()
    notes: tuple[Flag, ...] = ()  # about the run as a whole
    portfolio: PortfolioResult | None = None
    default_rates: tuple[DefaultRateResult, ...] = ()
    covariance: Covariance | None = None
    series: tuple[SeriesResult, ...] = ()
    missing: dict[str, date] = field(default_factory=dict)  # series, by the last run that had them

    @property
    def label(self) -> str:
        return f"{self.as_of}.{self.revision}"

    @property
    def by_series(self) -> dict[str, SeriesResult]:
        return {result.series: result for result in self.series}

    @property
    def events_due(self) -> list[tuple[SeriesResult, EventRecord]]:
        """Within the longest horizon: the soonest first, and then those that add most."""
        due = [(one, event) for one in self.series for event in one.events if event.horizon]
        return sorted(due, key=lambda d: (d[1].next, -(d[1].var_amount_added or 0), d[0].series))

    @property
    def actions(self) -> list[tuple[str, str, str]]:
        """Everything that needs action, each as (name, status, reason)."""
        found = [(s.series, s.status, s.reason) for s in self.series if s.needs_action]
        found += [(job.name, job.status, job.reason) for job in self.default_rates if _acts(job)]
        if self.portfolio and _acts(self.portfolio):
            found.append(("portfolio", self.portfolio.status, self.portfolio.reason))
        if self.covariance and self.covariance.status == "failed":
            found.append(("covariance", "failed", self.covariance.reason))
        if self.portfolio:
            found += [each for each in self.portfolio.verdicts if each[1] in ACTION_STATUSES]
        limits = self.portfolio.limits if self.portfolio else ()
        found += [(f"limit on {u.book}", u.status, u.reason) for u in limits if u.needs_action]
        # A source that cannot be read at all is an action already.
        if self.missing and all(result.recipe for result in self.series):
            found.append(("missing series", "stale", _missing(self.missing)))
        return found


def _missing(last_seen: dict[str, date]) -> str:
    names = list(last_seen)
    return (
        f"The data no longer has {listing(names)}, last seen on {max(last_seen.values())}, so "
        f"there are no figures. Check the feed. {leaving_out(names[0])}"
    )


def _acts(part: PortfolioResult | DefaultRateResult) -> bool:
    return part.status in ACTION_STATUSES


RUN_JSON = TypeAdapter(Run)
SERIES_JSON = TypeAdapter(SeriesResult)
