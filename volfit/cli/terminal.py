"""Plain tables. Names come from users' files, so no control character gets through."""

import io
import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import isnan
from textwrap import fill
from typing import Any

from volfit.shell import CONFIG, command_line

MOST_ROWS = 60  # of a table; the files have all
MOST_LISTED = 20
_WIDTH = 98  # of prose, which may be indented by two


def use_utf8() -> None:
    """For redirected output, which Windows would write in a code page that lacks most letters."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """The first columns are set to the left, and the figures after them to the right."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    def plain(cell: str) -> Text:  # so that brackets in a name are not markup
        return Text(printable(cell).replace("\n", " "))

    columns = (
        Column(plain(name), justify="left" if i < text_columns else "right")
        for i, name in enumerate(header)
    )
    grid = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        grid.add_row(*map(plain, row))
    lines = Console(width=100_000).render_lines(grid, pad=False)
    return "\n".join("".join(part.text for part in line).rstrip() for line in lines)


def wrapped(text: str) -> str:
    """Names and dates stay whole."""
    return fill(
        text, _WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )


def told(message: str, config: object = CONFIG) -> Iterator[str]:
    """Its lines. Each command has one of its own, however long, so that it can be copied."""
    from volfit.ingest.quality.remedies import parted  # it loads pandas

    for number, part in enumerate(parted(message)):
        text = part if isinstance(part, str) else f"{part.when}:"
        yield from wrapped("  " * bool(number) + text).split("\n")
        if not isinstance(part, str):
            yield f"    {command_line('settle', config, *part.words)}"


def listed(title: str, messages: Sequence[str], config: object = CONFIG) -> str:
    lines = [line for message in messages[:MOST_LISTED] for line in told(message, config)]
    more = [f"and {len(messages) - MOST_LISTED:,} more"] if len(messages) > MOST_LISTED else []
    return "\n  ".join([f"{title}:", *lines, *more])


def reasons(
    sections: Mapping[str, Sequence[str]], needs_action: bool, config: str
) -> Iterator[str]:
    """How a summary ends: each section that has lines, and the word that all is well if it is."""
    yield from (listed(title, lines, config) for title, lines in sections.items() if lines)
    if not needs_action:
        yield "Nothing needs action."


def json_text(content: object) -> str:
    """With dates as text. A NaN must have been made None."""
    return json.dumps(content, indent=2, default=str, allow_nan=False)


def over(title: str, horizon: int) -> str:
    """A column's title: VaR, or VaR 10d."""
    return title if horizon == 1 else f"{title} {horizon}d"


def in_currency(title: str, currency: str | None) -> str:
    return f"{title} ({currency})" if currency else title


def cell(value: Any, spec: str = "") -> str:
    """A dash for a missing figure."""
    return (
        "-" if value is None or (isinstance(value, float) and isnan(value)) else f"{value:{spec}}"
    )


def size(value: float | None, kind: str | None, sign: str = "") -> str:
    """A return's size in percent, or a level's in its own unit."""
    return cell(value, f"{sign}#.4g" if kind == "level" else f"{sign}.3%")


def loss(value: float | None, kind: str | None, side: str = "long") -> str:
    """A VaR or ES."""
    from volfit.display import with_share  # it loads pandas, which --help does without

    return with_share(size(value, kind), value, kind, side)


def money(value: float | None, sign: str = "") -> str:
    return cell(value, f"{sign},.0f" if abs(value or 0) >= 100 else f"{sign},.2f")


def with_amount(text: str, amount: float | None) -> str:
    """A VaR or ES, followed by what it comes to on a position."""
    return text if amount is None else f"{text} = {money(amount)}"
