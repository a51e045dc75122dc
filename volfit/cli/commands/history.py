"""`volfit history`: one series, or the portfolio, over the stored runs."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from volfit.cli.options import ConfigPath
from volfit.cli.terminal import cell, json_text, listed, loss, money, printable, size, table
from volfit.errors import SettingError

if TYPE_CHECKING:
    from volfit.store import Run
    from volfit.store.signoffs import SignOff


def history(
    config: ConfigPath,
    series: Annotated[str, Argument(help="Left out: the portfolio.")] = "portfolio",
    book: Annotated[str, Option(metavar="NAME", help="One book of the portfolio.")] = "total",
    last: Annotated[int | None, Option(metavar="N", min=1, help="Only the latest rows.")] = None,
    revisions: Annotated[bool, Option("--revisions", help="Show replaced ones too.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every column.")] = False,
) -> None:
    """Show a series' or the portfolio's figures and breaches over time."""
    from volfit.cli.series_table import model_name
    from volfit.display import with_share
    from volfit.pipeline.daily import open_store, warn_of_old_data
    from volfit.risk.spec import as_percent
    from volfit.store.rows import series_rows

    with open_store(config) as store:
        warn_of_old_data(store)
        if book != "total" and series != "portfolio":
            raise SettingError("Give a series or a --book, not both.")
        if series == "portfolio" and (book != "total" or not store.past_results(series)):
            runs = store.past_portfolios(revisions, book)[-(last or 0) :]
            print(_of_portfolio(runs, store.signoffs(), book, as_json))
            return
        store.require_series(series)
        past = store.past_results(series, revisions=revisions)[-(last or 0) :]
        signoffs, decisions = store.signoffs(), store.run(series=()).decisions
    labels = [f"{day}.{revision}" for day, revision, _ in past]
    if as_json:
        print(json_text(_with_signoffs(series_rows(past), labels, signoffs)))
        return
    names = list(dict.fromkeys(name for *_, r in past if r.estimate for name in r.estimate.params))
    rows = []
    for day, revision, result in past:
        params = result.estimate.params if result.estimate else {}
        outcome = result.scores[0].latest if result.scores else None
        breached = any(score.latest and score.latest.breach for score in result.exposed_scores)
        move = outcome.realised if outcome else None
        levels = (result.var_level, result.es_level)
        rows.append(
            [
                f"{day}.{revision}",
                result.status,
                model_name(result),
                "/".join(as_percent(level) for level in levels if level) or "-",
                size(result.volatility, result.kind),
                *(loss(figure, result.kind) for figure in (result.var, result.es)),
                with_share(size(move, result.kind), move, result.kind),
                "BREACH" if breached else "",
                result.exposed_scores[0].zone if result.scores else "-",
                *(cell(params.get(name), "#.4g") for name in names),
            ]
        )
    header = ["run", "status", "model", "VaR/ES", "volatility", "VaR", "ES"]
    header += ["day's move", "", "light", *names]
    print(printable(series), end="\n\n")
    print(table(header, rows, text_columns=4))
    print("\nVolatility, VaR and ES are for the next day. A day's move meets the VaR before it.")
    if actions := [f"{day}.{n}: {r.reason}" for day, n, r in reversed(past) if r.needs_action]:
        print(printable(listed("\nNeeded action, latest first", actions, config)))
    if decided := [str(one) for one in reversed(decisions) if one.series == series]:
        print(printable(listed("\nDecisions, latest first", decided)))
    print(_signoffs(labels, signoffs), end="")


def _of_portfolio(past: "list[Run]", signoffs: "list[SignOff]", book: str, as_json: bool) -> str:
    from volfit.risk.spec import as_percent
    from volfit.store.rows import book_rows

    labels = [run.label for run in past]
    rows = _with_signoffs(book_rows(past, book), labels, signoffs)
    if as_json:
        return json_text(rows)
    cells = (
        [
            run.label,
            row["status"],
            f"{as_percent(run.var_level)}/{as_percent(run.es_level)}",
            *(money(row.get(name)) for name in ("var", "es", "realised")),
            "BREACH" if row.get("breach") else "",
            row.get("zone", "-"),
            row["signoffs"][-1]["by"][:30] if row["signoffs"] else "-",
        ]
        for run, row in zip(past, rows, strict=True)
    )
    header = ["run", "status", "VaR/ES", "VaR", "ES", "day's P&L", "", "light", "signed by"]
    legend = "VaR and ES are for the next day. A day's P&L is that of the positions before it."
    title = "portfolio" if book == "total" else printable(book)
    grid = table(header, cells, text_columns=3)
    return f"{title}\n\n{grid}\n\n{legend}\n{_signoffs(labels, signoffs)}".rstrip()


def _with_signoffs(
    rows: list[dict[str, Any]], labels: list[str], signoffs: "list[SignOff]"
) -> list[dict[str, Any]]:
    pairs = zip(rows, labels, strict=True)
    return [row | {"signoffs": [asdict(s) for s in signoffs if s.run == n]} for row, n in pairs]


def _signoffs(labels: list[str], signoffs: "list[SignOff]") -> str:
    """Those of these dates, including any of a revision that has been replaced."""
    days = {label.partition(".")[0] for label in labels}
    lines = [f"{s.run}, by {s.stamp}. {s.words}" for s in signoffs[::-1] if str(s.as_of) in days]
    return printable(listed("\nSign-offs, latest first", lines)) + "\n" if lines else ""
