"""Calibration regression tests: record a calibration, refit later, and say what moved it.

A pin holds the settings and a digest of the data along with the figures, so causes can be told
apart. Refitting under the pinned settings shows what the data or the software did (the digest says
which), and refitting under today's settings shows what the config adds. No store is involved.
"""

import logging
import os
from dataclasses import dataclass, replace
from datetime import date
from os import PathLike
from pathlib import Path

import yaml
from pydantic import Field, ValidationError

from volfit.config import Config, Settings, load_config
from volfit.config.document import MAX_BYTES, read_document
from volfit.config.loading import listed, problems_of
from volfit.errors import InputError, SettingError, VolfitError, first_few, listing
from volfit.pipeline.daily import ConfigLike, open_store, versions
from volfit.pipeline.dates import DateLike, as_date, last_date
from volfit.pipeline.day import data_on
from volfit.pipeline.evaluation import Evaluation, evaluate
from volfit.pipeline.export.files import write_together
from volfit.pipeline.inputs import MarketData, read_data, stored_data
from volfit.pipeline.replay import as_published, replay, settings_of
from volfit.signatures import public
from volfit.store.covariance import Covariance
from volfit.store.records import DefaultRateResult, PortfolioResult
from volfit.validation.calibration import Calibration, Tolerances, calibration_of, differences

FORMAT = 1
_HEADING = """\
# A pinned calibration. `volfit verify` on this file refits it and says what has moved.
# The tolerances may be edited: loglik's is absolute, and the others are relative.
"""

log = logging.getLogger(__name__)


class Pin(Calibration):
    pin_format: int
    config: str  # relative to the pin
    as_of: date
    tolerances: Tolerances = Field(default_factory=Tolerances)
    versions: dict[str, str]
    settings: Settings


@dataclass(frozen=True)
class Move:
    name: str  # a series, a default-rate job or "portfolio"
    causes: tuple[str, ...]  # among data, config and software
    details: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class Verification:
    """True if nothing moved, and readable if not, so that a test can simply assert it."""

    as_of: date
    checked: int
    moves: tuple[Move, ...]
    config_changes: tuple[str, ...]
    version_changes: tuple[str, ...]

    def __bool__(self) -> bool:
        return not self.moves

    def __repr__(self) -> str:
        verdict = (
            f"{len(self.moves):,} of {self.checked:,} moved" if self.moves else "nothing moved"
        )
        lines = [f"As of {self.as_of}, {verdict} beyond the tolerances."]
        for move in self.moves:
            lines.append(f"{move.name}: caused by the {' and the '.join(move.causes)}")
            lines += [f"  {detail}" for detail in move.details]
        lines += [f"Config changed: {change}" for change in self.config_changes]
        lines += [f"Software changed: {change}" for change in self.version_changes]
        return "\n".join(lines)


@public
def pin(config: ConfigLike, to: str | PathLike[str], as_of: DateLike | None = None) -> Path:
    """Record the config's calibration. Pinning again keeps the file's tolerances.

    Parameters
    ----------
    config : path
    to : path
        The pin to write.
    as_of : date or str, optional
        Default: the data's last.

    Returns
    -------
    Path

    Examples
    --------
    >>> volfit.pin("configs/desk.yaml", "pin.yaml").name
    'pin.yaml'
    """
    config, path = load_config(config), Path(to).resolve()
    tolerances = _tolerances_in(path) if path.exists() else Tolerances()
    day = as_date(as_of, "as_of")
    data = read_data(config, config.folder)
    day = day or last_date(config, data)
    evaluation, data = _evaluated(config, data, day)
    calibration = calibration_of(evaluation, data)
    if all(entry.status == "failed" for entry in calibration.entries().values()):
        raise InputError(f"Nothing can be fitted as of {day}: `volfit check` says why.")
    _require_figures(evaluation, data)
    content = {
        "pin_format": FORMAT,
        "config": Path(os.path.relpath(config.path, path.parent)).as_posix(),
        "as_of": day,
        "tolerances": tolerances.model_dump(),
        **calibration.model_dump(exclude_defaults=True),
        "versions": versions(),
        "settings": config.record(),
    }
    text = yaml.safe_dump(
        content, sort_keys=False, default_flow_style=None, width=100, allow_unicode=True
    )
    _write(path, (_HEADING + text).encode())
    return path


@public
def verify(path: str | PathLike[str]) -> Verification:
    """Refit a pin's config as of its date, and compare.

    Parameters
    ----------
    path : path
        A pin.

    Returns
    -------
    Verification
        True if nothing moved. Otherwise it says what did, and why.

    Examples
    --------
    >>> bool(volfit.verify("configs/pins/desk.yaml"))
    True
    """
    pinned = _read_pin(path := Path(path))
    config = load_config(path.resolve().parent / pinned.config)
    data = read_data(config, config.folder)
    now = as_pinned = _calibrate(config, data, pinned.as_of)
    if changes := pinned.settings.changes_to(config):
        as_pinned = _calibrate(pinned.settings, _pinned_data(pinned, config, data), pinned.as_of)
    moves = _moves(pinned, as_pinned, now, pinned.tolerances)
    return _verification(pinned.as_of, pinned, moves, changes, pinned.versions)


