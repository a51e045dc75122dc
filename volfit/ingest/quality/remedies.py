"""The config lines that settle a finding, ready to paste."""

import json
import re
from collections.abc import Iterable
from typing import Any

from volfit.ingest.series.quotes import Quotes, day_numbers
from volfit.options.rules import Rules

_PLAIN_NAME = re.compile(r"(?!(null|true|false|yes|no|on|off)$)[a-z][\w.-]*", re.IGNORECASE)


def line(name: str, key: str, value: Any) -> str:
    """One rule for one series, as YAML. A series without a name has no config to be in."""
    if not name:
        return f"`{key}: {value}`"
    name = name if _PLAIN_NAME.fullmatch(name) else json.dumps(name, ensure_ascii=False)
    return f"`series: {{{name}: {{{key}: {value}}}}}`"


def dates_line(quotes: Quotes, rules: Rules, key: str, days: Iterable[int]) -> str:
    """For `accept` or `exclude`, with the dates that it has already, so that none is lost."""
    every = sorted({*day_numbers(getattr(rules, key)), *map(int, days)})
    return line(quotes.name, key, f"[{', '.join(map(quotes.written, every))}]")


def adjust_line(quotes: Quotes, rules: Rules, day: int, ratio: float) -> str:
    ratios = dict(zip(day_numbers(rules.adjust), rules.adjust.values(), strict=True))
    ratios[int(day)] = ratios.get(int(day), 1) * ratio
    pairs = (f"{quotes.written(day)}: {ratios[day]:.7g}" for day in sorted(ratios))
    return line(quotes.name, "adjust", f"{{{', '.join(pairs)}}}")


def leaving_out(name: str) -> str:
    return f"To leave the series out: {line(name, 'ignore', 'true')}." if name else ""


def freezing(quotes: Quotes, day: int) -> str:
    rule = line(quotes.name, "frozen", quotes.written(day))
    return f"If it has really stopped, keep the figures of its last move: {rule}."
