"""`volfit pin`: record a calibration."""

from pathlib import Path
from typing import Annotated

from typer import Option

from volfit.cli.options import ConfigPath
from volfit.shell import argument


def pin(
    config: ConfigPath,
    to: Annotated[Path, Option(metavar="FILE", help="The pin to write.")],
    as_of: Annotated[str | None, Option(metavar="DATE", help="Default: the data's last.")] = None,
) -> None:
    """Record a config's calibration in a small file, for `volfit verify`."""
    import volfit

    volfit.pin(config, to, as_of)
    print(f"Pinned. Check it with: volfit verify {argument(to)}")
