"""The backtests of a config's books: today's positions, held through the past."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

from volfit.assessment.assess import Assessment, assess
from volfit.assessment.jobs import Job, Plan, Work
from volfit.assessment.records import SeriesResult
from volfit.assessment.windows import checked_window, measures_in, regressors_of
from volfit.backtesting import Backtest, Comparison, SeriesBacktest
from volfit.backtesting.books import backtest_books
from volfit.backtesting.choosing import label_of_choice, roll_best
from volfit.backtesting.entry import shared_days
from volfit.backtesting.legs import Leg
from volfit.backtesting.margins import MarginBacktest, backtest_margins
from volfit.backtesting.portfolios import NAME
from volfit.config import Config
from volfit.errors import InputError, SettingError, VolfitError, first_few, suggestion
from volfit.fitting import Model
from volfit.fitting.rolling import roll
from volfit.fitting.selection import labelled
from volfit.fitting.specification.model import EWMA
from volfit.fitting.specification.sample import Specification, specify
from volfit.ingest import Checked
from volfit.options.backtest import Design
from volfit.pipeline.books.source import RunSeries, problems_of
from volfit.pipeline.day import valued
from volfit.pipeline.inputs import MarketData
from volfit.portfolios.positions import Exposures, book_name, lineage, members_of
from volfit.portfolios.valuation import Valued
from volfit.risk import RiskSpec


def specified(
    plan: Plan, job: Job, checked: Checked, models: Sequence[Model]
) -> dict[str, Specification]:
    """Each model by its label, with the series' regressors and measures."""
    in_mean, in_variance = regressors_of(job.recipe.regressors, plan.regressors).values()
    return labelled(models, in_mean, in_variance, measures_in(job.quotes, checked))


def span(plan: Plan, design: Design, job: Job) -> Checked:
    """The days to be forecast, with the window before them."""
    days = design.window + design.days if design.days and not design.expanding else None
    return checked_window(job.quotes, plan.as_of, replace(job.recipe, window=days))


def books_among(
    names: Sequence[str], rows: Sequence[Valued], series: Collection[str]
) -> tuple[list[str], list[str]]:
    """The books that are named, with those within them, and the names that are left for series.

    Without names it is every book. The whole portfolio is "".
    """
    if not any(row.problem or row.holding.value is not None for row in rows):
        return [], list(names)
    books = members_of(row.holding.book for row in rows)
    asked, others = set() if names else {""}, []
    for name in names:
        top, _, book = book_name(name).partition("/")
        if top == NAME and book in books:
            asked.add(book)
        if top != NAME or name in series:
            others.append(name)
        elif book not in books:
            raise SettingError(f"There is no book {book!r}.{suggestion(book, books)}")
    return [book for book in books if asked.intersection(lineage(book))], others


def _compared(own: Backtest, label: str, rival: Backtest | VolfitError) -> Comparison:
    try:
        if isinstance(rival, VolfitError):
            raise rival
        return Comparison.of([own, replace(rival, name=own.name, label=label)])
    except VolfitError as error:
        return Comparison.of([own], {label: str(error)})


