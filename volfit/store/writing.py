"""Adding runs. A run goes in by one transaction, so it is there whole or not at all."""

import logging
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from sqlalchemy import Connection, Row, Table, delete, insert, select, update

from volfit.store.damage import Damaged, forecasts_in, intact
from volfit.store.database import StoreError, in_bulk, rows_among
from volfit.store.forecasts import RunForecasts, forecasts_json
from volfit.store.inputs import InputEntry, Packed
from volfit.store.reading import ENTRIES
from volfit.store.records import RUN_JSON, SERIES_JSON, Run
from volfit.store.schema import blocks, inputs, notices, owners, results, runs, signoffs
from volfit.store.signoffs import SIGNOFF_JSON, SignOff
from volfit.store.store import Store

_PLAIN_COLUMNS = ("series", "status", "volatility", "var", "es")
_ADD_BLOCKS = "INSERT INTO blocks VALUES {} ON CONFLICT (digest) DO NOTHING"
_DAMAGED_BLOCKS = (
    "SELECT digest FROM (VALUES {}) AS given JOIN blocks ON digest = column1 "
    "WHERE content != column2"
)

log = logging.getLogger(__name__)


class WritableStore(Store):
    """A store that is created if need be."""

    _creates = True

    def __init__(self, location: str | Path, name: str) -> None:
        super().__init__(location, name)
        self._sound: set[bytes] = set()  # so that a backfill checks each block once
        self._forecasts: dict[int, RunForecasts] = {}  # by run id, and decodes each of these once

    def identical_run(self, as_of: date, fingerprint: str, entries: list[InputEntry]) -> Run | None:
        """The date's latest revision, if it has this fingerprint and is intact."""
        with self._database.reading() as connection:
            latest = self._latest_run(connection, as_of)
            if latest is None or latest.fingerprint != fingerprint:
                return None
            try:
                forecasts_in(latest)
                listed = connection.execute(ENTRIES.where(inputs.c.run_id == latest.id))
                with intact(f"{as_of}.{latest.revision}", "the list of its data"):
                    if {InputEntry(*row) for row in listed} != set(entries):
                        raise ValueError
                return self._whole(connection, latest.id, None)
            except Damaged:
                log.warning("Run %s.%s is damaged, so it is done again.", as_of, latest.revision)
                return None

    def forecasts_before(self, as_of: date, count: int) -> list[RunForecasts]:
        """Those of the `count` latest dates before this one, newest first."""
        latest = self._newest(runs.c.id).where(self._current(until=as_of - timedelta(1)))
        stored = select(*runs.c["id", "as_of", "revision", "forecasts"])
        with self._database.reading() as connection:
            ids = connection.scalars(latest.limit(count)).all()
            found = self._forecasts
            for row in rows_among(connection, stored, runs.c.id, set(ids) - found.keys()):
                with self._unless_damaged():
                    found[row.id] = forecasts_in(row)
        self._forecasts = {run_id: found[run_id] for run_id in ids if run_id in found}
        return list(self._forecasts.values())

    def add_blocks(self, packed: Packed) -> list[InputEntry]:
        """Store what is new or damaged among these inputs, and return the entries for `add`.

        Blocks that no run comes to name are never seen, and serve the run when it is tried again.
        """
        unchecked = [block for block in packed.blocks.items() if block[0] not in self._sound]
        damaged: list[bytes] = []
        with self._database.writing() as connection:
            for marks, values in in_bulk(connection, unchecked):
                added = connection.exec_driver_sql(_ADD_BLOCKS.format(marks), values).rowcount
                if 2 * added < len(values):
                    differing = connection.exec_driver_sql(_DAMAGED_BLOCKS.format(marks), values)
                    damaged += differing.scalars()
            for digest in damaged:
                mend = update(blocks).values(content=packed.blocks[digest])
                connection.execute(mend.where(blocks.c.digest == digest))
        self._sound = set(packed.blocks)
        if damaged:
            log.warning(
                "The store was damaged in %s of its blocks of data, now mended from the source. "
                "Have its disk checked.",
                len(damaged),
            )
        return packed.entries

    def add(self, run: Run, entries: list[InputEntry], after: int = 0) -> tuple[Run, bool]:
        """The run as it is stored, with its revision, and whether it is new.

        It is not new if another process stored the same run while this one computed it: that is,
        `after` the revision that was then the latest.
        """
        records = [_compressed(SERIES_JSON.dump_json(result)) for result in run.series]
        with self._database.writing() as connection:
            latest = self._latest_run(connection, run.as_of)
            if latest and latest.revision > after and latest.fingerprint == run.fingerprint:
                return self._whole(connection, latest.id, None), False
            run = replace(run, revision=latest.revision + 1 if latest else 1)
            run = self._signed(connection, run)
            connection.execute(insert(runs), _run_row(run))
            run_id = self._id_of(connection, run.label)  # RETURNING needs SQLite 3.35
            result_rows = [
                {"run_id": run_id, "position": position, "record": record}
                | {name: getattr(result, name) for name in _PLAIN_COLUMNS}
                for position, (result, record) in enumerate(zip(run.series, records, strict=True))
            ]
            _insert(connection, results, result_rows)
            _insert(connection, inputs, [{"run_id": run_id, **vars(e)} for e in entries])
        return run, True

    def add_signoff(self, signoff: SignOff) -> None:
        with self._database.writing() as connection:
            latest = self._latest_run(connection, signoff.as_of)
            if latest and latest.revision != signoff.revision:
                raise StoreError(
                    f"Run {signoff.run} has been corrected by revision {latest.revision}. "
                    "Read that one, and sign it instead."
                )
            record = _compressed(SIGNOFF_JSON.dump_json(signoff))
            _insert(
                connection,
                signoffs,
                [{"name": self.name, "as_of": signoff.as_of, "record": record}],
            )

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Keeps other writers out."""
        with self._database.writing():
            yield

    @contextmanager
    def claiming(self, config: Path) -> Iterator[Path | None]:
        """Tells which config has the name, and gives it to this one unless the block raises."""
        with self._database.writing() as connection:
            ours = owners.c.name == self.name
            stored = connection.scalar(select(owners.c.config).where(ours))
            yield (owner := Path(os.fsdecode(stored)) if stored else None)
            if owner != config:
                connection.execute(delete(owners).where(ours))
                _insert(connection, owners, [{"name": self.name, "config": os.fsencode(config)}])

    @contextmanager
    def holding(self, run: Run) -> Iterator[bool]:
        """Keeps other writers out, and tells whether the run is its date's latest revision."""
        with self._database.writing() as connection:
            latest = self._latest_run(connection, run.as_of)
            yield latest is not None and latest.revision == run.revision

    @contextmanager
    def notice(self, run: Run) -> Iterator[bool]:
        """Tells whether notice of the run is due, and marks it given unless the block raises."""
        with self._database.writing() as connection:
            run_id = self._id_of(connection, run.label)
            due = connection.scalar(select(notices).where(notices.c.run_id == run_id)) is None
            yield due
            if due:
                connection.execute(insert(notices), {"run_id": run_id})

    def _latest_run(self, connection: Connection, as_of: date) -> Row | None:
        query = self._newest(*runs.c["id", "as_of", "revision", "fingerprint", "forecasts"])
        return connection.execute(query.where(runs.c.as_of == as_of).limit(1)).first()


def _compressed(content: bytes) -> bytes:
    window = min(max(len(content).bit_length(), 9), 15)  # a larger one only takes longer to clear
    return zlib.compress(content, level=1, wbits=window)


def _insert(connection: Connection, table: Table, rows: list[dict[str, object]]) -> None:
    if rows:
        connection.execute(insert(table), rows)


def _run_row(run: Run) -> dict[str, object]:
    return {
        "name": run.name,
        "as_of": run.as_of,
        "revision": run.revision,
        "created": run.created.isoformat(),
        "fingerprint": run.fingerprint,
        "series": len(run.series),
        "failed": sum(result.status == "failed" for result in run.series),
        "actions": len(run.actions),
        "record": _compressed(RUN_JSON.dump_json(replace(run, series=()))),
        "forecasts": _compressed(forecasts_json(run)),
    }
