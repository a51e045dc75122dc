"""A run's default-rate job as the terminal shows it."""

from textwrap import fill
from typing import Any

from volfit.cli.terminal import MOST_ROWS, cell, table
from volfit.store.records import DefaultRateResult


def default_rate_summary(job: DefaultRateResult) -> str:
    result = job.result or {}
    interval = f"{result['level'] * 100:g}% interval"
    groups = [(" ".join(row["group"].values()), row) for row in result["groups"][:MOST_ROWS]]
    groups.append(("all", result["total"]))
    rates = [
        {
            "": name,
            "defaults": cell(row["events"], ","),
            "years": cell(row["exposure"], ",.1f"),
            "rate a year": cell(row["rate"], ".3%"),
            interval: _span(row),
            "prudent bound": cell(row.get("prudent_bound"), ".3%"),
            "bad year": cell(row.get("bad_year_rate"), ".3%"),
        }
        for name, row in groups
    ]
    pds = [
        {
            "": name,
            "horizon": f"{at['years']:g}y" + (", extrapolated" if at.get("extrapolated") else ""),
            "PD": cell(at["pd"], ".3%"),
            interval: _span(at),
            "incidence": cell(at.get("incidence"), ".3%"),
        }
        for horizon in range(len(result["horizons"]))
        for name, at in ((name, row["pd"][horizon]) for name, row in groups)
    ]
    # The flags that give the job its status are listed with the run's other reasons.
    notes = [flag["message"] for flag in result["flags"] if flag["message"] not in job.reason]
    text = "\n".join(fill(line, 100) for line in [*result.get("explanations", ()), *notes])
    return "\n\n".join(filter(None, [_table(job.name, rates), _table(job.name, pds), text]))


def _span(figures: dict[str, Any]) -> str:
    return f"{cell(figures['low'], '.3%')} to {cell(figures['high'], '.3%')}"


def _table(title: str, rows: list[dict[str, str]]) -> str:
    """Without the columns that are empty throughout."""
    if not rows:
        return ""
    header = [name for name in rows[0] if any(row[name] != cell(None, "") for row in rows)]
    return table(
        [name or title for name in header], ([row[name] for name in header] for row in rows)
    )
