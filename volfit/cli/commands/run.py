"""`volfit run`: the daily job."""

import logging
from collections.abc import Sequence
from typing import Annotated

import typer
from typer import Option

from volfit.cli import logs
from volfit.cli.options import ConfigPath

log = logging.getLogger("volfit.run")


def run(
    config: ConfigPath,
    as_of: Annotated[
        str | None,
        Option(metavar="DATE", help="A date, or `today` for schedulers. Default: the data's last."),
    ] = None,
    since: Annotated[
        str | None,
        Option(
            "--from",
            metavar="DATE",
            help="Also run every date from this one on; `last` catches up.",
        ),
    ] = None,
    workers: Annotated[int | None, Option(metavar="N", help="Threads to fit on.")] = None,
    replace_positions: Annotated[
        bool,
        Option("--replace-positions", help="Give stored past dates the config's positions."),
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print the last date's results.json.")] = False,
    log_json: Annotated[bool, Option("--log-json", help="Log a JSON object a line.")] = False,
    take_over: Annotated[
        bool, Option("--take-over", help="Continue another config file's history and output.")
    ] = False,
) -> None:
    """Fit a config's series, store the run, and write its results and report."""
    if log_json:
        logs.switch_to_json()
    from volfit.cli.run_summary import headline, summary
    from volfit.pipeline.daily import run_dates
    from volfit.store.records import RUN_JSON

    actions: dict[str, Sequence[tuple[str, str, str]]] = {}  # by run
    for published in run_dates(config, as_of, since, workers, take_over, replace_positions):
        last = published.run
        actions[last.label] = last.actions
        fields = {"run": last.label, "new": published.is_new, "actions": len(last.actions)}
        stored = "Stored" if published.is_new else "Nothing has changed since"
        log.info(
            "%s %s. Files: %s",
            stored,
            headline(last),
            published.folder,
            extra={"fields": fields},
        )
    print(RUN_JSON.dump_json(last).decode() if as_json else summary(last, actions, config))
    raise typer.Exit(1 if any(actions.values()) else 0)
