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
from volfit.ingest.quality.remedies import Decision, Remedy
from volfit.ingest.series.quotes import day_number
from volfit.options.declaring import require
from volfit.options.rules import day
from volfit.pipeline.daily import ConfigLike, open_store
from volfit.pipeline.export.files import write_together
from volfit.pipeline.inputs import read_data
from volfit.signatures import public
from volfit.store import StoreError, WritableStore
from volfit.store.actions import offers

LONGEST_NOTE = 2000
_HEADING = """\
# Decisions on the series of the config beside this file, oldest first. `volfit settle` adds them.
# A later one on the same series and date replaces the earlier. Keep this file with the config.
"""


@public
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


def settle_date(
    config: Config, rule: Sequence[str], note: str, by: str | None
) -> tuple[list[Decision], list[str]]:
    """For each series that the latest run offers it to. Also gives those that were left apart."""
    if len(rule) != 2 or rule[0] not in (*DATED, "frozen"):
        raise SettingError("--all takes a rule and one date, as in `--all accept 2015-08-24`.")
    with open_store(config) as store:
        run = store.run()
    offered = offers(run.series)
    if not (offer := offered.get((rule[0], str(require("--all", rule[1], day))))):
        dates = sorted(when for key, when in offered if key == rule[0])
        hint = f" These dates have one: {', '.join(dates[-8:])}." if dates else ""
        raise SettingError(
            f"Run {run.label} has no series with a doubt on {rule[1]} that {rule[0]} would "
            f"settle.{hint}"
        )
    return record(config, offer.remedies, note, by), offer.apart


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
    if quotes is None or not quotes.days.size:
        return
    for when in (when for key in DATED for when in rules.get(key, ())):
        number, days = day_number(when), quotes.days
        is_ahead = number > days[-1]  # as a split that has been announced is
        if quotes.dated == isinstance(when, int) or not (is_ahead or number in days):
            nearest = quotes.written(int(days[abs(days - number).argmin()]))
            raise SettingError(f"{series} has no quote on {when}. The nearest is on {nearest}.")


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
