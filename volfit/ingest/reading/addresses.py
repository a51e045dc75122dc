"""A database's address, read in such a way that no part of a password is taken for the host."""

import re

from sqlalchemy import URL, make_url

_PARAMETERS = re.compile(r"\?(?=[a-z_]{4,}=)")  # a bare ? may be in the password
_PASSWORD = re.compile(r"(?<=://)([^:/]*:)(.*)(?=@)", re.DOTALL)


def database_url(text: str) -> URL:
    """Raises as `make_url` does, with a message that may quote a secret."""
    if text.startswith("sqlite"):
        return make_url(text)
    # SQLAlchemy ends the password at the first @, even at one among the parameters.
    address, *parameters = _PARAMETERS.split(text, maxsplit=1)
    address = _PASSWORD.sub(lambda found: found[1] + _escaped(found[2]), address, count=1)
    url = make_url("?".join([address, *map(_escaped, parameters)]))
    if url.drivername in ("postgres", "postgresql"):  # SQLAlchemy 2.0 would look for psycopg2
        url = url.set(drivername="postgresql+psycopg")
    if url.drivername == "postgresql+psycopg":  # a SQL_ASCII database would answer in bytes
        url = url.set(query={"client_encoding": "utf8", **url.query})
    return url


def _escaped(text: str) -> str:
    return text.replace("@", "%40")
