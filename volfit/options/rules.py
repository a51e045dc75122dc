"""What the user has decided about a series."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from numbers import Integral
from typing import Any

from volfit.options.declaring import Options, one_of, option, positive, shown, true_or_false, whole

ONE_SERIES = ("accept", "exclude", "adjust", "frozen")  # the others may cover a whole source
ALLOWABLE = ("fallback", "noisy", "lopsided")  # what a fit may ask action for
FLAT_START = 20  # zero returns that are left out, as where a history was filled back


def day(value: Any) -> date | int:
    """A date, or a day number for a file without dates. Eight digits are a date."""
    text = str(value)
    if isinstance(value, Integral) or (text.isdecimal() and len(text) < 8):
        return int(text)
    try:
        return datetime.fromisoformat(text).date()
    except ValueError:
        raise ValueError(f"must be a date such as 2015-01-15; got {shown(value)}.") from None


def exchange(name: Any) -> str:
    from volfit.calendars import require_calendar

    require_calendar(name)
    return name


@dataclass(frozen=True)
class Rules(Options):
    """Decisions about a series, for `volfit.ingest.check`.

    Parameters
    ----------
    calendar : str, optional
        An exchange's code, such as "XNYS", for staleness, gaps and the dates of forecasts.
    adjusted : bool
        The prices are adjusted, so only a clean halving or doubling, or a vast move, is doubted.
    accept, exclude : sequence of dates
        Dates whose moves are real, and dates whose quotes are wrong.
    adjust : mapping of date to float
        The ratio that earlier quotes are divided by: 2 for a 2-for-1 split.
    frozen : date, optional
        The series has not moved since, and keeps that day's figures until it does.
    allow : sequence of {"fallback", "noisy", "lopsided"}
        What needs no action: figures from a fallback, simulated ones that are withheld, and an
        ES far beyond its VaR.
    stale_after : int, optional
        Trading days that may pass without a quote: 3, or 1 with a calendar.
    min_returns : int
        The fewest returns to fit.
    periods_per_year : float, optional
        Confirms data that is not daily.

    Examples
    --------
    >>> from volfit.ingest import Rules
    >>> Rules(accept="2015-01-15").accept
    (datetime.date(2015, 1, 15),)
    """

    calendar: str | None = option(None, "An exchange's code, such as XNYS.", exchange)
    adjusted: bool = option(False, "The prices are adjusted for splits.", true_or_false)
    accept: tuple[Any, ...] = option((), "A date whose move is real.", day)
    exclude: tuple[Any, ...] = option((), "A date whose quote is wrong.", day)
    adjust: Mapping[Any, float] = option(
        {}, "Divides earlier quotes: 2020-08-31=4 for a 4-for-1 split.", positive, key=day
    )
    frozen: date | int | None = option(None, "The last move of a series that has stopped.", day)
    allow: tuple[str, ...] = option(
        (), "Needs no action: fallback, noisy or lopsided.", one_of(ALLOWABLE)
    )
    stale_after: int | None = option(None, "Trading days that may lack a quote.", whole(0))
    min_returns: int = option(100, "The fewest returns to fit.", whole(2))
    periods_per_year: float | None = option(None, "Confirms data that is not daily.", positive)
