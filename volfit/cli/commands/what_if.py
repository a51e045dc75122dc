"""`volfit what-if`: trades tried against a stored run."""

from typing import Annotated

import typer
from typer import Argument, Option

from volfit.cli.options import AsJson, ConfigPath
from volfit.errors import SettingError


def what_if(
    config: ConfigPath,
    trades: Annotated[
        list[str], Argument(metavar="SERIES=AMOUNT", help="Negative to sell: SPX=-1e6.")
    ],
    book: Annotated[str, Option(metavar="NAME", help="That the trades go in.")] = "total",
    quantity: Annotated[bool, Option("--quantity", help="They are units, not money.")] = False,
    horizon: Annotated[int, Option(metavar="DAYS", help="Of the VaR and ES.")] = 1,
    run: Annotated[str, Option(metavar="DATE", help="Or a revision: 2026-11-23.1.")] = "latest",
    as_json: AsJson = False,
) -> None:
    """Show what trades would do to a stored run's VaR, ES and limits.

    Exits with 1 if a limit would be breached.
    """
    from pydantic import TypeAdapter

    from volfit.analysis import trades as pipeline
    from volfit.cli.book_summary import what_if_summary

    amounts: dict[str, float] = {}
    for trade in trades:
        series, _, amount = trade.rpartition("=")
        try:
            size = float(amount if series else "")
        except ValueError:
            raise SettingError(
                f"{trade!r} is no trade. Write a series, = and a plain number, as in SPX=-1e6."
            ) from None
        amounts[series] = amounts.get(series, 0.0) + size
    found = pipeline.what_if(config, amounts, run, book=book, quantity=quantity, horizon=horizon)
    if as_json:
        print(TypeAdapter(pipeline.WhatIf).dump_json(found, indent=2).decode())
    else:
        print(what_if_summary(found))
    raise typer.Exit(1 if found.needs_action else 0)
