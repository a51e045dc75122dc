"""The `volfit` command: gathers the commands and turns errors into exit code 2."""

from importlib import import_module

import typer

from volfit import __version__, processes
from volfit.cli import logs, terminal

_COMMANDS = "init check fit run backtest history diff what_if pin verify serve mle default_rate"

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


for _name in _COMMANDS.split():
    app.command()(getattr(import_module(f"volfit.cli.commands.{_name}"), _name))


def main() -> None:
    processes.tune()
    terminal.use_utf8()
    logs.start()
    with logs.errors_as_exit_code():
        app(windows_expand_args=False)  # a pattern is one source, which the reader expands
