"""Adding runs. A run goes in by one transaction, so it is there whole or not at all."""

import json
import logging
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from pathlib import Path

from sqlalchemy import Connection, Row, Table, delete, func, insert, select, text

from volfit.ingest.series.quotes import day_number
from volfit.store.book_forecasts import book_forecasts
from volfit.store.damage import Damaged, forecasts_in, intact
from volfit.store.database import rows_among
from volfit.store.inputs import InputEntry, Packed
from volfit.store.reading import ENTRIES, Store
from volfit.store.records import RUN_JSON, SERIES_JSON, Run
from volfit.store.schema import blocks, inputs, notices, owners, results, runs

_PLAIN_COLUMNS = ("series", "status", "volatility", "var", "es")
_ADD_BLOCK = text(
    "INSERT INTO blocks VALUES (:digest, :content) "
    "ON CONFLICT (digest) DO UPDATE SET content = excluded.content"
)

log = logging.getLogger(__name__)


class WritableStore(Store):
    """A store that is created if need be."""

    _creates = True

    def __init__(self, location: str | Path, name: str) -> None:
        super().__init__(location, name)
        self._sound: set[bytes] = set()  # so that a backfill checks each block once

    def identical_run(
        self, as_of: date, fingerprint: str, entries: list[InputEntry]
    ) -> tuple[Run | None, int]:
        """The date's latest revision, if it has this fingerprint and is intact; and its number."""
        with self._database.reading() as connection:
            latest = self._latest_revision(connection, as_of)
            if latest is None or latest.fingerprint != fingerprint:
                return None, latest.revision if latest else 0
            try:
                forecasts_in(latest)
                listed = connection.execute(ENTRIES.where(inputs.c.run_id == latest.id))
                with intact(f"{as_of}.{latest.revision}", "the list of its data"):
                    if {InputEntry(*row) for row in listed} != set(entries):
                        raise ValueError
                return self._whole(connection, latest.id, None), latest.revision
            except Damaged:
                log.warning("Run %s.%s is damaged, so it is done again.", as_of, latest.revision)
                return None, latest.revision

    def last_date_before(self, as_of: date) -> date | None:
        query = select(func.max(runs.c.as_of)).where(runs.c.name == self.name, runs.c.as_of < as_of)
        with self._database.reading() as connection:
            return connection.scalar(query)

    def add_blocks(self, packed: Packed) -> list[InputEntry]:
        """Store what is new or damaged among these inputs, and return the entries for `add`.

        Blocks that no run comes to name are never seen, and serve the run when it is tried again.
        """
        damaged = 0
        with self._database.reading() as connection:
            unchecked = packed.blocks.keys() - self._sound
            for digest, content in rows_among(
                connection, select(blocks), blocks.c.digest, unchecked
            ):
                if content == packed.blocks.get(digest):
                    self._sound.add(digest)
                else:
                    damaged += 1
        if new := [
            {"digest": d, "content": c} for d, c in packed.blocks.items() if d not in self._sound
        ]:
            with self._database.writing() as connection:
                connection.execute(_ADD_BLOCK, new)
        self._sound = set(packed.blocks)
        if damaged:
            log.warning(
                "The store was damaged in %s of its blocks of data, now mended from the source. "
                "Have its disk checked.",
                damaged,
            )
        return packed.entries

    def add(self, run: Run, entries: list[InputEntry], after: int = 0) -> tuple[Run, bool]:
        """The run as it is stored, with its revision, and whether it is new.

        It is not new if another process stored the same run while this one computed it: that is,
        `after` the revision that was then the latest.
        """
        records = [_compressed(SERIES_JSON.dump_json(result)) for result in run.series]
        with self._database.writing() as connection:
            latest = self._latest_revision(connection, run.as_of)
            if latest and latest.revision > after and latest.fingerprint == run.fingerprint:
                return self._whole(connection, latest.id, None), False
            run = replace(run, revision=latest.revision + 1 if latest else 1)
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
            latest = self._latest_revision(connection, run.as_of)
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

    def _latest_revision(self, connection: Connection, as_of: date) -> Row | None:
        query = self._newest(*runs.c["id", "as_of", "revision", "fingerprint", "forecasts"])
        return connection.execute(query.where(runs.c.as_of == as_of).limit(1)).first()


def _compressed(content: bytes) -> bytes:
    return zlib.compress(content, level=1)


def _insert(connection: Connection, table: Table, rows: list[dict[str, object]]) -> None:
    if rows:
        connection.execute(insert(table), rows)


def _run_row(run: Run) -> dict[str, object]:
    published = [
        (result.series, figure.side, day_number(result.last_date, "last_date"), figure.var)
        for result in run.series
        for figure in result.risk
        if figure.horizon == 1 and figure.var is not None and result.last_date is not None
    ]
    columns = zip(("series", "side", "made_on", "var"), zip(*published, strict=True), strict=False)
    forecasts: dict[str, object] = {"level": run.var_level, **dict(columns)}
    if run.portfolio:
        forecasts["books"] = book_forecasts(run.portfolio)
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
        "forecasts": _compressed(json.dumps(forecasts).encode()),
    }
