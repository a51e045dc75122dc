"""Text and tables that read well both in a terminal and in a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from math import isnan
from textwrap import fill

import pandas as pd


def figure(value: object) -> str:
    """A cell: numbers to six digits, and a dash for a withheld one."""
    if isinstance(value, float):
        return "-" if isnan(value) else f"{value:.6g}"
    return "-" if value is None else str(value)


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