@public
def reproduce(config: ConfigLike, run: str | date = "latest") -> Verification:
    """Compute a stored run again from the inputs and config that it recorded, and compare.

    Parameters
    ----------
    config : path
    run : str or date, default "latest"

    Returns
    -------
    Verification

    Examples
    --------
    >>> _ = volfit.run("configs/desk.yaml", as_of="2026-11-20")
    >>> bool(volfit.reproduce("configs/desk.yaml", "2026-11-20"))
    True
    """
    with open_store(config) as store:
        stored = store.run(run)
        data = stored_data(store, stored)
    then = calibration_of(as_published(stored), data)
    now = calibration_of(replay(stored, data, settings_of(stored)), data)
    # Both sides have the recorded inputs, whatever each version made of them.
    moves = [replace(move, causes=("software",)) for move in _moves(then, now, now, Tolerances())]
    return _verification(stored.as_of, then, moves, [], stored.versions)


def _require_figures(evaluation: Evaluation, data: MarketData) -> None:
    """A pin without a part's figures would verify for as long as that part stayed broken."""
    books = evaluation.portfolio.every_book if evaluation.portfolio else ()
    parts: list[PortfolioResult | DefaultRateResult | Covariance] = [
        *books,
        *evaluation.default_rates,
        *filter(None, [evaluation.covariance]),
    ]
    reasons = [*data.unread.values(), *(part.reason for part in parts if part.status == "failed")]
    if reasons:
        why = first_few([*dict.fromkeys(reasons)])
        raise InputError(f"Nothing was pinned, as some figures are missing. {why}")
    if failed := [name for name, result in evaluation.series.items() if result.status == "failed"]:
        log.warning(
            "Pinned as failed, without figures: %s. `volfit check` says why.", listing(failed)
        )


def _calibrate(settings: Settings, data: MarketData, as_of: date) -> Calibration:
    return calibration_of(*_evaluated(settings, data, as_of))


def _evaluated(settings: Settings, data: MarketData, as_of: date) -> tuple[Evaluation, MarketData]:
    data = data_on(settings, data, as_of)
    settings = settings.model_copy(update={"crosscheck": "none"})
    return evaluate(settings, data, as_of), data


def _pinned_data(pinned: Pin, config: Config, data: MarketData) -> MarketData:
    """Today's data under the pinned settings; from today's sources if the pinned ones are gone."""
    try:
        return read_data(pinned.settings, config.folder)
    except VolfitError:
        sources = {key: getattr(config, key) for key in ("data", "regressors", "default_rates")}
        return read_data(pinned.settings.model_copy(update=sources), config.folder)


def _moves(
    pinned: Calibration, as_pinned: Calibration, now: Calibration, tolerances: Tolerances
) -> list[Move]:
    old, between, new = pinned.entries(), as_pinned.entries(), now.entries()
    moves = []
    for key in old | new:
        if not (details := differences(old.get(key), new.get(key), tolerances)):
            continue
        by_config = differences(between.get(key), new.get(key), tolerances)
        causes = ["config"] if by_config else []
        if not by_config or differences(old.get(key), between.get(key), tolerances):
            same_data = key in old and key in between and old[key].has_same_data(between[key])
            causes.insert(0, "software" if same_data else "data")
        moves.append(Move(key[1], tuple(causes), tuple(details)))
    return moves


def _verification(
    as_of: date, old: Calibration, moves: list[Move], changes: list[str], then: dict[str, str]
) -> Verification:
    upgrades = tuple(
        f"{name}: {then.get(name)} -> {version}"
        for name, version in versions().items()
        if then.get(name) != version
    )
    checked = max(len(old.entries()), len(moves))
    return Verification(as_of, checked, tuple(moves), tuple(changes), upgrades)


def _read_pin(path: Path) -> Pin:
    document = read_document(path)
    if not isinstance(document.data, dict) or "pin_format" not in document.data:
        raise SettingError(
            f"{path} is not a pin: `volfit pin CONFIG --to FILE` writes one. To check a config's "
            "stored run, add `--run latest`."
        )
    if document.data["pin_format"] != str(FORMAT):
        raise SettingError(f"{path} was pinned by a later volfit: upgrade this one.")
    problems = list(document.repeats)
    try:
        pinned = Pin.model_validate(document.data)
    except ValidationError as error:
        problems += problems_of(error, Pin)
    if problems:
        raise SettingError(listed(path, problems, document))
    return pinned


def _tolerances_in(path: Path) -> Tolerances:
    try:
        return _read_pin(path).tolerances if path.stat().st_size else Tolerances()
    except SettingError:
        raise SettingError(f"{path} exists and is not a pin, so it is left alone.") from None


def _write(path: Path, content: bytes) -> None:
    if len(content) > MAX_BYTES:
        raise InputError(
            f"The pin would be over {MAX_BYTES // 10**6} MB. Pin a config with fewer `columns`."
        )
    try:
        write_together({path: content})
    except OSError as error:
        raise VolfitError(f"Cannot write {path}: {error.strerror}.") from None
