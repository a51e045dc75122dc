"""The decisions that `volfit settle` keeps beside a config, and the rules that they come to.

The file is a list that only grows, an entry to a line, so that version control shows each plainly.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError

from volfit.config.fields import Section, Text, passing
from volfit.config.sources import SeriesRules
from volfit.errors import SettingError, suggestion
from volfit.ingest.quality.remedies import Decision
from volfit.options.declaring import require
from volfit.options.rules import day

DATED = ("accept", "exclude", "adjust")  # a series has one decision among these for each date
USAGE = {
    "accept": "DATE...",
    "exclude": "DATE...",
    "adjust": "DATE RATIO",
    "frozen": "DATE",
    "allow": "fallback|noisy|lopsided",
    "ignore": "",
    "adjusted": "",
    "undo": "[DATE|RULE]",
}


def decisions_path(config: Path) -> Path:
    return config.with_name(f"{config.stem}.decisions.yaml")


def rules_in(rule: str) -> dict[str, Any]:
    """From the words of a decision to the keys of `series`, or to what it undoes."""
    first, *rest = rule.split() or [""]
    if first not in USAGE:
        raise SettingError(
            f"{first!r} is no rule.{suggestion(first, USAGE)} The rules are {', '.join(USAGE)}."
        )
    if first == "undo":
        return {"undo": [word if word in USAGE else require("undo", word, day) for word in rest]}
    groups: dict[str, list[str]] = {}
    for word in first, *rest:
        if word in USAGE and word != "undo":
            values = groups.setdefault(word, [])
        else:
            values.append(word)
    given = {key: _value(key, values) for key, values in groups.items()}
    try:
        return SeriesRules.model_validate(given).given(given)
    except ValidationError as error:
        details = error.errors()[0]
        why = details.get("ctx", {}).get("error") or f"takes {USAGE[str(details['loc'][0])]}."
        raise SettingError(f"{details['loc'][0]} {why}") from None


def _value(key: str, values: list[str]) -> object:
    match key, len(values):
        case (("ignore" | "adjusted"), 0):
            return True
        case "frozen", 1:
            return values[0]
        case "adjust", count if count and not count % 2:
            return dict(zip(values[::2], values[1::2], strict=True))
        case (("accept" | "exclude" | "allow"), count) if count:
            return values
    example = ", such as `adjust 2020-08-31 2` for a 2-for-1 split" if key == "adjust" else ""
    raise SettingError(f"{key} takes {USAGE[key] or 'nothing more'}{example}.")


def _readable(rule: str) -> str:
    rules_in(rule)
    return rule


class Entry(Section):
    series: Text
    rule: Annotated[Text, passing(_readable)]
    by: str = ""
    at: datetime | None = None
    note: str = ""


class Decisions(Section):
    decisions: Annotated[tuple[Entry, ...], Field(max_length=50_000)] = ()


def in_force(decisions: Iterable[Decision]) -> dict[str, dict[object, tuple[Decision, dict]]]:
    """By series, and by the date or the rule decided on: the last decision, and its rules there."""
    found: dict[str, dict[object, tuple[Decision, dict]]] = defaultdict(dict)
    for decision in decisions:
        own, rules = found[decision.series], rules_in(decision.rule)
        if (undone := rules.pop("undo", None)) is not None:
            for subject, (_, said) in list(own.items()):
                if not undone or {subject, *said, said.get("frozen")}.intersection(undone):
                    del own[subject]
        now: dict[object, dict] = defaultdict(dict)
        for key, value in rules.items():
            if key in (*DATED, "allow"):
                for item in value:
                    now[item][key] = value[item] if key == "adjust" else True
            else:
                now[key][key] = value
        own.update({subject: (decision, said) for subject, said in now.items()})
    return {series: own for series, own in found.items() if own}


def applied(
    series: Mapping[str, SeriesRules], decisions: Sequence[Decision]
) -> tuple[dict[str, SeriesRules], tuple[Decision, ...]]:
    """The config's `series` with the decisions on top, and those of them that still count."""
    found, counting = dict(series), set()
    for name, own in in_force(decisions).items():
        written, rules = series.get(name) or SeriesRules(), dict[str, Any]()
        for key in (*DATED, "allow"):
            old = getattr(written, key) or ()
            kept = {item: key != "adjust" or old[item] for item in old if item not in own}
            kept |= {item: said[key] for item, (_, said) in own.items() if key in said}
            ordered = dict(sorted(kept.items(), key=lambda pair: str(pair[0])))
            rules[key] = (ordered if key == "adjust" else tuple(ordered)) or None
        rules |= {key: own[key][1][key] for key in ("frozen", "ignore", "adjusted") if key in own}
        found[name] = written.model_copy(update=rules)
        counting |= {decision for decision, _ in own.values()}
    return found, tuple(filter(counting.__contains__, dict.fromkeys(decisions)))
