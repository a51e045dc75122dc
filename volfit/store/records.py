"""The frozen records of a run: what the store keeps, and the schema of results.json.

Each series' part is in `volfit.assessment.records`.

They are plain data, so that any later version can read them. Give a new field a default, and
never rename one. A withheld figure is None. Returns, volatilities, VaR and ES are decimals, or in
the input's own unit for a `level` series; a positive VaR or ES is a loss.
"""

from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from volfit.assessment.records import (
    Day,
    EventRecord,
    Score,
    ScoredDay,
    SeriesResult,
    SourceReading,
)
from volfit.display import Shown, Summary, counted, table_of
from volfit.errors import listing
from volfit.flags import ACTION_STATUSES, Flag
from volfit.ingest.quality.remedies import Decision, leaving_out
from volfit.portfolios.limits import LimitUse
from volfit.portfolios.valuation import Holding
from volfit.store.actions import Action
from volfit.store.book_records import Breakdown, Excess
from volfit.store.covariance import Covariance
from volfit.store.signoffs import Approval, SignOff
from volfit.store.stress_records import MarginResult, StressResult

FORMAT = 1
_MOST_ACTIONS = 5  # in a summary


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


@dataclass(frozen=True, repr=False)
class PortfolioResult(Shown):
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
    # Of a book that has books within: each position's part in its one-day VaR and ES, in order.
    parts: tuple[tuple[float | None, float | None], ...] = ()
    # Only these depend on earlier runs.
    score: Score | None = None  # of the published VaRs, against the P&L of those days' positions
    alerts: tuple[Flag, ...] = ()
    previous_var: float | None = None  # over one day, in the run before
    change: VarChange | None = None
    outcomes: tuple[ScoredDay, ...] = ()  # behind the score, oldest first
    book: str = ""  # empty for the whole portfolio, which alone has what follows
    books: tuple["PortfolioResult", ...] = ()  # at every depth, each before those within it
    limits: tuple[LimitUse, ...] = ()
    positions: tuple[Holding, ...] = ()
    positions_date: date | None = None  # the oldest
    excesses: tuple[Excess, ...] = ()
    own_verdict: tuple[str, str] | None = None  # the status and reason, without its series' own
    # Each of these has a status of its own.
    stress: tuple[StressResult, ...] = ()
    margin: MarginResult | None = None
    breakdown: Breakdown | None = None

    @property
    def every_book(self) -> tuple["PortfolioResult", ...]:
        """The whole, and then its books."""
        return self, *self.books

    @property
    def verdicts(self) -> list[Action]:
        """Its own, and what the stress tests and the margin add. A series speaks for itself."""
        found = [
            Action(f"stress {t.name}", t.status, t.reason, "stress", t.name) for t in self.stress
        ]
        parts = {"margin": self.margin, "breakdown": self.breakdown}
        found += [
            Action(name, p.status, p.reason, name) for name, p in parts.items() if p and p.reason
        ]
        own = Action("portfolio", *(self.own_verdict or (self.status, self.reason)), "portfolio")
        if _acts(self):  # one that starts with its reason calls for no other action
            return [own, *(each for each in found if not each.reason.startswith(self.reason))]
        return [own, *(each for each in found if each.reason != self.reason)]

    def holding(self, series: str) -> list[Holding]:
        """The positions in a series, or in the currency that it is the rate of."""
        return self._by_series.get(series, [])

    @cached_property
    def _by_series(self) -> dict[str, list[Holding]]:
        found: dict[str, list[Holding]] = {}
        for row in (row for row in self.positions if not row.is_empty):
            found.setdefault(row.fx if row.kind == "cash" and row.fx else row.series, []).append(
                row
            )
        return found

    def excess(self, use: LimitUse) -> Excess:
        same = (one for one in self.excesses if (one.book, one.measure) == (use.book, use.measure))
        return next(same, Excess(use.book, use.measure))

    @property
    def var(self) -> float | None:
        """Over one day."""
        return self.figures[0].var if self.figures else None

    def summary(self) -> Summary:
        title = f"{self.book or 'Portfolio'}{f' in {self.currency}' * bool(self.currency)}"
        parts = [
            self.reason,
            table_of(self.figures, "horizon", "volatility", "var", "es"),
            table_of(self.books, "book", "status", "var"),
        ]
        return Summary(f"{title}: {self.status}", [part for part in parts if len(part)])


@dataclass(frozen=True)
class DefaultRateResult:
    name: str
    status: str
    reason: str
    result: dict[str, Any] | None = None  # as `volfit default-rate --json` prints it


