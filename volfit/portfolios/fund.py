"""A portfolio against the benchmark that its net asset value could have bought."""

from volfit.errors import SettingError
from volfit.portfolios.book import Book
from volfit.portfolios.market import Market
from volfit.risk import RiskSpec

BENCHMARK = "benchmark"


def active(book: Book, market: Market) -> Book:
    if not (market.nav and market.benchmark):
        raise SettingError("That takes a `nav` and a `benchmark`: give both.")
    short = []
    for unit in market.valuer.positions({BENCHMARK: dict.fromkeys(market.benchmark, 1.0)}):
        if market.valuer.marks.listing(unit.name).kind == "level":
            raise SettingError(
                f"{unit.name!r} is a level, and a benchmark takes prices or returns."
            )
        short.append(unit._replace(size=-market.nav * market.benchmark[unit.name]))
    return market.book([*book.held.positions, *short], book.joint.factors)


def tracking_error(book: Book, market: Market) -> float:
    against = active(book, market)
    if not (against.held.series and market.nav):
        return 0.0
    pnl = against.held.total(against.scenarios(RiskSpec.of(market.risk, 1)))
    return float(pnl.std() * against.joint.history.year**0.5 / market.nav)
