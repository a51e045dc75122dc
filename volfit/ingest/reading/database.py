"""The rows of a SQL query. Nothing is committed, and no secret reaches a message."""

from pathlib import Path

import pandas as pd

from volfit.errors import InputError
from volfit.ingest import limits
from volfit.ingest.reading.secrets import expand_variables, hide_variables, require_no_password


def run_query(url: str, query: str) -> pd.DataFrame:
    from sqlalchemy import NullPool, create_engine
    from sqlalchemy.exc import SQLAlchemyError

    from volfit.ingest.reading.addresses import database_url

    require_no_password(url)
    expanded = expand_variables(url)
    try:
        address = database_url(expanded)
    except (SQLAlchemyError, ValueError):  # whose message may quote a piece of a secret
        raise InputError(f"{url} is not a database URL such as postgresql://host/name.") from None
    try:
        # Connecting to a SQLite file that is not there would create it.
        sqlite = address.get_backend_name() == "sqlite"
        if sqlite and not Path(address.database or "").is_file():
            raise FileNotFoundError("there is no such database file")
        with create_engine(address, poolclass=NullPool).connect() as connection:
            if sqlite:  # whose driver would commit a DROP at once
                connection.exec_driver_sql("PRAGMA query_only = ON")
            # Without parameters, the driver leaves the query's % and : alone.
            connection.execution_options(no_parameters=True, stream_results=True)
            result = connection.exec_driver_sql(query)
            names = list(result.keys())
            rows = result.fetchmany(limits.QUERY_CELLS // len(names) + 1)
    except (SQLAlchemyError, ImportError, OSError, ValueError) as error:
        cause = hide_variables(str(getattr(error, "orig", error)).strip(), url)
        raise InputError(f"Cannot query {url}: {cause}") from None
    limits.require_within(limits.QUERY_CELLS, len(rows) * len(names), "cells", "The query's result")
    return pd.DataFrame.from_records(rows, columns=names, coerce_float=True)
