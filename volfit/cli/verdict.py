"""What a run needs, as the terminal shows it: the gravest first, each with its commands."""

from collections.abc import Iterator
from textwrap import indent

from volfit.cli.terminal import MOST_LISTED, listed, told, wrapped
from volfit.report.commands import signing
from volfit.report.facts import verdict_of
from volfit.shell import command_line
from volfit.store import Run
from volfit.store.actions import Action, shared_remedies


def verdict(run: Run, config: object) -> Iterator[str]:
    if actions := run.actions:
        lines = [line for one in actions[:MOST_LISTED] for line in action_lines(run, one, config)]
        if len(actions) > MOST_LISTED:
            lines.append(f"and {len(actions) - MOST_LISTED:,} more, which the report has")
        for remedy in shared_remedies(run.series):
            lines += [f"{remedy.when}:", f"  {command_line('settle', config, *remedy.words)}"]
        if sum(bool(action.remedies) for action in actions) > 1:
            lines += ["To be asked about each in turn:", f"  {command_line('settle', config)}"]
        yield "\n".join(["Needs action:", indent("\n".join(lines), "  ")])
    if approved := [f"{use.book}: {why}" for use, why in run.approved]:
        yield listed("Over a limit, with approval", approved)
    for signoff in run.signed:
        yield wrapped(f"Signed by {signoff.stamp}. {signoff.words}")
    yield f"{verdict_of(run)}."


def action_lines(run: Run, action: Action, config: object) -> Iterator[str]:
    yield from told(f"{action.name} ({action.status}): {action.reason}", config)
    if words := signing(run, action):
        yield f"    {command_line('sign', config, *words)}"
