"""The section on yield curves."""

from typing import Annotated, Any

from pydantic import Field

from volfit.config.fields import Name, whole_section_of
from volfit.options.curves import CurveOptions

MAX_CURVES = 1000

_CurveKeys: Any = whole_section_of(CurveOptions)


class CurveSection(_CurveKeys):
    """An entry of `curves`."""


Curves = Annotated[dict[Name, CurveSection], Field(max_length=MAX_CURVES)]
