"""How large an input may be. Real use is about 5,000 series of 2,500 days, or 100 to 400 MB."""

from volfit.errors import InputError

FILE_BYTES = 2_000_000_000  # of one file once unpacked, and of all the files of a glob
FILES = 50_000
SERIES = 100_000  # also the columns of a table
CELLS = 250_000_000
QUERY_CELLS = 100_000_000  # a driver hands over each as a Python object
NAME = 200  # characters, of a series or a book. PostgreSQL cannot index a very long one
EVENTS, EVENT_KINDS = 2_000_000, 50  # the rows of a calendar, and its kinds for one series
POSITIONS = 100_000  # on one date
BOOKS, BOOK_DEPTH = 2_000, 10  # each book is measured by itself, with all that is within it


def require_within(limit: int, count: int, what: str, source: str) -> None:
    if count > limit:
        raise InputError(
            f"{source} has more than {limit:,} {what}, which is the limit. "
            "Split it into several sources."
        )


def require_short(name: str, what: str) -> None:
    if len(name) > NAME:
        raise InputError(
            f"{what} {name[:60]!r}... has more than {NAME} characters, which is the limit. "
            "Shorten it."
        )
