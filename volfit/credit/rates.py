"""The results: a hazard with its exact interval, and the same for each group."""

import datetime as dt
from dataclasses import asdict, dataclass
from math import expm1, inf, log, nan, sqrt
from typing import Any

from pandas import DataFrame, Index, MultiIndex

from volfit.credit.migration import Migration
from volfit.display import Shown, Summary
from volfit.errors import InputError
from volfit.flags import ACTION_STATUSES, Flag, worst
from volfit.inference.exact import garwood_interval
from volfit.inference.intervals import RatioTest, likelihood_ratio, require_level
from volfit.options.credit import DefaultRateOptions, require_horizon
from volfit.options.declaring import require_choice
from volfit.strict_json import jsonable

FORMAT = 1
_FLAG_STATUSES = {"stale": "stale", "unmatched_labels": "suspect"}  # other flags are only notes


def _probability(rate: float, years: float) -> float:
    return -expm1(-rate * years) if require_horizon(years) else 0.0


@dataclass(frozen=True, eq=False)
class Hazard:
    events: int
    exposure: float  # years at risk

    @property
    def rate(self) -> float:
        """Defaults a year."""
        return self.events / self.exposure

    @property
    def std_error(self) -> float:
        """NaN with no defaults, when only the interval says how little is known."""
        return sqrt(self.events) / self.exposure if self.events else nan

    @property
    def loglik(self) -> float:
        return self.events * (log(self.rate) - 1) if self.events else 0.0

    def interval(self, level: float = 0.95, side: str = "both") -> tuple[float, float]:
        """Garwood's exact interval for the rate; or an `upper` or `lower` bound alone."""
        require_level(level)
        require_choice("side", side, ("both", "upper", "lower"))
        tail = (1 - level) / 2 if side == "both" else 1 - level
        low, high = garwood_interval(self.events, self.exposure, tail)
        return 0.0 if side == "upper" else low, inf if side == "lower" else high

    def pd(self, years: float = 1) -> float:
        """The probability of default within some years, at this constant rate."""
        return _probability(self.rate, years)

    def pd_interval(
        self, years: float = 1, level: float = 0.95, side: str = "both"
    ) -> tuple[float, float]:
        low, high = self.interval(level, side)
        return _probability(low, years), _probability(high, years)


@dataclass(frozen=True, eq=False, repr=False)
class DefaultRate(Hazard, Shown):
    """The rate of the whole book, with its groups'."""

    by: tuple[str, ...]
    groups: dict[Any, Hazard]  # by label, or by a tuple of labels for several columns
    migration: Migration | None
    layout: str
    columns: dict[str, str]
    as_of: dt.date | None
    flags: tuple[Flag, ...]
    options: DefaultRateOptions
    inferred: tuple[str, ...] = ()  # what was worked out about the file's format

    @property
    def status(self) -> str:
        return worst(_FLAG_STATUSES.get(flag.code, "ok") for flag in self.flags)

    @property
    def reason(self) -> str:
        return " ".join(flag.message for flag in self.flags if flag.code in _FLAG_STATUSES)

    @property
    def needs_action(self) -> bool:
        return self.status in ACTION_STATUSES

    @property
    def generator(self) -> DataFrame:
        return self._migration.generator

    def transition(self, years: float = 1) -> DataFrame:
        return self._migration.transition(years)

    def test_equal_rates(self) -> RatioTest:
        """The likelihood-ratio test that every group has the same rate."""
        if len(self.groups) < 2:
            raise InputError("Comparing rates needs two or more groups: give by.")
        apart = sum(group.loglik for group in self.groups.values())
        return likelihood_ratio(apart, self.loglik, len(self.groups) - 1)

    def table(self) -> DataFrame:
        """A row for each group; or without groups, one for the whole book."""
        if not self.by:
            return self._table([self], Index(["all"]))
        keys = list(self.groups)
        if len(self.by) > 1:
            return self._table(self.groups.values(), MultiIndex.from_tuples(keys, names=self.by))
        return self._table(self.groups.values(), Index(keys, name=self.by[0]))

    def summary(self) -> Summary:
        read = ", ".join(f"{part} = {column}" for part, column in self.columns.items())
        parts: list[str | DataFrame] = [self.table()] if self.by else []
        parts += [
            self._table([self], Index(["all"])),
            "Exposure is in years; rates are a year, and like probabilities are decimals. "
            f"Intervals: {100 * self.options.level:g}%, exact. Read as {self.layout}: {read}.",
        ]
        if len(self.groups) > 1:
            test = self.test_equal_rates()
            parts.append(
                f"Equal rates: likelihood ratio {test.statistic:.4g} on {test.df} df, "
                f"p {test.p_value:.3g}."
            )
        if self.migration:
            parts += ["Generator, a year:", self.generator.round(6)]
            for years in self.options.horizons:
                heading = (
                    f"{years:g}-year transitions. Unlike pd above, the last column includes "
                    "default by way of other ratings:"
                )
                parts += [heading, self.transition(years).round(6)]
        title = "Default rates" + (f" as of {self.as_of}" if self.as_of else "")
        return Summary(title, [*parts, *map(str, self.flags)])

    def to_dict(self) -> dict[str, Any]:
        """Everything, as strict JSON can hold it."""
        horizons = self.options.horizons
        groups = [
            {"group": dict(zip(self.by, key if len(self.by) > 1 else [key], strict=True))}
            | self._record(hazard)
            for key, hazard in self.groups.items()
        ]
        return jsonable(
            {
                "format": FORMAT,
                "layout": self.layout,
                "as_of": self.as_of and self.as_of.isoformat(),
                "level": self.options.level,
                "horizons": horizons,
                "by": self.by,
                "columns": self.columns,
                "total": self._record(self),
                "groups": groups,
                "equal_rates": asdict(self.test_equal_rates()) if len(groups) > 1 else None,
                "migration": self.migration and self.migration.to_dict(horizons),
                "flags": [asdict(flag) for flag in self.flags],
            }
        )

    @property
    def _migration(self) -> Migration:
        if self.migration is None:
            raise InputError(f"Transitions need a rating history; these are {self.layout}.")
        return self.migration

    def _record(self, hazard: Hazard) -> dict[str, Any]:
        low, high = hazard.interval(self.options.level)
        rates = {"pd": hazard.rate, "low": low, "high": high}
        return {
            "events": hazard.events,
            "exposure": hazard.exposure,
            "rate": hazard.rate,
            "std_error": hazard.std_error,
            "low": low,
            "high": high,
            "pd": [
                {"years": years} | {name: _probability(rate, years) for name, rate in rates.items()}
                for years in self.options.horizons
            ],
        }

    def _table(self, hazards: Any, index: Index) -> DataFrame:
        rows = [self._record(hazard) for hazard in hazards]
        for row in rows:
            row |= {f"pd_{at['years']:g}y": at["pd"] for at in row.pop("pd")}
        return DataFrame(rows, index)
