"""One series with its regressors, checked and joined."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.calendars import daily_days
from volfit.errors import InputError, SettingError
from volfit.fitting.specification.drivers import Driver, Figure
from volfit.fitting.specification.engine import Engine, engine_for
from volfit.fitting.specification.measures import DAYS, FEWEST_MEASURED, Measures, is_enough, on
from volfit.fitting.specification.model import Model
from volfit.fitting.specification.regressors import Regressor
from volfit.fitting.specification.series import as_series, require_returns, title
from volfit.forecasting.days import DayScales, Known
from volfit.forecasting.flat_ends import flat_start
from volfit.models import MODELS, Volatility
from volfit.models.auto import WITH_MEASURE, Auto
from volfit.models.base import QUARTICITY, REALISED
from volfit.models.equations import regressor_names
from volfit.options.model import FEWEST_DAYS
from volfit.parameters import Parameter, Theta

Column = Regressor | Figure  # what a day knows at its start


@dataclass(frozen=True, eq=False)
class Specification:
    """A model with the regressors that it is to use."""

    model: Model
    in_mean: tuple[Regressor, ...]
    in_variance: tuple[Regressor, ...]
    engine: Engine
    names: pd.Index  # of the parameters
    labels: tuple[str, ...]  # the same, much quicker to walk
    held: dict[str, Any]  # by the engine's names. A first step's may have a value for each series
    measures: Measures = field(default_factory=dict)  # of the series that it is to be joined to

    @property
    def width(self) -> int:
        """The columns of a sample."""
        return len(self.engine.equations.unit_names)

    @property
    def first_step(self) -> tuple[str, ...]:
        """The parameters that are estimated, but not by the likelihood."""
        names = self.engine.equations.volatility.first_step
        return () if names and names[0] in self.model.fixed else names

    @property
    def estimated(self) -> int:
        """How many parameters were fitted to the returns or the measure, for a criterion."""
        own = self.engine.equations.volatility.members.values() if self.first_step else ()
        first = sum(len(member.parameters()) for member in own) if own else len(self.first_step)
        return self.engine.size + first

    @property
    def members(self) -> dict[str, "Specification"]:
        """Those of a blend that is to be estimated."""
        names = self.engine.equations.volatility.members if self.first_step else ()
        return {name: _specified(_member(self.model, name), self.in_mean, ()) for name in names}

    def holding(self, values: Mapping[str, Any]) -> "Specification":
        """With the first step's results, from among these values."""
        if not self.first_step:
            return self
        return replace(self, held=self.held | {name: values[name] for name in self.first_step})

    @cached_property
    def regressors(self) -> tuple[Column, ...]:
        """One for each of a sample's columns between the returns and the measures."""
        if not (count := self.engine.equations.volatility.figures):
            return self.in_mean + self.in_variance
        driver = Driver(self.in_variance[0], self.model.publication_lag or 0)
        return (*self.in_mean, *(Figure(driver, earlier) for earlier in range(count)))

    @property
    def fewest_days(self) -> int:
        return max(FEWEST_DAYS, 5 * self.engine.size) + self.engine.equations.lagged_returns


@dataclass(frozen=True, eq=False)
class Sample:
    """A copy of the data, so that changing the caller's Series cannot change a result."""

    name: Any
    index: pd.Index
    columns: Array  # [column, day]: the returns, then regressors as the day may use them, measures
    flat_start: int = 0  # zero returns before these, which are left out
    scales: DayScales | None = None  # by which the returns and the measure have been divided

    def __getitem__(self, days: slice) -> "Sample":
        return replace(self, index=self.index[days], columns=self.columns[:, days])

    def cut_for(self, specification: Specification) -> "Sample":
        """Without the last columns, which a member or a fallback does not use."""
        return replace(self, columns=self.columns[: specification.width])


def specify(
    model: Model,
    in_mean: Sequence[Regressor] = (),
    in_variance: Sequence[Regressor] = (),
    measures: Measures | None = None,
) -> Specification:
    """A model ignores the measures that it has no use for."""
    measured = bool(measures) and is_enough((measures or {}).get(REALISED))
    specification = _specified(model, in_mean, in_variance, measured)
    return replace(specification, measures=measures) if measures else specification


def specify_as(
    model: Model, params: Mapping[str, float], *regressors: Sequence[Regressor]
) -> Specification:
    """As it was when it gave these parameters, with its first step taken."""
    in_mean, in_variance = regressors or ((), ())
    return _specified(model, in_mean, in_variance, _are_measured(params)).holding(params)


