"""The P&L that met the VaR of a book with instruments, which have to be valued again for it.

That is too slow to do for 250 runs each day, so a P&L that a later run has recorded stands.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from volfit.errors import VolfitError
from volfit.portfolios.calendar import Daily, calendar
from volfit.portfolios.market import Market
from volfit.portfolios.positions import Exposures
from volfit.portfolios.scenarios import Scenarios
from volfit.store.forecasts import BookForecasts


def revalued(
    published: Sequence[BookForecasts], market: Market
) -> Iterator[tuple[str, int, float, float]]:
    """For each such forecast: its book, that book's next day, its P&L up to then, and the VaR."""
    # A VaR tells which forecast a P&L was of, should a date have been run again since.
    recorded = {(book, met[2]): met for held in published for book, met in held.met.items()}
    for held in published:
        due = {}
        for book, (made_on, var) in held.revalued.items():
            if (met := recorded.get((book, var))) and met[0] > made_on:
                yield book, *met
            else:
                due[book] = made_on, var
        if due:
            yield from _outcomes(held, due, market)


def _outcomes(
    held: BookForecasts, due: dict[str, tuple[int, float]], market: Market
) -> Iterator[tuple[str, int, float, float]]:
    last = np.datetime64(max(day for day, _ in held.revalued.values()), "D").item()
    rows = market.valuer.on(last).valued(held.holdings())
    desk = Exposures([row.position for row in rows])
    for book, (made_on, var) in due.items():
        if any(rows[place].problem for place in desk.members[book]):
            continue
        own = desk.within(book)
        try:
            series = [market.returns(name) for name in own.series]
            days = calendar(series, own.shares(np.array([one.values.std() for one in series])))
            for day in days[days > made_on][:1].tolist():
                moves = np.array([[_sum(one, made_on, day)] for one in series])
                yield book, day, float(own.total(Scenarios.of(own.series, moves, 1))[0]), var
        except VolfitError:
            continue  # a series has since gone or failed


def _sum(returns: Daily, after: int, last: int) -> float:
    return float(returns.since(after + 1).until(last).values.sum())
