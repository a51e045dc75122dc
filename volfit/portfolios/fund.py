"""A portfolio against the benchmark that its net asset value could have bought."""

from volfit.errors import SettingError
from volfit.portfolios.book import Book
from volfit.portfolios.market import Market
from volfit.portfolios.positions import Position
from volfit.risk import RiskSpec

BENCHMARK = "benchmark"


def against_benchmark(market: Market) -> list[Position]:
    if not (market.nav and market.benchmark):
        raise SettingError("That takes a `nav` and a `benchmark`: give both.")
    units = market.valuer.positions({BENCHMARK: dict.fromkeys(market.benchmark, 1.0)})
    if levels := [n for n in market.benchmark if n in market.valuer.marks.listings and not market.is_price(n)]:
        raise SettingError(f"{levels[0]!r} is a level, and a benchmark takes prices or returns.")
    return [unit._replace(size=-market.nav * market.benchmark[unit.name]) for unit in units]


def tracking_error(active: Book, market: Market) -> float:
    assert market.nav
    if not active.held.series:
        return 0.0
    pnl = active.held.total(active.scenarios(RiskSpec.of(market.risk, 1)))
    return float(pnl.std() * active.joint.history.year**0.5 / market.nav)