def _are_measured(params: Iterable[str]) -> bool:
    """Whether a blend's parameters are those of the members that use a measure."""
    return any(name.split("_")[0] in WITH_MEASURE for name in params)


@lru_cache(64)
def _member(model: Model, vol: str) -> Model:
    cap = None if MODELS[vol].integrated else model.max_persistence
    return replace(model, vol=vol, pool=False, max_persistence=cap)


def _specified(
    model: Model,
    in_mean: Sequence[Regressor],
    in_variance: Sequence[Regressor],
    measured: bool = False,
) -> Specification:
    in_mean, in_variance = _as_regressors(in_mean), _as_regressors(in_variance)
    driven = _driven(model, in_variance)
    added = () if driven else in_variance
    shown = _shown("mean", in_mean) + _shown("variance", added)
    if len(set(shown)) < len(shown):
        raise SettingError(f"Each regressor needs a name of its own; got {', '.join(shown)}.")
    positional = regressor_names(len(in_mean), len(added))
    internal = dict(zip(shown, positional, strict=True))
    held = {internal.get(name, name): value for name, value in model.held.items()}
    held = _without_derived(model, held)
    volatility = driven or model.volatility
    if isinstance(volatility, Auto):
        is_given = any(name.endswith("_weight") for name in held)
        volatility = _recipe(_are_measured(held) if is_given else measured, volatility.pool)
    if 0 < len(held.keys() & volatility.first_step) < len(volatility.first_step):
        raise SettingError(f"Fix all of {', '.join(volatility.first_step)}, or none of them.")
    fixed = tuple(sorted({*held, *volatility.first_step}))
    engine = engine_for(model, volatility, len(in_mean), len(added), fixed)
    _require_in_bounds(engine, held)
    for regressor in added:
        if not engine.equations.volatility.logarithmic and regressor.series.min() < 0:
            raise InputError(
                f"Regressor {regressor.name!r} has negative values, which could make the variance "
                "negative. Square it, or use vol 'egarch'."
            )
    return Specification(model, in_mean, in_variance, engine, *_names(engine, tuple(shown)), held)


def _driven(model: Model, in_variance: Sequence[Regressor]) -> Volatility | None:
    """The equation, if its variance regressor is a driver."""
    if not (in_variance and (driven := model.volatility.driven())):
        if model.publication_lag is not None:
            raise SettingError("publication_lag is of a driver: give one as a variance regressor.")
        return None
    if len(in_variance) > 1:
        raise SettingError(f"vol {model.vol!r} takes one variance regressor, as its driver.")
    if model.publication_lag is None:
        raise SettingError(
            f"Say when each figure of {in_variance[0].name!r} is released, so that no forecast "
            "uses it sooner: set publication_lag to the days from the end of its week, month or "
            "quarter, or to 0 if it is known at once."
        )
    return driven


@cache
def _recipe(measured: bool, pool: bool) -> Auto:
    return Auto(measured=measured, pool=pool)


def _shown(equation: str, regressors: Sequence[Regressor]) -> list[str]:
    """A series that is used at several lags has the lag in its name."""
    names = [regressor.name for regressor in regressors]
    return [
        f"{equation}_{r.name}_lag{r.lag}" if names.count(r.name) > 1 else f"{equation}_{r.name}"
        for r in regressors
    ]


def _without_derived(model: Model, held: dict[str, float]) -> dict[str, float]:
    """A parameter that follows from the others may be given too, if it agrees with them."""
    if not held or (volatility := model.volatility).first_step:
        return held
    unknown = dict.fromkeys(volatility.start(0.1, 0.8), np.nan)
    derived = volatility.derived(Theta(**unknown | held))
    for name, value in derived.items():
        if name in held and not abs(held[name] - value) < 1e-9:
            raise SettingError(f"{name} follows from the other parameters: fix those instead.")
    return {name: value for name, value in held.items() if name not in derived}


def _as_regressors(regressors: Any) -> tuple[Regressor, ...]:
    regressors = tuple(regressors) if isinstance(regressors, list | tuple) else (regressors,)
    if not all(isinstance(regressor, Regressor) for regressor in regressors):
        raise SettingError("Give each regressor with its lag: volfit.Regressor(series, lag=1).")
    return regressors


@cache
def _names(engine: Engine, regressors: tuple[str, ...]) -> tuple[pd.Index, tuple[str, ...]]:
    shown = dict(zip(engine.equations.regressor_names, regressors, strict=True))
    labels = tuple(shown.get(p.name, p.name) for p in engine.equations.parameters)
    return pd.Index(labels), labels


