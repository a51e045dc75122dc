"""Recording decisions about series, so that nobody has to edit a config for them."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from getpass import getuser

import yaml

from volfit.config import Config, load_config
from volfit.config.decisions import DATED, decisions_path, in_force, rules_in
from volfit.config.document import MAX_BYTES
from volfit.errors import SettingError, VolfitError, suggestion
from volfit.ingest import Quotes
from volfit.ingest.quality.remedies import Decision, Remedy, remedies_in
from volfit.ingest.series.quotes import day_number
from volfit.pipeline.daily import ConfigLike, open_store
from volfit.pipeline.export.files import write_together
from volfit.pipeline.inputs import read_data
from volfit.store import Run, StoreError, WritableStore

LONGEST_NOTE = 2000
_HEADING = """\
# Decisions on the series of the config beside this file, oldest first. `volfit settle` adds them.
# A later one on the same series and date replaces the earlier. Keep this file with the config.
"""


def settle(
    config: ConfigLike, series: str, *rule: object, note: str = "", by: str | None = None
) -> Decision:
    """Record a decision in the file beside the config, as `volfit settle` does.

    Parameters
    ----------
    config : path
    series : str
    *rule
        The command's words, such as "adjust", "2020-08-31", 2.
    note : str, optional
        Why.
    by : str, optional
        Default: the user's login name.

    Returns
    -------
    Decision
        It counts from the next run.

    Examples
    --------
    >>> volfit.settle("configs/desk.yaml", "CHF", "accept", "2015-01-15", note="The cap ended").rule
    'accept 2015-01-15'
    """
    config, words = load_config(config), tuple(map(str, rule))
    _require_sense(config, series, rules_in(" ".join(words)))
    return record(config, [Remedy("", series, words)], note, by)[0]


def signature(note: str, by: str | None) -> tuple[str, datetime, str]:
    """Who, when and why."""
    try:
        by = " ".join((by or "").split()) or getuser()
    except (KeyError, OSError):
        raise SettingError("This user has no login name: give yours with --by.") from None
    if max(len(note), len(by)) > LONGEST_NOTE:
        raise SettingError(f"A note or a name may have {LONGEST_NOTE:,} characters at most.")
    by, note = (text.encode(errors="replace").decode() for text in (by, note.strip()))
    return by, datetime.now(UTC).replace(microsecond=0), note


def record(config: Config, chosen: Iterable[Remedy], note: str, by: str | None) -> list[Decision]:
    """Under the store's lock, so that two at once lose neither."""
    signed, path = signature(note, by), decisions_path(config.path).resolve()
    decisions = [Decision(one.series, " ".join(one.rule), *signed) for one in chosen]
    entries = [asdict(one) | {"at": f"{one.at:%Y-%m-%dT%H:%M:%SZ}"} for one in decisions]
    lines = yaml.safe_dump(
        entries, default_flow_style=None, sort_keys=False, allow_unicode=True, width=MAX_BYTES
    )
    with WritableStore(config.store_location(), config.name) as store, store.alone():
        try:
            old = path.read_bytes() if path.exists() else _HEADING.encode()
            content = old + b"\n" * (not old.endswith(b"\n")) + lines.encode()
            if len(content) > MAX_BYTES:
                raise SettingError(f"{path} is full: remove the decisions that were replaced.")
            yaml.compose(content, yaml.BaseLoader)
            write_together({path: content})
        except OSError as error:
            raise VolfitError(f"Cannot write {path}: {error.strerror}.") from None
        except yaml.YAMLError:
            raise SettingError(
                f"No decision can be added to {path} as it is saved now. Save it as UTF-8, with "
                "`- ` at the start of each entry's line."
            ) from None
    return decisions


def latest_run(config: Config, series: Sequence[str] | None = None) -> Run:
    with open_store(config) as store:
        return store.run(series=series)


def offered(run: Run, key: str, day: str) -> tuple[list[Remedy], list[str]]:
    """The remedy with this rule and date, of each series that has one; and the series left out.

    Those look like splits, which a day on which the whole market fell must not carry through.
    """
    found, splits = [], []
    for result in run.series:
        on_day = [
            remedy
            for finding in result.findings
            for remedy in remedies_in(finding.message)
            if remedy.rule[1:2] == (day,) and remedy.series == result.series
        ]
        if fitting := [remedy for remedy in on_day if remedy.rule[0] == key]:
            if key != "adjust" and any(remedy.rule[0] == "adjust" for remedy in on_day):
                splits.append(result.series)
            else:
                found.append(min(fitting, key=lambda remedy: len(remedy.rule)))
    return found, splits


def _require_sense(config: Config, series: str, rules: dict) -> None:
    """A slip in a name or a date would otherwise stand as a decision, and could bend a history."""
    if "undo" in rules:
        undoing = Decision(series, " ".join(["undo", *map(str, rules["undo"])]))
        if in_force([*config.decisions, undoing]) == in_force(config.decisions):
            raise SettingError(
                f"{decisions_path(config.path)} has no such decision on {series!r} to undo."
            )
        return
    quotes = _quotes(config, series)
    for day in (day for key in DATED for day in rules.get(key, ())):
        if quotes is None or not quotes.days.size:
            return
        number, days = day_number(day), quotes.days
        if quotes.dated == isinstance(day, int) or (number < days[-1] and number not in days):
            nearest = quotes.written(int(days[abs(days - number).argmin()]))
            raise SettingError(f"{series} has no quote on {day}. The nearest is on {nearest}.")


def _quotes(config: Config, series: str) -> Quotes | None:
    """The latest run knows the exchange rates and the series that have gone, and is quicker."""
    with suppress(StoreError), open_store(config) as store:
        run = store.run(series=[series])
        if run.series or series in run.missing:
            return store.inputs(run, [series]).series.get(series)
    data = read_data(config, config.folder)
    if series not in (known := {*data.recipes, *data.unread, *config.series}):
        raise SettingError(f"The data has no series {series!r}.{suggestion(series, known)}")
    return data.inputs.series.get(series)
