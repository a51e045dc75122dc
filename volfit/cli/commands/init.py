"""`volfit init`: a starter config and its sample data."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Argument

from volfit.cli.terminal import argument
from volfit.errors import VolfitError

_STARTER = {"desk.yaml": "desk.yaml", "ecb_rates.csv": "data/ecb_rates.csv"}


def init(folder: Annotated[Path, Argument(help="Where to write them.")] = Path()) -> None:
    """Write a starter desk.yaml and sample data."""
    starter = files("volfit") / "config" / "starter"
    contents = {folder / target: (starter / name).read_bytes() for name, target in _STARTER.items()}
    try:
        for path, content in contents.items():
            if path.exists() and path.read_bytes() != content:
                raise VolfitError(f"{path} exists, and is left alone. Name another folder.")
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    except OSError as error:
        raise VolfitError(f"Cannot write to {folder}: {error.strerror}.") from None
    print(f"Wrote {' and '.join(map(str, contents))}.")
    print(f"Next: volfit run {argument(folder / 'desk.yaml')}")
