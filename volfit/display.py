"""Text and tables that read well both in a terminal and in a notebook."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from math import expm1, isnan
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING

from volfit.errors import SettingError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_ROWS, _MOST_BARS = 40, 20
_LARGE_LOG = 0.2  # from here a log return is two points or more from the share of value


def figure(value: object) -> str:
    """A cell: numbers to six digits or to the unit, and a dash for a withheld one."""
    if isinstance(value, float):
        return "-" if isnan(value) else f"{value:{',.0f' if 1e5 <= abs(value) < 1e18 else ',.6g'}}"
    return "-" if value is None else str(value)


def table_of(records: Iterable[object], index: str, *columns: str) -> pd.DataFrame:
    """The first rows of some records' attributes."""
    import pandas as pd

    rows = [[getattr(record, name) for name in (index, *columns)] for record in records]
    return first_rows(pd.DataFrame(rows, columns=[index, *columns]).set_index(index))


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def axes_for(ax: Axes | None, title: str = "", **labels: str) -> Axes:
    """The given ones, or those of a new figure. A dollar sign in the title stays one."""
    from matplotlib import pyplot

    ax = ax or pyplot.subplots(figsize=(9, 4.5), layout="constrained")[1]
    ax.set_title(title, parse_math=False, wrap=True)
    ax.set(**labels)
    return ax


def plain(label: object) -> str:
    """For a chart, which would take the text between two dollar signs for a formula."""
    return str(label).replace("$", r"\$")


def bars(values: pd.Series, ax: Axes | None, title: str, unit: str) -> Axes:
    """The largest of some amounts of money, either way."""
    ax = axes_for(ax, title, xlabel=unit)
    largest = values.iloc[values.abs().to_numpy().argsort()[-_MOST_BARS:]].sort_values()
    names = (" ".join(map(str, n)) if isinstance(n, tuple) else n for n in largest.index)
    colours = ["C0" if value > 0 else "C2" for value in largest]
    ax.barh(range(largest.size), largest, tick_label=[*map(plain, names)], color=colours)
    ax.xaxis.set_major_formatter(lambda value, _: figure(float(value)))
    return ax


def save_figure(drawn: Figure, path: str | Path) -> None:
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


def first_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Of a long table, the first rows and a count of the rest."""
    import pandas as pd  # which `volfit.risk` does without

    if len(table) <= _MOST_ROWS:
        return table
    more = (f"and {len(table) - _MOST_ROWS // 2:,} more", *[""] * (table.index.nlevels - 1))
    cells = table.head(_MOST_ROWS // 2).astype(object)
    index = pd.Index([more if len(more) > 1 else more[0]]).set_names(table.index.names)
    return pd.concat([cells, pd.DataFrame("", index, cells.columns)])


class Shown:
    """A result that prints as its summary. A dataclass needs `repr=False` for that."""

    def summary(self) -> Summary:
        raise NotImplementedError

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
