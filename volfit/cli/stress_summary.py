"""Stress tests and margin as the terminal shows them."""

from collections.abc import Iterator

from volfit.cli.terminal import money, table
from volfit.risk.spec import as_percent
from volfit.store.records import PortfolioResult
from volfit.store.stress_records import StressResult


def stress_tables(portfolio: PortfolioResult) -> Iterator[str]:
    if portfolio.stress:
        rows = (
            [t.name[:40], _subject(t), *map(money, (t.var, t.es, t.loss, t.direct_loss))]
            for t in portfolio.stress
        )
        yield table(["stress", "", "VaR", "ES", "loss", "direct"], rows, text_columns=2)
    if (margin := portfolio.margin) and margin.tools:
        title = f"margin, {as_percent(margin.level)} over {margin.horizon}d"
        rows = (
            [f"{tool} (in use)" if tool == margin.tool else tool, money(amount)]
            for tool, amount in margin.tools.items()
        )
        yield table([title, "amount"], rows)


def _subject(test: StressResult) -> str:
    if test.var_level and test.es_level:
        levels = f"{as_percent(test.var_level)} and {as_percent(test.es_level)}"
        return f"{test.start} to {test.end}, {test.horizon}d, {levels}"
    if test.start is not None:
        return f"{test.start} to {test.end}, replayed"
    shocked = ", ".join(test.shocked)
    return f"{shocked[:40]} shocked" if test.moves else "no figures"
