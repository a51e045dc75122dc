"""What people have said of a run since it was stored. The rules of `records` hold here."""

from dataclasses import dataclass
from datetime import date, datetime

from pydantic import TypeAdapter

from volfit.assessment.records import Day
from volfit.errors import listing

LONGEST_APPROVAL = 366  # days, which bounds how far back a run looks for one


@dataclass(frozen=True)
class Approval:
    """Of an excess over a limit, from the date of the run that was signed."""

    book: str
    measure: str
    until: date
    up_to: float  # the share of the limit in use


@dataclass(frozen=True)
class SignOff:
    as_of: date  # of the run
    revision: int
    by: str
    at: datetime
    note: str
    breaches: tuple[Day, ...] = ()  # of the total VaR, which the note explains
    approvals: tuple[Approval, ...] = ()
    still_open: tuple[str, ...] = ()  # the names of the actions that it left

    @property
    def run(self) -> str:
        return f"{self.as_of}.{self.revision}"

    @property
    def stamp(self) -> str:
        return f"{self.by} on {self.at:%Y-%m-%d at %H:%M} UTC"

    @property
    def words(self) -> str:
        """What it did, and then its note."""
        told = [f"Explains the breach of {', '.join(map(str, self.breaches))}."] * bool(
            self.breaches
        )
        told += [
            f"Approves {one.book} ({one.measure}) up to {one.up_to:.0%} until {one.until}."
            for one in self.approvals
        ]
        told += [f"Leaves open {listing(self.still_open)}."] * bool(self.still_open)
        return " ".join([*told, f'"{self.note}"' if self.note else ""]).strip()


SIGNOFF_JSON = TypeAdapter(SignOff)