def bounds_in_units(parameter: Parameter) -> tuple[float, float]:
    """Of omega's bounds, only the sign holds in every unit."""
    if parameter.name.rstrip("123") in ("omega", "ratio"):
        return 0.0 if parameter.lower > 0 else -np.inf, np.inf
    return parameter.lower, parameter.upper


def _require_in_bounds(engine: Engine, held: dict[str, float]) -> None:
    for parameter in engine.equations.parameters if held else ():
        if parameter.name not in held:
            continue
        lower, upper = bounds_in_units(parameter)
        if not lower - 1e-9 <= held[parameter.name] <= upper + 1e-9:
            raise SettingError(
                f"{parameter.name} must lie from {lower:g} to {upper:g}; "
                f"it is fixed at {held[parameter.name]:g}."
            )


def join(returns: pd.Series, specification: Specification) -> Sample:
    """Returns beside their regressors, from the first day that has them all."""
    if specification.width == 1 or returns.empty:
        return Sample(returns.name, returns.index, np.array(returns.values, ndmin=2))
    days, names = returns.index, specification.engine.equations.volatility.measures
    regressors = (regressor.on(days) for regressor in specification.regressors)
    measures = (on(specification.measures.get(name), days) for name in names)
    columns = np.stack([returns.to_numpy(), *regressors, *measures])
    first = np.isnan(columns[1:]).any(axis=0).sum()
    return Sample(returns.name, returns.index, columns)[first:]


def trimmed(returns: pd.Series) -> pd.Series:
    """Without a flat start."""
    return returns.iloc[count:] if (count := flat_start(returns.values)) else returns


def on_ordinary_days(sample: Sample, specification: Specification, given: pd.Series) -> Sample:
    """Each day divided by its scale, if any has one. `given` may begin before the sample."""
    known = specification.measures.get(DAYS) or Known()
    has_habits = specification.model.vol == "auto" if known.has_habits is None else known.has_habits
    if known.events is None and not has_habits:
        return sample
    if (days := daily_days(given.index)) is None:
        if known.events is None:
            return sample
        raise InputError(
            f"{title(sample.name)} needs a return a day, with dates, to take `events`."
        )
    earlier, returns = (own[: known.history[0].searchsorted(days[0])] for own in known.history)
    history = np.append(earlier, days), np.append(returns, given.values)
    scales = DayScales(*history, known.events, has_habits, known.exchange)
    return replace(sample, columns=divided(sample.columns, specification, scales), scales=scales)


def divided(columns: Array, specification: Specification, scales: DayScales) -> Array:
    """The columns of a sample's last days, as ordinary days would have had them."""
    equations = specification.engine.equations
    powers = [{REALISED: 2, QUARTICITY: 4}.get(name, 0) for name in equations.volatility.measures]
    found, own = columns.copy(), scales.past[-columns.shape[1] :]
    for row, power in enumerate([1, *[0] * len(equations.known_names), *powers]):
        if power:
            found[row] /= own**power
    return found


def checked_sample(
    data: Any, specification: Specification, trim: bool = True, whole: pd.Series | None = None
) -> Sample:
    """`whole` is the series that the data are the end of."""
    given, equations = as_series(data), specification.engine.equations
    returns = trimmed(given) if trim else given
    fewest = specification.fewest_days
    sample = join(returns, specification)
    if returns is not given:
        sample = replace(sample, flat_start=len(given) - len(returns))
    if len(sample.index) < fewest <= len(returns):
        raise InputError(
            f"{title(returns.name)} shares only {len(sample.index)} days with its regressors, and "
            f"this model needs at least {fewest}."
        )
    require_returns(
        sample.name, sample.index, sample.columns[0], fewest, may_persist=equations.ar > 0
    )
    for regressor, values in zip(specification.regressors, sample.columns[1:], strict=False):
        if values.min() == values.max():
            raise InputError(
                f"Regressor {regressor.name!r} is constant over the days that are fitted."
            )
    if REALISED in equations.volatility.measures and not equations.volatility.members:
        count = np.count_nonzero(equations.parted(sample.columns[1:])[1][0])
        if count < FEWEST_MEASURED:
            raise InputError(
                f"{title(sample.name)} has a realised measure on {count} days, and vol "
                f"{specification.model.vol!r} needs {FEWEST_MEASURED}. Give `realised`, or a file "
                "with highs and lows; or use vol 'auto', which can do without."
            )
    return on_ordinary_days(sample, specification, returns if whole is None else whole.dropna())
