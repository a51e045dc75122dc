"""The section on limits."""

from typing import Annotated, Any

from volfit.config.fields import Name, passing, whole_section_of
from volfit.options.limits import LimitOptions
from volfit.portfolios.positions import book_name

_LimitKeys: Any = whole_section_of(LimitOptions, recorded=True)


class LimitSection(_LimitKeys):
    """An entry of `limits`."""


Limits = dict[Annotated[Name, passing(book_name)], LimitSection]
