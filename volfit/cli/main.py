"""The `volfit` command: gathers the commands and turns errors into exit code 2."""

from collections import defaultdict
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand

from volfit import __version__, processes
from volfit.cli import logs, terminal

_COMMANDS = (
    "init check fit run settle sign backtest history diff what_if pin verify serve mle default_rate"
)

app = typer.Typer(
    no_args_is_help=True,
    context_settings={"help_option_names": ["--help", "-h"]},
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


class _Command(TyperCommand):
    """Plain help in sections. typer has those only through rich, which is slow to load."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            if (record := parameter.get_help_record(ctx)) is None:
                continue
            if parameter.param_type_name == "argument":  # without its type in Python
                sections["Arguments"].append((record[0].split()[0], record[1]))
            else:
                sections[getattr(parameter, "rich_help_panel", None) or "Options"].append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


for _name in _COMMANDS.split():
    _command = getattr(import_module(f"volfit.cli.commands.{_name}"), _name)
    # The list of commands would otherwise cut each sentence short.
    app.command(cls=_Command, short_help=(_command.__doc__ or "").partition("\n")[0])(_command)


def main() -> None:
    processes.tune()
    terminal.use_utf8()
    logs.start()
    with logs.errors_as_exit_code():
        app(windows_expand_args=False)  # a pattern is one source, which the reader expands
