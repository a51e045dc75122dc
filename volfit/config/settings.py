"""A whole config: the settings that bear on the numbers, and those that say where they go.

Only the first kind, `Settings`, is recorded with a run. The second may hold secrets.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from volfit.config.curves import Curves
from volfit.config.decisions import applied
from volfit.config.document import Key, dotted
from volfit.config.fields import (
    Name,
    OrOne,
    Section,
    Share,
    Text,
    passing,
    section_of,
    whole_section_of,
)
from volfit.config.limits import Limits
from volfit.config.model import ModelSection
from volfit.config.positions import Positions, RateSource
from volfit.config.sources import (
    DataSource,
    DefaultRateJob,
    EventSource,
    SeriesRules,
    SeriesSource,
    within,
)
from volfit.config.stress import MarginSection, StressTests
from volfit.errors import SettingError, suggestion
from volfit.forecasting.sources import LAST_GOOD_DAYS
from volfit.ingest.quality.remedies import Decision
from volfit.ingest.reading.secrets import expand_variables, is_url
from volfit.options.backtest import Design
from volfit.options.declaring import one_of, options_of, require_count, share
from volfit.options.limits import fund_of
from volfit.options.multivariate import CovarianceOptions
from volfit.options.risk import RiskOptions
from volfit.portfolios.hedges import MOST_HEDGES

LEVEL_KEYS = {"level": "var", "es_level": "es"}  # Python's names, and the config's
_RISK_KEYS = {name: name for name in options_of(RiskOptions) if name != "seed"} | LEVEL_KEYS
_RiskKeys: Any = section_of(RiskOptions, _RISK_KEYS, recorded=True)
_SeedKey: Any = section_of(RiskOptions, ("seed",), recorded=True)
_CovarianceKeys: Any = whole_section_of(CovarianceOptions, recorded=True)
BacktestSection: Any = section_of(Design)

MAX_SOURCES = 10_000
MAX_WORKERS = 1024
MAX_FACTORS = 200

_Weight = Annotated[float, BeforeValidator(share)]


def _weighted(benchmark: Any) -> Any:
    return {benchmark: 1.0} if isinstance(benchmark, str) else benchmark


def _web_address(url: str) -> str:
    if not re.match(r"https?://|\$\{\w+\}", url):
        raise ValueError("must be an http(s) address, or a ${VARIABLE} that holds one.")
    return url


def _flat(value: object, key: Key) -> Iterator[tuple[Key, object]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _flat(item, (*key, name))
    elif isinstance(value, list) and all(isinstance(item, dict) for item in value):
        for number, item in enumerate(value):
            yield from _flat(item, (*key, number))
    else:
        yield key, value


class RiskSection(_RiskKeys):
    def options(self, seed: int = RiskOptions.seed) -> RiskOptions:
        return RiskOptions(**{n: getattr(self, key) for n, key in _RISK_KEYS.items()}, seed=seed)

    @model_validator(mode="after")
    def _usable(self) -> Self:
        object.__setattr__(self, "horizons", self.options().horizons)  # with one day, and in order
        return self


class CovarianceSection(_CovarianceKeys):
    """The matrix that a run publishes."""


class FallbackSection(Section):
    days: Annotated[int, Field(ge=0, le=366)] = LAST_GOOD_DAYS


class AlertsSection(Section):
    var_move: Share = 0.25
    parameter_move: Annotated[float, Field(gt=0)] = 2.0


class Settings(_SeedKey):
    name: Name
    data: Annotated[tuple[DataSource, ...], OrOne, Field(max_length=MAX_SOURCES)] = ()
    series: dict[str, SeriesRules] = Field(default_factory=dict)
    regressors: Annotated[tuple[SeriesSource, ...], OrOne, Field(max_length=MAX_SOURCES)] = ()
    events: Annotated[tuple[EventSource, ...], OrOne, Field(max_length=MAX_SOURCES)] | None = None
    model: ModelSection = Field(default_factory=ModelSection)
    risk: RiskSection = Field(default_factory=RiskSection)
    positions: Positions = Field(default_factory=dict)
    currency: Name | None = None
    covariance: CovarianceSection | None = None
    stress: StressTests | None = None
    margin: MarginSection | None = None
    fx: Annotated[tuple[RateSource, ...], OrOne, Field(max_length=MAX_SOURCES)] | None = None
    limits: Limits | None = None
    curves: Curves | None = None
    nav: Annotated[float, Field(gt=0)] | None = None
    benchmark: Annotated[dict[Name, _Weight], BeforeValidator(_weighted)] | None = None
    factors: Annotated[tuple[Name, ...], OrOne, Field(max_length=MAX_FACTORS)] | None = None
    hedges: Annotated[tuple[Name, ...], OrOne, Field(max_length=MOST_HEDGES)] | None = None
    crosscheck: Annotated[str, passing(one_of(("sample", "all", "none")))] = "sample"
    fallback: FallbackSection = Field(default_factory=FallbackSection)
    alerts: AlertsSection = Field(default_factory=AlertsSection)
    default_rates: Annotated[tuple[DefaultRateJob, ...], OrOne, Field(max_length=1000)] = ()

    def risk_options(self) -> RiskOptions:
        return self.risk.options(self.seed)

    def options_of(self, section: str) -> dict[str, Any]:
        """By name, those of each entry of `limits`, `stress` or `curves`."""
        return {name: one.options() for name, one in (getattr(self, section) or {}).items()}

    def source_model(self, number: int) -> ModelSection:
        return self.model.under(self.data[number].model, f"data[{number}]")

    def record(self) -> dict[str, Any]:
        """As JSON holds them, defaults included; `Settings` can be made again from this."""
        return self.model_dump(mode="json", include=set(Settings.model_fields), exclude_none=True)

    def changes_to(self, other: "Settings") -> list[str]:
        """Each setting that differs, with both values."""
        old, new = dict(_flat(self.record(), ())), dict(_flat(other.record(), ()))
        return [
            f"{dotted(key)}: {old.get(key, 'not set')} -> {new.get(key, 'not set')}"
            for key in old | new
            if old.get(key) != new.get(key)
        ]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = Counter(job.name for job in self.default_rates)
        if repeated := [name for name, count in names.items() if count > 1]:
            raise ValueError(f"default_rates has two jobs named {repeated[0]!r}.")
        if (self.stress or self.margin) and not self.positions:
            raise ValueError("stress and margin are of a portfolio: give `positions` too.")
        models = [self.source_model(number) for number in range(len(self.data))]
        # Which source a series is from is known only once they are read.
        if all(model is self.model for model in models):
            for name, own in self.series.items():
                self.model.under(own.model, f"series.{name}")
        sections = (self.model, *models, *(own.model for own in self.series.values()))
        if self.regressors and not any(
            model and (model.mean_regressors or model.variance_regressors) for model in sections
        ):
            raise ValueError(
                "regressors would go unused: name its series in model.mean_regressors or "
                "model.variance_regressors."
            )
        return self

    @model_validator(mode="after")
    def _positions_add_up(self) -> Self:
        has_currencies = any(one.currency for one in (*self.data, *self.series.values()))
        if (self.fx or has_currencies) and not self.currency:
            raise ValueError("Set `currency` at the top: the one that figures are published in.")
        if self.limits and not self.positions:
            raise ValueError("limits are on the books of `positions`: give those too.")
        for key in self.given(("nav", "factors", "hedges")) if not self.positions else ():
            raise ValueError(f"{key} is for a portfolio: give `positions` too.")
        fund_of(self.nav, self.benchmark)
        for book, limit in self.options_of("limits").items():
            if limit.horizon not in self.risk.horizons:
                raise ValueError(
                    f"The limit on {book} is over {limit.horizon} days: add that to risk.horizons."
                )
            needs = {"nav": limit.var_of_nav, "benchmark": limit.tracking_error}
            for key in (key for key, asked in needs.items() if asked and not getattr(self, key)):
                raise ValueError(f"The limit on {book} needs a `{key}` at the top.")
            for test in limit.stress.keys() - (self.stress or {}).keys():
                hint = suggestion(test, self.stress or ())
                raise ValueError(f"The limit on {book} names no test of `stress`: {test!r}.{hint}")
        codes = {c.currency.upper() for c in (self.curves or {}).values() if c.currency}
        if len(codes) > 1 and not self.currency:
            raise ValueError("The curves are in several currencies: set `currency` at the top.")
        return self


class Config(Settings):
    output: Text
    store: Text | None = Field(None, repr=False)
    webhook: Annotated[Text, passing(_web_address)] | None = Field(None, repr=False)
    webhook_format: Annotated[str, passing(one_of(("json", "slack", "teams")))] | None = None
    workers: Annotated[int, Field(ge=1, le=MAX_WORKERS)] | None = None
    scheduler: Text | None = None
    backtest: BacktestSection = Field(default_factory=BacktestSection)
    _path: Path = PrivateAttr()
    _decisions: tuple[Decision, ...] = PrivateAttr(())

    @classmethod
    def at(cls, path: Path, given: Mapping[str, object]) -> Self:
        config = cls.model_validate(given)
        config._path = path.resolve()
        return config

    def settled(self, decisions: Sequence[Decision]) -> Self:
        """With these on top of its own rules."""
        series, counting = applied(self.series, decisions)
        config = self.model_copy(update={"series": series})
        config._decisions = counting
        return config

    @property
    def decisions(self) -> tuple[Decision, ...]:
        """Those of `volfit settle` that no later one has replaced."""
        return self._decisions

    @property
    def path(self) -> Path:
        return self._path

    @property
    def folder(self) -> Path:
        """What the config's relative paths start from."""
        return self._path.parent

    @property
    def output_folder(self) -> Path:
        return within(self.folder, self.output).resolve()

    def worker_count(self, asked: int | None) -> int | None:
        """The number asked for, else the config's."""
        if asked is not None:
            require_count("workers", asked, 1, MAX_WORKERS)
        return asked or self.workers

    def design(self, **asked: int | None) -> Design:
        """Of `volfit backtest`. Unless a window is set it is the run's, growing where need be."""
        given = self.backtest.given(options_of(Design))
        given |= {name: value for name, value in asked.items() if value is not None}
        if "window" not in given and not given.get("expanding"):
            window = self.model.window
            given = {"window": window, "min_window": min(window, Design.window)} | given
        return Design(**given)

    def store_location(self) -> str | Path:
        """A SQLite file's path, or a URL with its secrets filled in."""
        if self.store is None:
            return self.output_folder / "volfit.db"
        location = self.expanded("store").removeprefix("sqlite:///")
        return location if is_url(location) else within(self.folder, location).resolve()

    def expanded(self, setting: str) -> str:
        """The `store`, `webhook` or `scheduler`, with each ${VARIABLE} filled in."""
        try:
            return expand_variables(getattr(self, setting) or "")
        except SettingError as error:
            raise SettingError(f"{setting}: {error}") from None
