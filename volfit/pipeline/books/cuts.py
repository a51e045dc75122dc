"""For a limit that is breached, the single trades that would bring it back within."""

from collections.abc import Iterator, Mapping

import numpy as np

from volfit.options.limits import AT_A_HORIZON, FACTOR
from volfit.portfolios.book import Book
from volfit.portfolios.holdings import Holding
from volfit.portfolios.limits import LimitUse
from volfit.portfolios.measures import euler_weights, risk_of
from volfit.portfolios.positions import Exposures, Position
from volfit.risk import RiskSpec
from volfit.store.book_records import Cut

_TRIED = 5  # of the largest contributors
_STEP = 5  # percent of a position


def has_cuts(use: LimitUse) -> bool:
    return use.measure in AT_A_HORIZON and not use.book.startswith(FACTOR)


def cuts_of(
    book: Book, use: LimitUse, spec: RiskSpec, holdings: Mapping[int, Holding]
) -> Iterator[Cut]:
    """On the scenarios that a what-if would use. `holdings` are by the id of their position."""
    risk, scenarios, pnl = book.measured(spec)
    measure = "es" if use.measure == "es" else "var"
    allowed = getattr(risk, measure) / (use.used or 1)
    parts = book.held.pnl(scenarios, euler_weights(risk, pnl))[:, int(measure == "es")]

    def least(position: Position) -> Iterator[Cut]:
        own = Exposures([position]).total(scenarios) / 100

        def used(percent: int) -> float:
            return getattr(risk_of(spec, pnl - percent * own), measure) / allowed

        # No bisection: selling too much of a hedged position raises the risk again.
        if enough := next((p for p in range(_STEP, 101, _STEP) if used(p) <= 1), 0):
            percent = next(p for p in range(enough - _STEP + 1, enough + 1) if used(p) <= 1)
            row, share = holdings[id(position)], percent / 100
            amount, quantity = (size and -share * size for size in (row.amount, row.quantity))
            yield Cut(row.book, row.series, row.label, share, amount, quantity, used(percent))

    for place in np.argsort(-parts, kind="stable")[:_TRIED]:
        yield from least(book.held.positions[place])
