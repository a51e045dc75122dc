"""`volfit backtest`: a config's models, or another system's VaR, against what happened."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from volfit.cli.logs import report_inferred
from volfit.cli.options import Given, is_config, with_options
from volfit.errors import SettingError
from volfit.options.backtest import Columns
from volfit.options.reading import OF_TABLE, ReadOptions


@with_options("reading", ReadOptions, ("date_column", "series_column", *OF_TABLE))
@with_options("columns", Columns)
def backtest(
    source: Annotated[
        str, Argument(metavar="CONFIG|FILE", help="A .yaml config, or a table of VaR and P&L.")
    ],
    columns: Given,
    reading: Given,
    as_of: Annotated[
        str | None, Option(metavar="DATE", help="The last day. Default: the data's last.")
    ] = None,
    days: Annotated[int | None, Option(metavar="N", help="Forecast the last N days only.")] = None,
    horizon: Annotated[
        int | None, Option(metavar="N", help="Test N-day figures, on periods that do not overlap.")
    ] = None,
    series: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Only this series, or portfolio/BOOK; may be repeated."),
    ] = None,
    workers: Annotated[int | None, Option(metavar="N", help="Threads to fit on.")] = None,
    output: Annotated[
        Path | None,
        Option(metavar="DIR", help="For the files. A config's go to <output>/backtest/<date>."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print results.json.")] = False,
) -> None:
    """Backtest a config's VaR and ES out of sample, or test another system's.

    Exits with 1 if a series is rejected or could not be backtested.
    """
    from volfit.backtesting.columns import backtest_columns
    from volfit.cli.backtest_summary import summary
    from volfit.config import load_config
    from volfit.pipeline.ownership import claim_folder
    from volfit.validation.backtest import validate
    from volfit.validation.backtest_files import backtest_files, folder_name, results_json

    if is_config(source):
        _refuse([*columns, *reading], "a file of VaR and P&L; a config has settings of its own")
        config = load_config(source)
        place = output or config.output_folder / "backtest"
        if not output:
            claim_folder(config, place)
        with backtest_files(place) as files:
            evidence = validate(
                config, as_of, series or (), days, workers, horizon=horizon, keep=files.add
            )
            print(results_json(evidence) if as_json else summary(evidence, source))
            files.publish(evidence, output or place / folder_name(evidence), str(config.path))
    else:
        for_config = {
            "as_of": as_of,
            "days": days,
            "horizon": horizon,
            "series": series,
            "workers": workers,
        }
        given = [name for name, value in for_config.items() if value is not None]
        _refuse(given, "a config, whose name ends in .yaml")
        evidence = backtest_columns(source, Columns(**columns), ReadOptions(**reading))
        report_inferred(*evidence.sources.values())
        print(results_json(evidence) if as_json else summary(evidence))
        if output:
            with backtest_files(output) as files:
                for book in evidence.series:
                    files.add(book)
                files.publish(evidence, output)
    raise typer.Exit(int(evidence.needs_action))


def _refuse(options: list[str], purpose: str) -> None:
    if options:
        raise SettingError(f"--{options[0].replace('_', '-')} is for {purpose}.")
