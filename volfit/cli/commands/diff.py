"""`volfit diff`: why VaR changed between two stored runs."""

from typing import Annotated

from typer import Argument, Option

from volfit.cli.options import ConfigPath
from volfit.cli.terminal import MOST_ROWS, json_text, loss, money, printable, size, table

_RUN = "A date, a date and revision such as 2026-11-23.1, or `latest`."


def diff(
    config: ConfigPath,
    run_a: Annotated[str, Argument(help=_RUN)],
    run_b: Annotated[str, Argument(help=_RUN)],
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every series.")] = False,
) -> None:
    """Split the change in one-day VaR by cause: data, events, refit, decisions, config, trades."""
    import volfit
    from volfit.strict_json import jsonable

    found = volfit.diff(config, run_a, run_b)
    a, b, frame, portfolio = found.a, found.b, found.table, found.portfolio
    if as_json:
        content = {
            "a": a.label,
            "b": b.label,
            "series": jsonable(frame.to_dict("index")),
            "portfolio": None if portfolio is None else jsonable(portfolio.to_dict()),
            "books": jsonable(found.books.to_dict("index")),
            "config_changes": found.config_changes,
            "decisions": found.decisions,
        }
        print(json_text(content))
        return
    if a.versions == b.versions and not frame["software"].abs().max() > 0:
        frame = frame.drop(columns="software")
    moves = (frame["change"] / frame["var_a"]).abs()
    shown = frame.loc[moves.sort_values(ascending=False, kind="stable").index[:MOST_ROWS]]
    kinds = {result.series: result.kind for result in (*a.series, *b.series)}
    rows = [
        [
            name[:40],
            *(loss(x, kinds[name]) for x in row[:2]),
            *(size(x, kinds[name], "+") for x in row[2:]),
        ]
        for name, *row in shown.itertuples()
    ]
    causes = [column.replace("_", " ") for column in frame.columns[2:]]
    print(table(["VaR", a.label, b.label, *causes], rows), end="\n\n")
    if portfolio is not None:
        columns = [name for name in portfolio.index if name in frame or name == "trades"]
        books = [("portfolio", portfolio), *found.books.head(MOST_ROWS).iterrows()]
        amounts = [
            [name[:40], *map(money, row[columns[:2]]), *(money(x, "+") for x in row[columns[2:]])]
            for name, row in books
        ]
        causes = [column.replace("_", " ") for column in columns[2:]]
        print(table(["VaR in money", a.label, b.label, *causes], amounts), end="\n\n")
        rows += amounts
    if len(shown) < len(frame):
        print(f"These are the {len(shown)} largest moves of {len(frame):,}; --json has all.")
    print("The causes add up to the change.")
    if any("-" in row[1:] for row in rows):
        print("A dash: a run, or a step between them, has no figure.")
    for decision in found.decisions:
        print(printable(f"Decision: {decision}"))
    for change in found.config_changes:
        print(printable(f"Config changed: {change}"))
