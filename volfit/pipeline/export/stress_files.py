"""The rows of stress.csv and margin.csv."""

from collections.abc import Iterator, Mapping

from volfit.store import Run

_FIGURES = ("var", "es", "loss", "worst_loss")
_TERMS = ("start", "end", "horizon", "var_level", "es_level", "filled")


def stress_rows(run: Run) -> Iterator[Mapping[str, object]]:
    """For each test the total, which has no series, and then each position's part."""
    if (portfolio := run.portfolio) is None:
        return
    for test in portfolio.stress:
        row = {"test": test.name, "kind": test.kind, "as_of": run.as_of, "status": test.status}
        row |= {"reason": test.reason, "currency": portfolio.currency, "book": None, "series": None}
        total = {key: getattr(test, key) for key in (*_FIGURES, *_TERMS)}
        yield row | total | {"move": None, "implied": None, "direct_loss": test.direct_loss}
        moves = {move.series: vars(move) for move in test.moves}
        for part in test.contributions:
            own = {name: x for name, x in vars(part).items() if x or name != "instrument"}
            yield row | own | moves.get(part.series, {})


def margin_rows(run: Run) -> Iterator[Mapping[str, object]]:
    """One for each tool."""
    if (portfolio := run.portfolio) is None or (margin := portfolio.margin) is None:
        return
    row = {"as_of": run.as_of, "status": margin.status, "reason": margin.reason}
    row |= {"currency": portfolio.currency, "level": margin.level, "horizon": margin.horizon}
    parts = {key: getattr(margin, key) for key in ("var", "stressed_var", "floor")}
    for tool, amount in (margin.tools or {margin.tool: None}).items():
        yield row | {"tool": tool, "in_use": tool == margin.tool, "margin": amount} | parts
