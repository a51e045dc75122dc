"""`volfit sign`: a run's sign-off."""

import sys
from typing import Annotated

import typer
from typer import Option

from volfit.cli.options import By, ConfigPath
from volfit.cli.terminal import printable
from volfit.errors import SettingError


def sign(
    config: ConfigPath,
    note: Annotated[
        str, Option(metavar="TEXT", help="A comment. It explains the run's open VaR breaches.")
    ] = "",
    run: Annotated[str, Option(metavar="DATE", help="Or a revision: 2026-11-23.1.")] = "latest",
    approve: Annotated[
        list[str] | None,
        Option(metavar="BOOK", help="Let its excess over a limit stand. May be repeated."),
    ] = None,
    until: Annotated[str | None, Option(metavar="DATE", help="The approval's last date.")] = None,
    up_to: Annotated[
        str | None,
        Option(metavar="PERCENT", help="Of the limit, as in 130%. Default: a quarter above today."),
    ] = None,
    by: By = None,
) -> None:
    """Sign a run off, explain its VaR breaches, or approve an excess. Its report is renewed."""
    import volfit
    from volfit.cli.verdict import verdict

    try:
        share = None if up_to is None else float(up_to.rstrip("% ")) / 100
    except ValueError:
        raise SettingError(f"--up-to needs a percentage, such as 130%; got {up_to!r}.") from None
    if not note and sys.stdin and sys.stdin.isatty():
        note = typer.prompt("Comment", "", show_default=False)
    signed = volfit.sign(config, note, run, approve=approve or (), until=until, up_to=share, by=by)
    print(printable("\n\n".join([f"{signed.name}, run {signed.label}", *verdict(signed, config)])))
