"""How models and distributions declare their parameters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf
from types import SimpleNamespace
from typing import Any

Theta = SimpleNamespace  # parameter values by name: numbers, arrays or traced formulas


@dataclass(frozen=True)
class Parameter:
    """A name and its bounds, which apply to returns scaled to unit variance.

    Parameters
    ----------
    name : str
    lower, upper : float, optional
    reciprocal : bool, default False
        Search on 1/value.

    Examples
    --------
    >>> from volfit.models import Parameter
    >>> Parameter("alpha", 0, 1).upper
    1
    """

    name: str
    lower: float = -inf
    upper: float = inf
    reciprocal: bool = False  # search on 1/value, where the likelihood is nearer a quadratic


def lag_names(name: str, order: int) -> list[str]:
    """alpha, alpha2, alpha3, ..."""
    return [name if lag == 1 else f"{name}{lag}" for lag in range(1, order + 1)]


def lag_parameters(name: str, order: int, lower: float, upper: float) -> list[Parameter]:
    return [Parameter(lag_name, lower, upper) for lag_name in lag_names(name, order)]


def coefficients(theta: Theta, name: str) -> Iterator[Any]:
    """The values of alpha, alpha2, ..., as many as there are."""
    values, key, lag = vars(theta), name, 1
    while key in values:
        yield values[key]
        lag += 1
        key = f"{name}{lag}"


def weighted(theta: Theta, name: str, lags: Sequence[Any]) -> Any:
    """alpha * lags[0] + alpha2 * lags[1] + ..."""
    if hasattr(lags, "weighted"):  # a window
        return lags.weighted(list(coefficients(theta, name)))
    return sum(c * lag for c, lag in zip(coefficients(theta, name), lags, strict=False))
