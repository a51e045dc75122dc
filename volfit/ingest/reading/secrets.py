"""Secrets stay in the environment: a URL names them as ${VARIABLE}, so it is safe to show."""

import os
import re
from urllib.parse import quote

from volfit.errors import SettingError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_CREDENTIALS = re.compile(r"://([^/]*)@")
_PASSWORDS = re.compile(
    r"://[^:/]*:(.+)@|(?:password|passwd|pwd|secret|token)\s*(?:=|%3D)\s*([^&;]+)", re.IGNORECASE
)
_PLAIN = re.compile(r"[A-Za-z]+|[\d.]+|.{1,3}")  # what a message may hold by chance
_CONNECTION_STRING = re.compile(
    r"(^|[\s;?&])(host|hostaddr|port|dbname|user|password|service|server|database|pwd|dsn)\s*="
    r"|^postgres(ql)?(\+\w+)?:|^[^/\\:]{2,}:.*@",
    re.IGNORECASE,
)


def require_no_password(url: str) -> None:
    """Refuse a URL with a password written out, which would reach logs and the store."""
    for found in _PASSWORDS.finditer(url):
        if not _VARIABLE.fullmatch(found[1] or found[2]):
            raise SettingError(
                "The database URL holds a password. Put it in an environment variable and write "
                "that in its place, as in postgresql://user:${DB_PASSWORD}@host/database."
            )


def is_url(store: str) -> bool:
    """Else it is a path. A connection string is refused: it would name a file, password and all."""
    if re.match(r"\s*[\w+]+://", store):
        return True
    if "://" in store or _CONNECTION_STRING.search(store):
        raise SettingError(
            "The store looks like a database's connection string. Write it as a URL, as in "
            "postgresql://user:${DB_PASSWORD}@host/database, or give the path of a SQLite file."
        )
    return False


def expand_variables(url: str) -> str:
    """The URL with each ${VARIABLE} filled in, escaped where it is a user name or password."""
    credentials = _CREDENTIALS.search(url)

    def value(found: re.Match[str]) -> str:
        if found[1] not in os.environ:
            raise SettingError(f"The environment variable {found[1]} is not set.")
        is_credential = credentials and found.start() < credentials.end()
        escape = is_credential or url.endswith("=", 0, found.start())
        return quote(os.environ[found[1]], safe="") if escape else os.environ[found[1]]

    return _VARIABLE.sub(value, url)


def hide_variables(message: str, url: str) -> str:
    """A message, such as a driver's error, without anything that the URL's variables hold.

    A mask in the middle of the driver's own words would tell what it hides. So only whole words
    are masked, and a password that could be one of the driver's only where it stands as a password.
    """
    in_passwords = " ".join(found[1] or found[2] for found in _PASSWORDS.finditer(url))
    for name in _VARIABLE.findall(url):
        value, mask = os.environ.get(name, ""), f"${{{name}}}"
        passwords = [found[1] or found[2] for found in _PASSWORDS.finditer(value)]
        passwords += [value] if mask in in_passwords else []
        pieces = [piece for password in passwords for piece in password.split("@")]
        for secret in filter(None, [value, quote(value, safe=""), *passwords, *pieces]):
            before, after = r"(?<!\w)", r"(?!\w)"
            if _PLAIN.fullmatch(secret) and secret in (*passwords, *pieces):
                before, after = "(?<=[:=])", r"(?=[@&;\s]|$)"
            message = re.sub(before + re.escape(secret) + after, mask, message)
    return message
