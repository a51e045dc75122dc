"""Stress tests and margin as the terminal shows them."""

from collections.abc import Iterator

from volfit.cli.terminal import money, table, wrapped
from volfit.report.stress import explained
from volfit.risk.spec import as_percent
from volfit.store.records import Run

_MOST_NAMED = 5


def stress_tables(run: Run) -> Iterator[str]:
    if not (portfolio := run.portfolio):
        return
    if tests := explained(run, _MOST_NAMED):
        rows = ([t.name[:40], *map(money, (t.loss, t.direct_loss, t.var, t.es))] for t, *_ in tests)
        lines = [table(["stress", "loss", "direct", "VaR", "ES"], rows)]
        for test, scenario, books, series in tests:
            parts = ", ".join(f"{name} {money(amount)}" for name, amount in books or series)
            words = f"{scenario or 'no figures'}.{parts and f' From {parts}.'}"
            lines.append(wrapped(f"{test.name}: {words}"))
        yield "\n".join(lines)
    if (margin := portfolio.margin) and margin.tools:
        title = f"margin, {as_percent(margin.level)} over {margin.horizon}d"
        rows = (
            [f"{tool} (in use)" if tool == margin.tool else tool, money(amount)]
            for tool, amount in margin.tools.items()
        )
        yield table([title, "amount"], rows)
