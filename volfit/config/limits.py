"""The section on limits."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from volfit.config.fields import Name, Section, passing
from volfit.portfolios.positions import book_name

_Limit = Annotated[float, Field(gt=0)]


class LimitSection(Section):
    var: _Limit | None = None
    es: _Limit | None = None
    horizon: Annotated[int, Field(ge=1)] = 1

    @model_validator(mode="after")
    def _limits_something(self) -> Self:
        if self.var is None and self.es is None:
            raise ValueError("give a limit on `var`, on `es` or on both.")
        return self


Limits = dict[Annotated[Name, passing(book_name)], LimitSection]
