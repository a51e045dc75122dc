"""An output folder, and a name in a store, each belong to one config file.

The first config to use one keeps it for as long as that file exists and still names it. So a
config can be edited, renamed or moved freely, while a copy cannot replace the original's results.
"""

import logging
import os
from collections.abc import Callable
from pathlib import Path

from volfit.config import Config, load_config
from volfit.errors import SettingError, VolfitError
from volfit.pipeline.export.files import write_together
from volfit.store import WritableStore

_MARKER = ".config"

log = logging.getLogger(__name__)


def claim(config: Config, store: WritableStore, take_over: bool) -> None:
    """Refuse the run if its files or its history are another config's."""
    otherwise = " If it is meant to replace the other, run it once with --take-over."
    with store.claiming(config.path) as owner:
        if not take_over and _is_rival(owner, config, lambda c: (c.name, c.store_location())):
            raise SettingError(
                f"The runs of {config.name!r} in this store come from {owner}, and those of "
                f"{config.path} would supersede them. Give it its own `name` and `output`."
                f"{otherwise}"
            )
        claim_folder(config, config.output_folder, take_over, otherwise)
    if owner not in (None, config.path):
        log.info("The runs of %r came from %s until now.", config.name, owner)


def claim_folder(config: Config, folder: Path, take_over: bool = False, hint: str = "") -> None:
    """`folder` is the config's output, or one within it."""
    marker = folder / _MARKER
    try:
        owner = Path(os.fsdecode(marker.read_bytes())) if marker.exists() else None
        if not take_over and _is_rival(owner, config, lambda c: c.output_folder):
            raise SettingError(
                f"{folder} holds the files of {owner}, and those of {config.path} would replace "
                f"them. Give it its own `output`.{hint}"
            )
        if owner != config.path:
            write_together({marker: os.fsencode(config.path)})
    except OSError as error:
        raise VolfitError(f"The files cannot be written to {folder}: {error.strerror}.") from None


def _is_rival(owner: Path | None, config: Config, place: Callable[[Config], object]) -> bool:
    if owner is None or not os.path.isfile(owner) or owner.samefile(config.path):  # noqa: PTH113 (Path's raises where it may not look)
        return False
    try:
        other = load_config(owner)
        gives_the_same = (other.folder, other.record()) == (config.folder, config.record())
        return place(other) == place(config) and not gives_the_same
    except VolfitError:  # a slip in that file does not give its results away
        return True
