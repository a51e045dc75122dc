"""`volfit verify`: refit, and compare with a pin or a stored run."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from volfit.cli.options import AsJson
from volfit.cli.terminal import printable


def verify(
    file: Annotated[Path, Argument(help="A pin; or, with --run, a config.", readable=False)],
    run: Annotated[
        str | None,
        Option("--run", metavar="RUN", help="Reproduce this stored run from its recorded inputs."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Refit a pinned calibration; say what moved, and whether data, config or software did it."""
    import volfit

    found = volfit.verify(file) if run is None else volfit.reproduce(file, run)
    content = {"ok": bool(found), **asdict(found)}
    print(json.dumps(content, indent=2, default=str) if as_json else printable(repr(found)))
    raise typer.Exit(0 if found else 1)
