"""The `volfit` command: gathers the commands and turns errors into exit code 2."""

import typer

from volfit import __version__, processes
from volfit.cli import logs
from volfit.cli.commands import (
    backtest,
    check,
    default_rate,
    diff,
    fit,
    history,
    init,
    mle,
    pin,
    run,
    serve,
    verify,
)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, help="Show the version and exit."
    ),
) -> None:
    """Volatility models, VaR and ES, plain MLEs and default rates.

    Exit codes: 0, nothing needs action; 1, something needs action; 2, nothing could be done.
    """


for _command in (
    init.init,
    check.check,
    fit.fit,
    run.run,
    backtest.backtest,
    history.history,
    diff.diff,
    pin.pin,
    verify.verify,
    serve.serve,
    mle.mle,
    default_rate.default_rate,
):
    app.command()(_command)


def main() -> None:
    processes.tune()
    logs.start()
    with logs.errors_as_exit_code():
        app()