@dataclass(frozen=True, kw_only=True, repr=False)
class Run(Shown):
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
    decisions: tuple[Decision, ...] = ()  # of `volfit settle`. `config` has their rules
    # No part of the record: the store adds those that bear on the run, as they stand now.
    signoffs: Annotated[tuple[SignOff, ...], Field(exclude=True)] = ()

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
    def signed(self) -> list[SignOff]:
        """Its own sign-offs, oldest first."""
        return [signoff for signoff in self.signoffs if signoff.run == self.label]

    @property
    def explanations(self) -> dict[Day, SignOff]:
        """By the day on which the loss passed the total VaR."""
        return {day: signoff for signoff in self.signoffs for day in signoff.breaches}

    @property
    def open_breaches(self) -> list[ScoredDay]:
        """Of the total VaR, which nobody has explained."""
        outcomes, explained = self.portfolio.outcomes if self.portfolio else (), self.explanations
        return [day for day in outcomes if day.breach and day.date not in explained]

    def approval(self, use: LimitUse) -> tuple[SignOff, Approval] | None:
        """The last given for a limit, if it has not run out. The excess may have outgrown it."""
        given = [
            (signoff, one)
            for signoff in self.signoffs
            for one in signoff.approvals
            if (one.book, one.measure) == (use.book, use.measure) and signoff.as_of <= self.as_of
        ]
        is_open = use.status == "breach" and given and self.as_of <= given[-1][1].until
        return given[-1] if is_open else None

    def is_approved(self, use: LimitUse) -> bool:
        return bool((given := self.approval(use)) and (use.used or 0) <= given[1].up_to)

    @property
    def approved(self) -> list[tuple[LimitUse, str]]:
        """The excesses that need no action for now, each with who has said so."""
        limits = filter(self.is_approved, self.portfolio.limits if self.portfolio else ())
        return [
            (
                use,
                f"The {use.title} is {use.used:.1%} of its limit. {given[0].by} approved up to "
                f"{given[1].up_to:.0%} until {given[1].until}: {given[0].note}",
            )
            for use in limits
            if (given := self.approval(use))
        ]

    def _lasting(self, use: LimitUse) -> str:
        """The limit's reason, with how long it has been breached."""
        if use.status != "breach" or not self.portfolio:
            return use.reason
        since, given = self.portfolio.excess(use).since, self.approval(use)
        return (
            f"{use.reason} `volfit sign` can approve the excess until a date."
            + (f" It has been over since {since}." if since and since < self.as_of else "")
            + (f" It has outgrown the {given[1].up_to:.0%} that was approved." if given else "")
        )

    @property
    def actions(self) -> list[Action]:
        """Everything that needs action, the gravest first. Each is a (name, status, reason)."""
        whole, found = self.portfolio, []
        limits = sorted(whole.limits if whole else (), key=lambda use: -(use.used or 0))
        for use in (use for use in limits if use.needs_action and not self.is_approved(use)):
            name, reason = f"limit on {use.book}", self._lasting(use)
            found.append(Action(name, use.status, reason, "limit", use.book, use.measure))
        if breaches := self.open_breaches:
            found.append(Action("VaR breach", "breach", _breached(breaches), "var_breach"))
        series = (one for one in self.series if one.needs_action)
        found += [Action(s.series, s.status, s.reason, "series", s.series) for s in series]
        jobs = filter(_acts, self.default_rates)
        found += [Action(job.name, job.status, job.reason, "job", job.name) for job in jobs]
        found += filter(_acts, whole.verdicts if whole else ())
        if self.covariance and self.covariance.status == "failed":
            found.append(Action("covariance", "failed", self.covariance.reason, "covariance"))
        # A source that cannot be read at all is an action already.
        if self.missing and all(result.recipe for result in self.series):
            found.append(Action("missing series", "stale", _missing(self.missing), "missing"))
        return sorted(found, key=lambda action: action.rank)

    def summary(self) -> Summary:
        actions, whole = self.actions, self.portfolio
        parts = [
            *(f"{name} ({status}): {reason}" for name, status, reason in actions[:_MOST_ACTIONS]),
            table_of(whole.every_book if whole else (), "book", "status", "var").rename(
                {"": "total"}
            ),
            table_of(self.series, "series", "status", "volatility", "var", "es"),
            table_of(self.default_rates, "name", "status"),
        ]
        title = f"Run {self.label} of {self.name}: {counted(len(actions), 'action')}"
        return Summary(title, [part for part in parts if len(part)])


def _breached(days: list[ScoredDay]) -> str:
    *earlier, last = days
    told = [f"{day.date} ({-day.realised:,.0f} against {day.var:,.0f})" for day in earlier[:-4:-1]]
    told += [f"{len(earlier) - len(told)} earlier days"] * (len(earlier) > len(told))
    return (
        f"The loss on {last.date} was {-last.realised:,.0f}, past the total VaR of {last.var:,.0f}."
        + (f" Also unexplained: {', '.join(told)}." if told else "")
        + " It needs action until someone explains it, with `volfit sign`."
    )


def _missing(last_seen: dict[str, date]) -> str:
    names = list(last_seen)
    return (
        f"The data no longer has {listing(names)}, last seen on {max(last_seen.values())}, so "
        f"there are no figures. Check the feed. {leaving_out(names[0])}"
    )


def _acts(part: PortfolioResult | DefaultRateResult | Action) -> bool:
    return part.status in ACTION_STATUSES


RUN_JSON = TypeAdapter(Run)
SERIES_JSON = TypeAdapter(SeriesResult)