class BookBacktests:
    """Each series is under the models that a run uses for it, and each book on its own days."""

    def __init__(self, work: Work, data: MarketData, config: Config, design: Design) -> None:
        self._plan, self._design, self._config = work.plan, design, config
        held = set(Exposures([row.position for row in valued(config, data)]).series)
        jobs = [job for job in work.jobs if job.quotes.name in held]
        today = dict(zip((job.quotes.name for job in jobs), assess(work.plan, jobs), strict=True))
        results = {name: SeriesResult(name, "failed", why) for name, why in data.unread.items()}
        results |= {
            name: SeriesResult(name, "failed", "", recipe=r) for name, r in data.recipes.items()
        }
        results |= {name: one.result for name, one in today.items()}
        self._market = RunSeries(config, results, data.inputs, work.plan.as_of).market
        self._marks = self._market.valuer.marks
        self._rows = self._market.valuer.valued(data.holdings)
        self._desk = Exposures([row.position for row in self._rows])
        self._legs: dict[str, Leg] = {}
        self._failures: dict[str, str] = {}
        for job in sorted(jobs, key=lambda job: job.quotes.name):
            if (name := job.quotes.name) in self._desk.series:
                self._add_leg(job, today[name])

    def _add_leg(self, job: Job, today: Assessment) -> None:
        # A seven-day market has more days than its book.
        longer = replace(self._design, days=self._design.days and 2 * self._design.days)
        name, checked = job.quotes.name, span(self._plan, longer, job)
        if checked.status == "failed":
            self._failures[name] = f"{name} cannot be backtested. {checked.reason}"
            return
        plan, days = self._plan.of(job), self._config.fallback.days
        candidates = specified(plan, job, checked, plan.models)
        (label, first), *others = candidates.items()
        rolled = partial(roll, first, last_good_days=days)
        if others:
            criterion = plan.fitting.criterion
            label = label_of_choice(criterion)
            rolled = partial(roll_best, [*candidates.values()], criterion, last_good_days=days)
        returns = shared_days(checked.returns, candidates.values())
        self._legs[name] = Leg(returns, label, rolled, today.result.status == "stale")

    def each(self, books: Sequence[str]) -> Iterator[SeriesBacktest]:
        """Those of the books that hold anything."""
        found: dict[str, Backtest | VolfitError] = {}
        held = {}
        for book in books:
            try:
                if (own := self._held(book)).series:
                    held[book] = own
            except VolfitError as error:
                found[book] = error
        spec = RiskSpec.of(self._plan.risk, self._design.horizon)
        tested = backtest_books(
            self._legs, list(held.values()), self._desk, self._design, spec, self._marks
        )
        found |= zip(held, tested, strict=True)
        label, legs, rival_spec = self._challenger(spec)
        tested = backtest_books(
            legs, list(held.values()), self._desk, self._design, rival_spec, self._marks
        )
        rivals = dict(zip(held, tested, strict=True))
        for book in (book for book in books if book in found):
            name, one = f"{NAME}/{book}" if book else NAME, found[book]
            if isinstance(one, VolfitError):
                yield SeriesBacktest(name, "failed", str(one), "pnl")
            else:
                one = replace(one, name=name, label=f"{NAME} of {one.label}" if one.label else NAME)
                yield SeriesBacktest.of(name, "pnl", (), [_compared(one, label, rivals[book])])

    def _challenger(self, spec: RiskSpec) -> tuple[str, dict[str, Leg], RiskSpec]:
        """EWMA for every series; or, if that is in use, the past returns as they fell."""
        ewma = partial(roll, specify(EWMA), last_good_days=self._config.fallback.days)
        legs = {name: replace(leg, label="EWMA", roll=ewma) for name, leg in self._legs.items()}
        if spec.method == "historical":
            return f"{NAME} of EWMA, filtered", legs, replace(spec, method="fhs")
        if all(leg.label.startswith("EWMA") for leg in self._legs.values()):
            return "historical simulation", legs, replace(spec, method="historical")
        return f"{NAME} of EWMA", legs, spec

    def margin(self) -> MarginBacktest | None:
        """Of the whole portfolio, if the config has one."""
        if self._config.margin is None:
            return None
        asked, held = self._market.margin, self._held("")
        daily = self._config.design(days=self._design.days, horizon=1)
        spec = replace(
            RiskSpec.of(self._plan.risk, asked.horizon), level=asked.level, es_level=None
        )
        return backtest_margins(
            self._legs, held, held, self._market.returns, daily, spec, asked, self._marks
        )

    def _held(self, book: str) -> Exposures:
        held, rows = self._desk.within(book), (self._rows[i] for i in self._desk.members[book])
        problems = problems_of(book, rows, self._rows)
        if problems := problems + [self._failures[n] for n in held.series if n in self._failures]:
            raise InputError(first_few(problems))
        return held
