"""Connections, transactions and migrations: the only place where SQLite and PostgreSQL differ.

Writers queue on one lock per database, which the database itself frees when a process dies.
Readers never wait for them.
"""

import os
import sqlite3
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    NullPool,
    Row,
    Select,
    Table,
    create_engine,
    insert,
    inspect,
    select,
    text,
)
from sqlalchemy.exc import ArgumentError, DBAPIError

from volfit.errors import VolfitError, missing_extra
from volfit.ingest.reading.addresses import database_url
from volfit.ingest.reading.secrets import is_url
from volfit.store.schema import HEAD, READABLE, metadata, version

MIGRATIONS = Path(__file__).parent / "migrations"
_WAIT_FOR_WRITER = 600  # seconds
_WAIT_FOR_SERVER = 10
_KEYS_A_QUERY = 500  # SQLite takes longer, a key, to prepare a longer list
_MOST_VALUES = 999  # in one statement, for SQLite before 3.32
_POSTGRES_LOCK = int.from_bytes(b"volfit")


class StoreError(VolfitError):
    """The store cannot be reached, read or written, or does not hold what was asked for."""


class NotStored(StoreError, LookupError):
    """The store works, but has no such run or series."""


class Database:
    def __init__(self, location: str | Path, create: bool) -> None:
        url = _url_of(location)
        self._is_sqlite = url.get_backend_name() == "sqlite"
        # A password may also come as a query parameter.
        self.place = str(url.database) if self._is_sqlite else url.set(query={}).render_as_string()
        options: dict[str, object] = {"pool_pre_ping": True, "max_overflow": -1}
        if not self._is_sqlite:
            options["connect_args"] = {"connect_timeout": _WAIT_FOR_SERVER}
        elif create:
            with self._explained():
                Path(self.place).parent.mkdir(parents=True, exist_ok=True)
            options["connect_args"] = {"timeout": _WAIT_FOR_WRITER, "isolation_level": None}
        else:  # a connection that was kept would go on reading a file that has been replaced
            options = {
                "poolclass": NullPool,
                "creator": partial(_reader, Path(self.place).resolve()),
            }
        try:
            self._engine = create_engine(url, **options)
        except ImportError:
            raise StoreError(str(missing_extra("A PostgreSQL store", "postgres"))) from None
        try:
            self._migrate((HEAD,) if create else READABLE)
        except StoreError:
            self.close()
            raise

    def close(self) -> None:
        self._engine.dispose()

    def has(self, connection: Connection, table: Table) -> bool:
        """A reader leaves an older store as it is, and a writer may upgrade that at any time."""
        return self._is_current or inspect(connection).has_table(table.name)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """No snapshot is needed, as a run's rows appear together and never change."""
        with self._explained(), self._engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that holds the writers' lock."""
        lock = f"SELECT pg_advisory_xact_lock({_POSTGRES_LOCK})"
        with self._explained(), self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self._is_sqlite else lock)
            yield connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error, OSError) as error:
            # SQLAlchemy's own message would add the statement and its values.
            cause = " ".join(str(getattr(error, "orig", error)).split())
            then = (
                "Restore it from a backup" if "malformed" in cause else "What it held is unchanged"
            )
            raise StoreError(
                f"The store at {self.place} cannot be used: {cause}. {then}."
            ) from None

    def _use_wal(self, connection: Connection) -> None:
        """SQLite does not wait for its turn at this, so two first runs can collide."""
        for attempts_left in reversed(range(100)):
            try:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL").close()
                return
            except DBAPIError as error:
                if not attempts_left or "locked" not in str(error.orig):
                    raise
                time.sleep(0.05)

    def _migrate(self, usable: tuple[str, ...]) -> None:
        with self.reading() as connection:
            found = _version(connection)
            self._is_current = found == HEAD or found not in usable  # or about to be
            if found in usable:
                return
            if self._is_sqlite:
                self._use_wal(connection)
        with self.writing() as connection:
            if self._is_sqlite:  # only a query shows an old SQLite what another writer has made
                connection.scalar(text("SELECT count(*) FROM sqlite_master"))
            if _version(connection):
                self._upgrade(connection)
            else:  # alembic would take longer to load than a small run to fit
                metadata.create_all(connection, checkfirst=False)
                connection.execute(insert(version), {"version_num": HEAD})

    def _upgrade(self, connection: Connection) -> None:
        from alembic import command, config, util

        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        try:
            command.upgrade(settings, "head")
        except util.CommandError:
            raise StoreError(
                f"The store at {self.place} was written by a later volfit: upgrade this one."
            ) from None


def rows_among(
    connection: Connection,
    query: Select,
    key: ColumnElement[Any],
    values: Collection[Any] | None,
) -> Iterator[Row]:
    """The query's rows whose key is one of the values; all of them for None."""
    if values is None:
        yield from connection.execute(query)
        return
    ordered = sorted(values)
    for start in range(0, len(ordered), _KEYS_A_QUERY):
        yield from connection.execute(query.where(key.in_(ordered[start : start + _KEYS_A_QUERY])))


def in_bulk(connection: Connection, pairs: Sequence[tuple]) -> Iterator[tuple[str, tuple]]:
    """The marks of a VALUES list, and its values, for so many pairs as one statement takes.

    A row at a time, a thread would have to wait for the interpreter after each.
    """
    mark = "(?, ?)" if connection.dialect.name == "sqlite" else "(%b, %b)"
    for start in range(0, len(pairs), size := _MOST_VALUES // 2):
        some = pairs[start : start + size]
        yield ", ".join([mark] * len(some)), tuple(chain.from_iterable(some))


def _reader(path: Path) -> sqlite3.Connection:
    if not path.exists():
        raise StoreError(f"There is no store at {path} yet: `volfit run` makes it.")
    if os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
        mode = "mode=rw"
    elif Path(f"{path}-wal").exists():
        mode = "mode=ro"
    else:  # no writer is at work, and SQLite would otherwise have to make its log's files
        mode = "immutable=1"
    uri = f"file:///{quote(os.fsencode(path.as_posix().removeprefix('/')))}?{mode}"
    return sqlite3.connect(uri, timeout=_WAIT_FOR_WRITER, isolation_level=None, uri=True)


def _version(connection: Connection) -> str | None:
    if not inspect(connection).has_table(version.name):
        return None
    return connection.scalar(select(version))


def _url_of(location: str | Path) -> URL:
    if not is_url(str(location)):
        return URL.create("sqlite", database=str(location))
    try:
        url = database_url(str(location).strip())
    except (ArgumentError, ValueError):
        raise StoreError("The store's URL is not of the form postgresql://host/database.") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername != "sqlite" or url.database in (None, "", ":memory:"):
        raise StoreError("The store must be the path of a SQLite file, or a postgresql:// URL.")
    return url
