"""Figures as text. Each carries its unit, and a withheld one is a dash."""

from math import floor, isfinite, log10
from typing import TypeGuard

from volfit.display import with_share

DASH = "\N{EN DASH}"
_OWN_UNITS = {"level": " units", "pnl": ""}  # every other kind is a decimal, shown in percent


def known(value: float | None) -> TypeGuard[float]:
    return value is not None and isfinite(value)


def number(value: float | None, digits: int = 4) -> str:
    """At least this many significant digits, with an exponent only at the extremes."""
    if not known(value):
        return DASH
    if not value:
        return "0"
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{digits - 1}e}"
    return f"{value:,.{max(0, digits - 1 - floor(log10(abs(value))))}f}"


def fixed(value: float | None, decimals: int = 0) -> str:
    return f"{value:z,.{decimals}f}" if known(value) else DASH


def signed(value: float | None) -> str:
    """A change in money."""
    return f"{value:+,.0f}" if known(value) and round(value) else fixed(value)


def parameter(value: float | None, name: str) -> str:
    """A weight on its bound of zero is off it by rounding. Only a constant is truly so small."""
    is_weight = name.rpartition("_")[2].rstrip("0123456789") in ("alpha", "gamma", "beta")
    return number(0 if is_weight and known(value) and abs(value) < 1e-10 else value)


def percent(value: float | None) -> str:
    """Two decimals, or as many more as keep a peg's figures from reading as zero."""
    if not known(value):
        return DASH
    return f"{value:,.2%}" if abs(value) >= 1e-3 else f"{number(100 * value, 2)}%"


def share(value: float | None, decimals: int = 0) -> str:
    return f"{value:z,.{decimals}%}" if known(value) else DASH


def change(value: float | None) -> str:
    return f"{value:+z,.1%}" if known(value) else DASH


def p_value(value: float | None) -> str:
    return "< 0.001" if known(value) and value < 1e-3 else fixed(value, 3)


def measure(value: float | None, kind: str | None) -> str:
    """A return, volatility, VaR or ES of a series of this kind."""
    if kind in _OWN_UNITS and known(value):
        return number(value, 3) + _OWN_UNITS[kind]
    return percent(value)


def move(value: float | None, kind: str | None) -> str:
    return with_share(measure(value, kind), value, kind)


def loss(value: float | None, kind: str | None, side: str = "long") -> str:
    """A VaR or ES."""
    return with_share(measure(value, kind), value, kind, side)


def in_percent(kind: str | None) -> bool:
    return kind not in _OWN_UNITS


def day(value: object) -> str:
    """A date, or the number that stands in for one."""
    return f"day {value}" if isinstance(value, int) else str(value).removesuffix(" 00:00:00")
