"""The `model` section: what is fitted to each series."""

from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, model_validator

from volfit.assessment.records import RegressorUse
from volfit.assessment.windows import require_usable
from volfit.config.fields import OrOne, Section, Text, passing, section_of
from volfit.distributions import DISTRIBUTIONS
from volfit.errors import SettingError
from volfit.fitting import Model
from volfit.fitting.selection import require_comparable, require_no_leak
from volfit.fitting.specification.regressors import require_lag
from volfit.models import MODELS
from volfit.options.declaring import one_of, options_of
from volfit.options.model import TRANSFORMS, FitOptions

_ModelKeys: Any = section_of(Model)
_RecordedKeys: Any = section_of(FitOptions, ("window", "std_errors"), recorded=True)
_FitKeys: Any = section_of(FitOptions)
_OF_EQUATION = (
    "p",
    "o",
    "q",
    "lags",
    "truncation",
    "decay",
    "pool",
    "regimes",
    "publication_lag",
    "fixed",
    "variance_targeting",
    "max_persistence",
)
_CriterionKey: Any = section_of(FitOptions, ("criterion",))


class ModelSettings(_ModelKeys):
    # Held to the registries here too, so that the message has the line.
    vol: Annotated[str, passing(one_of(MODELS))] | None = None
    dist: Annotated[str, passing(one_of(DISTRIBUTIONS))] | None = None


class RegressorSettings(Section):
    series: Text
    lag: int
    transform: Annotated[str, passing(one_of(TRANSFORMS))] = TRANSFORMS[0]
    known_ahead: bool = False

    def use(self, equation: str) -> RegressorUse:
        transform = "" if self.transform == TRANSFORMS[0] else f"_{self.transform}"
        name = f"{self.series}{transform}{f'_lag{self.lag}' if self.lag > 1 else ''}"
        return RegressorUse(name, equation, **self.model_dump())

    @model_validator(mode="after")
    def _cannot_leak(self) -> Self:
        require_lag(self.lag, self.known_ahead)
        return self


Regressors = Annotated[tuple[RegressorSettings, ...], OrOne, Field(max_length=20)]


Candidates = Annotated[tuple[ModelSettings, ...], Field(max_length=100)]


class OwnModel(_FitKeys, ModelSettings):
    """A source's or a series' `model`: only what differs from the one above it."""

    mean_regressors: Regressors | None = None
    variance_regressors: Regressors | None = None
    candidates: Candidates | None = None


class ModelSection(_CriterionKey, _RecordedKeys, ModelSettings):
    mean_regressors: Regressors = ()
    variance_regressors: Regressors = ()
    candidates: Candidates = ()

    def record(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)

    def under(self, own: OwnModel | None, place: str) -> "ModelSection":
        """With `own` on top. What was set for another equation or mean does not carry over."""
        if own is None:
            return self
        kept, given = self.record(), own.model_dump(mode="json", exclude_none=True)
        dropped: list[str] = []
        if own.vol or own.candidates is not None:
            dropped += ["candidates"] if own.candidates else ["candidates", "criterion"]
        if own.vol and own.vol != (self.vol or Model.vol):
            dropped += _OF_EQUATION
        if own.mean and own.mean != self.mean:
            dropped += ["ar", "ma"]
        try:
            return self.model_validate({k: kept[k] for k in kept.keys() - set(dropped)} | given)
        except ValidationError as error:
            problem = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise SettingError(f"{place}.model: {problem}") from None

    def models(self) -> tuple[Model, ...]:
        """The one model, or the candidates, each with this section's settings as its defaults."""
        return tuple(map(self._model, self.candidates or [self]))

    def options(self) -> FitOptions:
        return FitOptions(**self.given(options_of(FitOptions)))

    def regressor_uses(self) -> tuple[RegressorUse, ...]:
        in_mean = (regressor.use("mean") for regressor in self.mean_regressors)
        return (*in_mean, *(regressor.use("variance") for regressor in self.variance_regressors))

    def _model(self, candidate: Any) -> Model:
        return Model(**self.given(options_of(Model)) | candidate.given(options_of(Model)))

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.criterion and not self.candidates:
            raise ValueError("criterion is used only with candidates.")
        problems = []
        for number, candidate in enumerate(self.candidates or [self]):
            try:
                require_usable(self._model(candidate), self.regressor_uses())
            except ValueError as error:
                place = f"in candidates[{number}], " if self.candidates else ""
                problems.append(f"{place}{error}")
        if problems:
            raise ValueError(" ".join(problems))
        require_comparable(self.models())
        require_no_leak(self.models())
        return self
