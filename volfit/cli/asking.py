"""`volfit settle` without a decision: it asks about each open action of the latest run."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from volfit.cli.terminal import printable, wrapped
from volfit.cli.verdict import action_lines
from volfit.config import Config
from volfit.config.decisions import rules_in
from volfit.errors import SettingError
from volfit.ingest.quality.remedies import Decision, Remedy, without_remedies
from volfit.pipeline import settling
from volfit.pipeline.daily import open_store
from volfit.store.actions import offers, shared_remedies


def ask(config: Config, typed: Path, note: str, by: str | None) -> list[Decision]:
    """Each answer is recorded at once, so that stopping loses none."""
    with open_store(config) as store:
        run = store.run()
    done = {one.series for one in config.decisions if one not in run.decisions}
    waiting = [result for result in run.series if result.series not in done]
    made: list[Decision] = []
    _say(f"{run.name}, run {run.label}" + "\nNothing needs action." * (not run.actions))
    if early := sorted(done.intersection(action.name for action in run.actions)):
        _say(f"Decided since that run, so run again: {', '.join(early)}.")

    def why() -> str:
        return note or input("  Why? ")

    with suppress(EOFError):
        for shared in shared_remedies(waiting):
            offer = offers(waiting)[shared.rule]
            _say(f"\n{shared.when}: {', '.join(one.series for one in offer.remedies)}.")
            if _answer("  All of them? y, or Enter for one by one").lower() in ("y", "yes"):
                made += settling.record(config, offer.remedies, why(), by)
        answered = {(one.series, *one.rule.split()[1:2]) for one in made}
        for action in run.actions:
            remedies = [one for one in action.remedies if one.series not in done]
            if not action.remedies:
                print(printable("\n".join(["", *action_lines(run, action, typed)])))
            elif remedies and (remedies[0].series, *remedies[0].rule[1:2]) not in answered:
                _say(f"\n{action.name} ({action.status}): {without_remedies(action.reason)}")
                while words := _chosen(remedies):
                    try:
                        rules_in(" ".join(words[1:]))  # a slip is told before the reason is asked
                        made.append(settling.settle(config, *words, note=why(), by=by))
                        break
                    except SettingError as error:
                        _say(f"  {error}")
    print()
    return made


def _chosen(remedies: Sequence[Remedy]) -> tuple[str, ...]:
    """The series and the rule, or nothing to pass it over."""
    for number, remedy in enumerate(remedies, 1):
        _say(f"  {number}. {remedy.when}: {shlex.join(remedy.rule)}")
    answer = _answer("  A number, a rule of your own, Enter to skip or q to stop")
    if answer.isdecimal() and 1 <= int(answer) <= len(remedies):
        return remedies[int(answer) - 1].series, *remedies[int(answer) - 1].rule
    return (remedies[0].series, *answer.split()) if answer else ()


def _answer(question: str) -> str:
    if (answer := input(f"{question}: ").strip()).lower() == "q":
        raise EOFError
    return answer


def _say(text: str) -> None:
    print("\n".join(wrapped(line) for line in printable(text).split("\n")))
