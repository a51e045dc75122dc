"""The backtests of a config's books: today's positions, held through the past."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

from volfit.assessment.assess import assess
from volfit.assessment.jobs import Job, Plan, Work
from volfit.assessment.windows import checked_window, measures_in, regressors_of
from volfit.backtesting import Comparison, SeriesBacktest
from volfit.backtesting.entry import shared_days
from volfit.backtesting.margins import MarginBacktest, backtest_margins
from volfit.backtesting.portfolios import NAME, Leg, backtest_legs
from volfit.config import Config
from volfit.errors import InputError, SettingError, VolfitError, first_few, suggestion
from volfit.fitting import Model
from volfit.fitting.rolling import roll
from volfit.fitting.selection import labelled
from volfit.fitting.specification.sample import Specification
from volfit.ingest import Checked
from volfit.options.backtest import Design
from volfit.pipeline.books.valuation import Valued, problems_of
from volfit.portfolios.positions import Exposures, book_name, lineage, members_of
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
    if not any(row.problem or row.position for row in rows):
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


class BookBacktests:
    """Each series is under the model that a run uses for it, and each book on its own days."""

    def __init__(self, work: Work, rows: Sequence[Valued], config: Config, design: Design) -> None:
        self._plan, self._rows, self._design = work.plan, rows, design
        self._config = config
        held = set(Exposures([row.position for row in rows if row.position]).factors)
        self._jobs = {job.quotes.name: job for job in work.jobs if job.quotes.name in held}
        jobs = list(self._jobs.values())
        self._models = {
            job.quotes.name: one.fit.model if one.fit else work.plan.of(job).models[0]
            for job, one in zip(jobs, assess(work.plan, jobs), strict=True)
        }
        self._members = members_of(row.holding.book for row in rows)
        self._legs: dict[str, tuple[str, Leg]] = {}

    def each(self, books: Sequence[str]) -> Iterator[SeriesBacktest]:
        """Those of the books that hold anything."""
        risk = self._plan.risk
        spec = RiskSpec(risk.level, risk.es_level, self._design.horizon, method=risk.method)
        for book in books:
            name = f"{NAME}/{book}" if book else NAME
            try:
                legs, held = self._legs_of(book)
                if not legs:
                    continue
                labels = {self._legs[series][0] for series in held.factors}
                label = f"{NAME} of {labels.pop()}" if len(labels) == 1 else NAME
                found = replace(backtest_legs(legs, held, label, self._design, spec), name=name)
            except VolfitError as error:
                yield SeriesBacktest(name, "failed", str(error), "pnl")
            else:
                yield SeriesBacktest.of(name, "pnl", (), [Comparison.of([found])])

    def margin(self) -> MarginBacktest | None:
        """Of the whole portfolio, if the config has one."""
        if self._config.margin is None:
            return None
        legs, held = self._legs_of("")
        whole = {
            name: checked_window(job.quotes, self._plan.as_of, replace(job.recipe, window=None))
            for name, job in self._jobs.items()
        }
        daily = self._config.design(days=self._design.days, horizon=1)
        asked = self._config.margin.options()
        return backtest_margins(legs, held, lambda name: whole[name].returns, daily, asked)

    def _legs_of(self, book: str) -> tuple[list[Leg], Exposures]:
        rows = [self._rows[place] for place in self._members[book]]
        if problems := problems_of(book, rows, self._rows):
            raise InputError(first_few(problems))
        held = Exposures([row.position for row in rows if row.position])
        for name in held.factors:
            if name not in self._legs:
                self._legs[name] = self._leg(self._jobs[name])
        return [self._legs[name][1] for name in held.factors], held

    def _leg(self, job: Job) -> tuple[str, Leg]:
        name, checked = job.quotes.name, span(self._plan, self._design, job)
        if checked.status == "failed":
            raise InputError(f"{name} cannot be backtested. {checked.reason}")
        ((label, model),) = specified(self._plan, job, checked, [self._models[name]]).items()
        rolled = partial(roll, model, last_good_days=self._config.fallback.days)
        return label, Leg(shared_days(checked.returns, [model]), job.quotes.kind, rolled)
