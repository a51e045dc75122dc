"""`volfit backtest`: a config's models, or another system's VaR, against what happened."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from volfit.cli.options import Given, is_config, with_options
from volfit.errors import SettingError
from volfit.options.reading import OF_TABLE, ReadOptions


def _column(holds: str) -> Any:
    return Option(metavar="COLUMN", help=f"Of a file: {holds}")


@with_options("reading", ReadOptions, ("date_column", "series_column", *OF_TABLE))
def backtest(
    source: Annotated[
        str, Argument(metavar="CONFIG|FILE", help="A .yaml config, or a table of VaR and P&L.")
    ],
    reading: Given,
    as_of: Annotated[
        str | None, Option(metavar="DATE", help="The last day. Default: the data's last.")
    ] = None,
    days: Annotated[int | None, Option(metavar="N", help="Forecast the last N days only.")] = None,
    series: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this series; may be repeated.")
    ] = None,
    workers: Annotated[int | None, Option(metavar="N", help="Processes to fit on.")] = None,
    output: Annotated[
        Path | None,
        Option(metavar="DIR", help="For the files. A config's go to <output>/backtest/<date>."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print results.json.")] = False,
    pnl: Annotated[str | None, _column("the P&L, positive for a gain.")] = None,
    var: Annotated[list[str] | None, _column("the one-day VaR; repeat it to compare.")] = None,
    es: Annotated[str | None, _column("the ES.")] = None,
    es_var: Annotated[str | None, _column("the VaR at the ES's level, if that differs.")] = None,
    pit: Annotated[str | None, _column("the forecast chance of a P&L as low.")] = None,
    level: Annotated[
        float | None, Option(help="Of a file's VaR. Default: from its header, or 0.99.")
    ] = None,
    es_level: Annotated[
        float | None, Option(help="Of a file's ES. Default: from its header, or the VaR's.")
    ] = None,
    lag: Annotated[
        int | None, Option(metavar="N", help="1 if a file's VaR is for the next row's P&L.")
    ] = None,
) -> None:
    """Backtest a config's VaR and ES out of sample, or test another system's.

    Exits with 1 if a series is in the Basel red zone or could not be backtested.
    """
    from volfit.cli import backtest_job

    for_config = _given(as_of=as_of, days=days, series=series, workers=workers)
    columns = _given(pnl=pnl, var=var, es=es, es_var=es_var, pit=pit)
    columns |= _given(level=level, es_level=es_level, lag=lag)
    if is_config(source):
        _refuse([*columns, *reading], "a file of VaR and P&L; a config has settings of its own")
        validation = backtest_job.of_config(source, for_config, output, as_json)
    else:
        _refuse(list(for_config), "a config, whose name ends in .yaml")
        validation = backtest_job.of_file(source, columns, ReadOptions(**reading), output, as_json)
    raise typer.Exit(1 if validation.needs_action else 0)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _refuse(options: list[str], purpose: str) -> None:
    if options:
        raise SettingError(f"--{options[0].replace('_', '-')} is for {purpose}.")
