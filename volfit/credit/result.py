"""The result: the whole book's rate, with its groups' and with what only the whole can tell."""

import datetime as dt
from dataclasses import asdict, dataclass
from functools import cached_property
from math import nan
from typing import TYPE_CHECKING, Any

import numpy as np
from pandas import DataFrame

from volfit.credit.estimating import equality, prudent
from volfit.credit.estimating.bad_years import Outlook
from volfit.credit.estimating.migration import Migration
from volfit.credit.estimating.rates import Rate
from volfit.credit.estimating.waves import FactorModel, Waves
from volfit.credit.labels import BLANK
from volfit.credit.publishing import notes, plots, record, text, wording
from volfit.credit.scale import are_listed, on_agency_scale
from volfit.credit.spells import Cures
from volfit.display import Shown, Summary
from volfit.errors import InputError
from volfit.flags import ACTION_STATUSES, Flag, worst
from volfit.inference.intervals import RatioTest, require_level
from volfit.options.credit import DefaultRateOptions
from volfit.signatures import public_methods
from volfit.strict_json import jsonable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FLAG_STATUSES = {  # other flags are only notes
    "stale": "stale",
    "unmatched_labels": "suspect",
    "extrapolated": "warning",
    "undated": "warning",
}
_MOST_CLASSES = 100  # groups that have a PD of their own in the model of waves


