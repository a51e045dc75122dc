"""`volfit settle`: decisions about series, recorded beside the config."""

from typing import Annotated

from typer import Argument, Option

from volfit.cli.options import By, ConfigPath
from volfit.cli.terminal import listed, printable
from volfit.errors import SettingError
from volfit.shell import command_line


def settle(
    config: ConfigPath,
    words: Annotated[
        list[str] | None,
        Argument(
            metavar="[SERIES RULE...]",
            help="The rule is one of: accept DATE..., exclude DATE..., adjust DATE RATIO, frozen "
            "DATE, allow fallback|noisy|lopsided, ignore, adjusted, undo [DATE|RULE].",
        ),
    ] = None,
    every: Annotated[
        bool, Option("--all", help="In place of SERIES: all that are in doubt on the date.")
    ] = False,
    note: Annotated[str, Option(metavar="TEXT", help="Why.")] = "",
    by: By = None,
) -> None:
    """Record a decision about a series' data, with who, when and why.

    With only a config, it goes through the latest run's open actions, and asks. Decisions are kept
    beside the config, in NAME.decisions.yaml, and count from the next run.
    """
    from volfit.cli.asking import ask
    from volfit.config import load_config
    from volfit.config.decisions import decisions_path
    from volfit.errors import listing
    from volfit.pipeline import settling

    loaded, apart = load_config(config), list[str]()
    if every:
        made, apart = settling.settle_date(loaded, words or (), note, by)
    elif not words:
        made = ask(loaded, config, note, by)
    elif len(words) == 1:
        raise SettingError(f"Give a rule after the series, as in `{words[0]} accept 2020-03-09`.")
    else:
        made = [settling.settle(loaded, *words, note=note, by=by)]
    if made:
        print(printable(listed(f"Recorded in {decisions_path(config)}", [*map(str, made)])))
        if apart:
            print(f"Left open, as they look like splits or breaks: {listing(apart)}.")
        print(printable(f"To apply: {command_line('run', config)}"))
