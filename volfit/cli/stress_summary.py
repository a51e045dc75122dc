"""Stress tests and margin as the terminal shows them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from volfit.cli.terminal import cell, money, table
from volfit.risk.spec import as_percent
from volfit.store.records import PortfolioResult
from volfit.store.stress_records import StressResult

if TYPE_CHECKING:  # a run need not load the backtests
    from volfit.backtesting import MarginBacktest


def stress_tables(portfolio: PortfolioResult) -> Iterator[str]:
    if portfolio.stress:
        rows = (
            [test.name[:40], _subject(test), *map(_amount, (test.var, test.es, test.loss))]
            for test in portfolio.stress
        )
        yield table(["stress", "", "VaR", "ES", "loss"], rows, text_columns=2)
    if (margin := portfolio.margin) and margin.tools:
        title = f"margin, {as_percent(margin.level)} over {margin.horizon}d"
        rows = (
            [f"{tool} (in use)" if tool == margin.tool else tool, _amount(amount)]
            for tool, amount in margin.tools.items()
        )
        yield table([title, "amount"], rows)


def _amount(value: float | None) -> str:
    return "-" if value is None else money(value)


def _subject(test: StressResult) -> str:
    if test.var_level and test.es_level:
        levels = f"{as_percent(test.var_level)} and {as_percent(test.es_level)}"
        return f"{test.start} to {test.end}, {test.horizon}d, {levels}"
    if test.start is not None:
        return f"{test.start} to {test.end}, replayed"
    return ", ".join(move.series for move in test.moves if not move.implied)[:40] + (
        " shocked" if test.moves else "no figures"
    )


def margin_backtest(found: "MarginBacktest") -> str:
    header = ["tool", "breaches", "coverage", "mean", "peak to trough", "1-day call", "5-day call"]
    rows = (
        [
            row.Index,
            cell(row.breaches, ","),
            cell(row.coverage, ".2%"),
            money(row.mean),
            cell(row.peak_to_trough, ".2f"),
            money(row.call_1d),
            money(row.call_5d),
        ]
        for row in found.table.itertuples()
    )
    return "\n".join([found.title, table(header, rows), *map(str, found.flags)])