@public_methods
@dataclass(frozen=True, eq=False, repr=False)
class DefaultRate(Shown, Rate):
    """The rate of the whole book, with its groups'."""

    by: tuple[str, ...]
    groups: dict[Any, Rate]  # by label, or by a tuple of labels for several columns
    layout: str
    columns: dict[str, str]
    inferred: tuple[str, ...] = ()  # what was worked out about the file's format

    @property
    def options(self) -> DefaultRateOptions:
        return self.book.options

    @property
    def as_of(self) -> dt.date | None:
        return self.book.spells.as_of

    @property
    def cures(self) -> Cures | None:
        """What followed first defaults, if any name came back. No other figure counts it."""
        return self.book.spells.cures

    @cached_property
    def flags(self) -> tuple[Flag, ...]:
        of_moves = self.migration.flags if self.migration else []
        return (*self.book.spells.flags, *of_moves, *notes.about(self, list(self.groups.values())))

    @property
    def status(self) -> str:
        return worst(_FLAG_STATUSES.get(flag.code, "ok") for flag in self.flags)

    @property
    def reason(self) -> str:
        return " ".join(flag.message for flag in self.flags if flag.code in _FLAG_STATUSES)

    @property
    def needs_action(self) -> bool:
        return self.status in ACTION_STATUSES

    @cached_property
    def migration(self) -> Migration | None:
        if (ratings := self.book.spells.ratings) is None or self.book.spells.moves is None:
            return None
        return Migration.of(ratings.names, *self.book.moves_by_year)

    @property
    def generator(self) -> DataFrame:
        return self._migration.generator

    def transition(self, years: float = 1) -> DataFrame:
        return self._migration.transition(years)

    @cached_property
    def waves(self) -> Waves | None:
        """The asset correlation with its interval; None with too few years or defaults."""
        return model.waves(self.options.level) if (model := self._factor_model) else None

    @property
    def asset_correlation(self) -> float:
        return self.waves.asset_correlation if self.waves else nan

    def bad_year(self, level: float | None = None, group: Any = None) -> float:
        """The rate, of the book or of a group, that this share of years stay below (0.99).

        It is for a year of average exposure, and allows for chance and for estimation error.
        """
        require_level(level := self.options.bad_year if level is None else level)
        whole = self if group is None else self.groups[group]
        if self._outlook is None:
            return nan
        parts = self._classes if group is None else [whole]
        events, exposure = np.array([(part.events, part.exposure) for part in parts]).T
        years = np.count_nonzero(whole.yearly[1])
        # Jeffreys' half a default. The outlook already holds the error of the whole book's rate.
        doubt = 1 / (whole.events + 0.5) - 1 / (self.events + 0.5)
        doubt += 0 if group is None else self._own_waves * (1 + 1 / years)
        rates = (events + 0.5 / len(parts)) / exposure
        return self._outlook.bad_rate(rates, exposure / years, doubt, level)

    @cached_property
    def prudent(self) -> dict[Any, float]:
        """Pluto and Tasche's upper bound on each grade's rate; empty unless grouped by grade."""
        grades = self.options.grades
        bounds: dict[Any, float] = {}
        labels = {key: key if len(self.by) > 1 else (key,) for key in self.groups}
        for place, column in enumerate(self.by):
            names = {label[place] for label in labels.values()} - {BLANK}
            if len(names) < 2 or not prudent.is_scale(column, names, grades):
                continue
            ladders: dict[tuple[str, ...], list[Any]] = {}
            for key, label in labels.items():
                if label[place] in names and (not grades or are_listed([label[place]], grades)):
                    ladders.setdefault(label[:place] + label[place + 1 :], []).append(key)
            for keys in ladders.values():
                events, exposure = np.stack([self.groups[key].yearly for key in keys], axis=1)
                is_known = bool(grades) or on_agency_scale(names)
                if not is_known and prudent.runs_backwards(
                    events.sum(axis=1), exposure.sum(axis=1)
                ):
                    keys, events, exposure = keys[::-1], events[::-1], exposure[::-1]
                found = prudent.prudent_bounds(
                    events, exposure, self.options.level, self.book.spread_of
                )
                bounds |= dict(zip(keys, found.tolist(), strict=True))
            break
        return bounds

    def test_equal_rates(self) -> RatioTest:
        """The likelihood-ratio test that the groups have the same rate, allowing for waves."""
        if len(self.groups) < 2:
            raise InputError("Comparing rates needs two or more groups: give by.")
        return equality.test_equal(*(cells.sum(axis=2) for cells in self.book.cells))

    def table(self) -> DataFrame:
        """A row for each group; or without groups, one for the whole book."""
        return text.table(self.by, self._rows if self.by else [self._total])

    def summary(self) -> Summary:
        return text.summary(self.to_dict())

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Defaults by age, the curves beside the PDs; or, without ages, the rate by year."""
        return plots.plot(self, ax)

    def to_dict(self) -> dict[str, Any]:
        """Everything, as strict JSON can hold it."""
        waves = self.waves and asdict(self.waves) | {"bad_year": self.options.bad_year}
        found = jsonable(
            {
                "format": record.FORMAT,
                "layout": self.layout,
                "as_of": self.as_of,
                "level": self.options.level,
                "horizons": self.options.horizons,
                "by": self.by,
                "columns": self.columns,
                "total": self._total,
                "groups": self._rows,
                "equal_rates": asdict(self.test_equal_rates()) if len(self.groups) > 1 else None,
                "by_year": record.by_year(self),
                "cures": self.cures and asdict(self.cures) | {"rate": self.cures.rate},
                "waves": waves,
                "ages": record.ages(self),
                "migration": self.migration and self.migration.to_dict(self.options.horizons),
                "flags": [asdict(flag) for flag in self.flags],
            }
        )
        return found | {"explanations": [*wording.explanations(found)]}

    @property
    def _total(self) -> dict[str, Any]:
        return record.row(self, self.bad_year(), None)

    @property
    def _rows(self) -> list[dict[str, Any]]:
        return [
            {"group": dict(zip(self.by, key if len(self.by) > 1 else [key], strict=True))}
            | record.row(rate, self.bad_year(group=key), self.prudent.get(key))
            for key, rate in self.groups.items()
        ]

    @property
    def _classes(self) -> list[Rate]:
        return list(self.groups.values()) if 0 < len(self.groups) <= _MOST_CLASSES else [self]

    @cached_property
    def _factor_model(self) -> FactorModel | None:
        return FactorModel.of(*np.stack([rate.yearly for rate in self._classes], axis=1))

    @cached_property
    def _outlook(self) -> Outlook | None:
        return Outlook.of(model, self._spread.cycles) if (model := self._factor_model) else None

    @cached_property
    def _own_waves(self) -> float:
        return equality.own_variance(*np.stack([r.yearly for r in self.groups.values()], axis=1))

    @property
    def _migration(self) -> Migration:
        if self.migration is None:
            raise InputError(f"Transitions need a rating history; these are {self.layout}.")
        return self.migration
