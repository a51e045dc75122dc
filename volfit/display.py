"""Text and tables that read well both in a terminal and in a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from math import expm1, isnan
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING

import pandas as pd

from volfit.errors import SettingError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LARGE_LOG = 0.2  # from here a log return is two points or more from the share of value


def figure(value: object) -> str:
    """A cell: numbers to six digits, and a dash for a withheld one."""
    if isinstance(value, float):
        return "-" if isnan(value) else f"{value:.6g}"
    return "-" if value is None else str(value)


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def save_figure(drawn: "Figure", path: str | Path) -> None:
    try:
        drawn.savefig(path)
    except (OSError, ValueError) as error:
        raise SettingError(f"The plot cannot be saved: {error}") from None


def of_value(log: float | None, kind: str | None, side: str = "short") -> str:
    """What a large log figure is as a share of value; nothing for a small one, or another kind.

    The figure is a loss on this side. A move has the sign of a short position's loss.
    """
    if log is None or kind in ("level", "pnl") or not abs(log) >= _LARGE_LOG:
        return ""
    sign = -1 if side == "long" else 1
    share = sign * expm1(min(sign * log, 99))
    return f"{share:,.1%} of value" if share < 100 else "over 100 times the value"


def with_share(text: str, log: float | None, kind: str | None, side: str = "short") -> str:
    """A log figure's text, or in its place its share of value where that differs."""
    return of_value(log, kind, side) or text


@dataclass(frozen=True, repr=False)
class Summary:
    """A title followed by paragraphs and tables."""

    title: str
    parts: Sequence[str | pd.DataFrame]

    def __repr__(self) -> str:
        parts = (
            fill(part, 100) if isinstance(part, str) else part.map(figure).to_string()
            for part in self.parts
        )
        return "\n\n".join([self.title, *parts])

    def __contains__(self, text: str) -> bool:
        return text in repr(self)

    def _repr_html_(self) -> str:
        parts = (
            f"<p>{escape(part)}</p>" if isinstance(part, str) else part.map(figure).to_html()
            for part in self.parts
        )
        return f"<h4>{escape(self.title)}</h4>{''.join(parts)}"


class Shown:
    """A result that prints as its summary. A dataclass needs `repr=False` for that."""

    def summary(self) -> Summary:
        raise NotImplementedError

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
