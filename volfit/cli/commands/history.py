"""`volfit history`: one series over the stored runs."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from volfit.cli.terminal import cell, listed, printable, size, table


def history(
    config: Annotated[Path, Argument(help="The YAML config.", readable=False)],
    series: str,
    last: Annotated[int | None, Option(metavar="N", min=1, help="Only the latest rows.")] = None,
    revisions: Annotated[bool, Option("--revisions", help="Show replaced ones too.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every column.")] = False,
) -> None:
    """Show one series' figures, parameters and breaches over time."""
    from volfit.cli.series_table import model_name
    from volfit.pipeline import open_store
    from volfit.risk.spec import as_percent
    from volfit.store.rows import flat_row

    with open_store(config) as store:
        store.require_series(series)
        past = store.past_results(series, revisions=revisions)[-(last or 0) :]
    if as_json:
        records = [{"as_of": day, "revision": n, **flat_row(result)} for day, n, result in past]
        print(json.dumps(records, indent=2, default=str, allow_nan=False))
        return
    names = list(dict.fromkeys(name for *_, r in past if r.estimate for name in r.estimate.params))
    rows = []
    for day, revision, result in past:
        params = result.estimate.params if result.estimate else {}
        outcome = result.scores[0].latest if result.scores else None
        breached = any(score.latest and score.latest.breach for score in result.scores)
        figures = (result.volatility, result.var, result.es, outcome.realised if outcome else None)
        levels = (result.var_level, result.es_level)
        rows.append(
            [
                f"{day}.{revision}",
                result.status,
                model_name(result),
                "/".join(as_percent(level) for level in levels if level) or "-",
                *(size(figure, result.kind) for figure in figures),
                "BREACH" if breached else "",
                result.scores[0].zone if result.scores else "-",
                *(cell(params.get(name), "#.4g") for name in names),
            ]
        )
    header = [
        "run",
        "status",
        "model",
        "VaR/ES",
        "volatility",
        "VaR",
        "ES",
        "day's move",
        "",
        "light",
    ]
    print(printable(series), end="\n\n")
    print(table(header + names, rows, text_columns=4))
    print("\nVolatility, VaR and ES are for the next day. A day's move meets the VaR before it.")
    if actions := [f"{day}.{n}: {r.reason}" for day, n, r in reversed(past) if r.needs_action]:
        print(printable(listed("\nNeeded action, latest first", actions)))
