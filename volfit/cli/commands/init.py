"""`volfit init`: a config for a desk's own files, or a starter config and its sample data."""

import logging
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from volfit.cli.options import Given, with_options
from volfit.cli.terminal import printable
from volfit.errors import SettingError, VolfitError
from volfit.options.reading import ReadOptions
from volfit.shell import argument

_STARTER = {"desk.yaml": "desk.yaml", "ecb_rates.csv": "data/ecb_rates.csv"}


@with_options("reading", ReadOptions)
def init(
    paths: Annotated[
        list[str] | None,
        Argument(metavar="[FILES|FOLDER]", help="Prices, positions and rates; or a folder."),
    ] = None,
    config: Annotated[Path, Option(metavar="FILE", help="The config to write for FILES.")] = Path(
        "desk.yaml"
    ),
    currency: Annotated[
        str | None, Option(metavar="CODE", help="The base currency, for FILES.")
    ] = None,
    **given: Given,
) -> None:
    """Write a config with what is worked out from your files, or a starter and its sample data.

    Exits with 1 if the config is written, but some positions are refused.
    """
    first, *others = paths or ["."]
    if not others and (Path(first).is_dir() or not (Path(first).suffix or Path(first).exists())):
        if currency or given["reading"] or config != Path("desk.yaml"):
            raise SettingError("These options are for your own files. Name them.")
        starter, folder = files("volfit") / "config" / "starter", Path(first)
        _write({folder / to: (starter / name).read_bytes() for name, to in _STARTER.items()})
        print(f"Next: volfit run {argument(folder / 'desk.yaml')}")
        return
    from volfit.pipeline.drafting import draft

    reading = ReadOptions(**given["reading"])
    text = draft([first, *others], config.parent, config.stem, currency, reading)
    _write({config: text.encode()})
    print(f"\n{printable(text)}")
    is_sound = _reconcile(config)
    print(f"Next: volfit check {argument(config)}")
    raise Exit(int(not is_sound))


def _write(contents: dict[Path, bytes]) -> None:
    try:
        for path, content in contents.items():
            if path.exists() and path.read_bytes() != content:
                raise VolfitError(
                    f"{path} exists, and is left alone. Name another folder, or another --config."
                )
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    except OSError as error:
        raise VolfitError(f"Cannot write {path}: {error.strerror}.") from None
    print(f"Wrote {' and '.join(map(str, contents))}.")


def _reconcile(config: Path) -> bool:
    """Show what the config makes of the positions. False if it refuses any."""
    from volfit.cli.check_output import reconciled
    from volfit.pipeline.daily import config_work

    logging.disable(logging.INFO)  # what was inferred is in the config
    try:
        work = config_work(config, None)
    finally:
        logging.disable(logging.NOTSET)
    for part in (*reconciled(work.sources), *work.notes, *work.unread.values()):
        print(printable(part), end="\n\n")
    return not work.unread
