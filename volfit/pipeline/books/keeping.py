"""Which positions a date is run with, when the store already has a run for it.

Positions without dates are today's, and a file may no longer reach back to an old date. Neither
says what was held then, so the stored positions stand. Rows that carry the date do say, and so
they correct it.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from volfit.flags import Flag
from volfit.pipeline.books.ledger import Ledger, mapped
from volfit.portfolios.valuation import Holding
from volfit.store import NotStored, Run, Store
from volfit.store.damage import Damaged


def holdings_of(run: Run) -> tuple[Holding, ...]:
    """As they were read. A run of 0.1.0 has them only in its config."""
    recorded = run.portfolio.positions if run.portfolio else ()
    return tuple(row.unvalued() for row in recorded) or (*mapped(run.config.get("positions")),)


def expecting(ledger: Ledger, store: Store, as_of: date) -> Ledger:
    """The files and books of the date before, or else the files of this date's last run."""
    if ledger.sources:
        with suppress(NotStored, Damaged):
            day = store.last_date_before(as_of)
            return ledger.after(store.run(day or as_of, series=()).sources, bool(day))
    return ledger


def is_kept(given: Sequence[Holding], stored: Sequence[Holding]) -> bool:
    """For a past date. Stored rows that could not be read are not worth keeping."""
    if not stored or any(row.status == "failed" for row in stored) or _same(given, stored):
        return False
    return _oldest(given) == date.min or _oldest(given) < _oldest(stored)


def note_on(given: Sequence[Holding], before: Run, kept: bool) -> Flag | None:
    if kept:
        return Flag(
            "positions_kept",
            f"{before.as_of} keeps the positions that it was run with, as the config's do not "
            "carry that date. To replace them, run it with --replace-positions.",
        )
    if not (stored := holdings_of(before)) or _same(given, stored):
        return None
    return Flag(
        "positions_replaced",
        f"The positions for {before.as_of} are no longer those of run {before.label}. "
        "`volfit diff` shows what that does to the VaR.",
    )


def _oldest(rows: Sequence[Holding]) -> date:
    return min((row.date or date.min for row in rows), default=date.min)


def _same(*sides: Sequence[Holding]) -> bool:
    one, other = (
        [(r.book, r.series, r.amount, r.quantity, r.terms) for r in rows] for rows in sides
    )
    return one == other
