"""The `stress` and `margin` sections."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from volfit.config.fields import Name, section_of
from volfit.options.declaring import options_of
from volfit.options.stress import MarginOptions, StressOptions

MAX_STRESS_TESTS = 200

_StressKeys: Any = section_of(StressOptions)
_MarginKeys: Any = section_of(MarginOptions, recorded=True)


class StressSection(_StressKeys):
    def options(self) -> StressOptions:
        return StressOptions(**self.given(options_of(StressOptions)))

    @model_validator(mode="after")
    def _usable(self) -> Self:
        self.options()
        return self


class MarginSection(_MarginKeys):
    def options(self) -> MarginOptions:
        return MarginOptions(**self.given(options_of(MarginOptions)))


StressTests = Annotated[
    dict[Name, Annotated[StressSection, BeforeValidator(lambda given: given or {})]],
    Field(max_length=MAX_STRESS_TESTS),
]
