"""Results as strict JSON can hold them."""

from datetime import date
from math import isfinite
from typing import Any

import numpy as np


def jsonable(value: Any) -> Any:
    """Nested dicts and lists, with None for a withheld or infinite number, and days as text."""
    if isinstance(value, float):
        return float(value) if isfinite(value) else None
    if isinstance(value, dict):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    return value.item() if isinstance(value, np.generic) else value
