"""What is to be assessed: a plan that all series share, and a job for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from volfit.assessment.records import Fallback, Recipe, SourceReading
from volfit.errors import SettingError, suggestion
from volfit.fitting import Model
from volfit.ingest import Quotes
from volfit.options.model import FitOptions
from volfit.options.risk import RiskOptions


@dataclass(frozen=True)
class Plan:
    as_of: date
    models: Sequence[Model]  # several are candidates to choose among
    fitting: FitOptions
    risk: RiskOptions
    regressors: Mapping[str, Quotes] = field(default_factory=dict)

    def of(self, job: "Job") -> "Plan":
        """With the job's own model, if it has one."""
        return replace(self, models=job.own.models, fitting=job.own.fitting) if job.own else self


@dataclass(frozen=True, eq=False)
class OwnModel:
    """What a source or a series fits in place of the plan's. Jobs that share it fit together."""

    models: Sequence[Model]
    fitting: FitOptions


@dataclass(frozen=True)
class Job:
    quotes: Quotes
    recipe: Recipe
    position: float | None = None
    crosscheck: bool = False
    last_good: Fallback | None = None  # to use if the fit fails
    own: OwnModel | None = None

    def sides(self, risk: RiskOptions) -> tuple[str, ...]:
        """Those that get figures. The first is the side of the headline VaR."""
        if self.quotes.kind == "level":
            return "fall", "rise"
        return ("long", "short") if risk.short or (self.position or 0) < 0 else ("long",)


@dataclass(frozen=True)
class Work:
    """All that a file or a config holds for one date."""

    plan: Plan
    jobs: Sequence[Job]
    sources: Sequence[SourceReading] = ()
    unread: Mapping[str, str] = field(default_factory=dict)  # why, by series or else by source
    notes: Sequence[str] = ()
    default_rates: Sequence[str] = ()  # the jobs whose records were read

    def only(self, names: Sequence[str]) -> "Work":
        """For these series, or for all if none is named."""
        if not names:
            return self
        jobs = {job.quotes.name: job for job in self.jobs}
        for name in set(names) - jobs.keys() - self.unread.keys():
            raise SettingError(f"The data has no series {name!r}.{suggestion(name, jobs)}")
        wanted = [jobs[name] for name in dict.fromkeys(names) if name in jobs]
        unread = {name: why for name, why in self.unread.items() if name in names}
        return replace(self, jobs=wanted, unread=unread)
