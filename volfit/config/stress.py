"""The `stress` and `margin` sections."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from volfit.config.fields import Name, whole_section_of
from volfit.options.stress import MarginOptions, StressOptions

MAX_STRESS_TESTS = 200

_StressKeys: Any = whole_section_of(StressOptions)
_MarginKeys: Any = whole_section_of(MarginOptions, recorded=True)


class StressSection(_StressKeys):
    """An entry of `stress`."""


class MarginSection(_MarginKeys):
    """The margin that a run gives for the portfolio."""


StressTests = Annotated[
    dict[Name, Annotated[StressSection, BeforeValidator(lambda given: given or {})]],
    Field(max_length=MAX_STRESS_TESTS),
]
