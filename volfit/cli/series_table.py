"""Many series' figures in a terminal, as `volfit run` and `volfit fit` show them."""

from collections.abc import Iterator, Sequence

from volfit.assessment.records import EventRecord, SeriesResult
from volfit.cli.terminal import loss, over, size, table, with_amount
from volfit.risk.spec import as_percent


def series_table(
    shown: Sequence[SeriesResult], var_level: float, es_level: float, in_money: bool = False
) -> tuple[str, list[str]]:
    """The table, and the lines of its legend. `in_money` adds the amounts of positions."""
    rows = [row for result in shown for row in _rows(result, in_money)]
    header = list(dict.fromkeys(column for row in rows for column in row))
    text_columns = [name for name in ("series", "status", "model", "side") if name in header]
    header = text_columns + [name for name in header if name not in text_columns]
    grid = table(
        header, ([row.get(name, "") for name in header] for row in rows), len(text_columns)
    )

    legend = [
        f"Next-day volatility, {as_percent(var_level)} VaR and {as_percent(es_level)} ES: "
        "losses are positive, and long unless a side is named."
    ]
    if any(result.kind != "level" for result in shown):
        legend.append("Percentages are log returns. JSON and the files hold decimals.")
    if any(result.kind == "level" for result in shown):
        legend.append("Figures without a % sign are in the input's own unit.")
    return grid, legend


def model_name(result: SeriesResult) -> str:
    """The equation and distribution that the figures come from."""
    return result.forecaster.label.partition(", ")[0] if result.forecaster else "-"


def event_words(event: EventRecord, kind: str | None) -> str:
    """Of one that is due."""
    added = with_amount(size(event.var_added, kind), event.var_amount_added)
    return f"{event.kind} on {event.next} adds {added} to the {event.horizon}-day VaR."


def _rows(result: SeriesResult, in_money: bool) -> Iterator[dict[str, str]]:
    """One for each side."""
    first = {"series": result.series[:40], "status": result.status, "model": model_name(result)}
    first["volatility"] = size(result.volatility, result.kind)
    for side in dict.fromkeys(figure.side for figure in result.risk) or ["long"]:
        row, first = first | ({} if side == "long" else {"side": side}), {}
        for figure in (figure for figure in result.risk if figure.side == side):
            pairs = {"VaR": (figure.var, figure.var_amount), "ES": (figure.es, figure.es_amount)}
            for title, (value, amount) in pairs.items():
                text = loss(value, result.kind, side)
                row[over(title, figure.horizon)] = with_amount(text, amount if in_money else None)
        yield row
