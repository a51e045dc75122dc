"""A result's record as tables and as a summary."""

from collections.abc import Iterator, Sequence
from typing import Any

from pandas import DataFrame, Index, MultiIndex

from volfit.display import Summary

Record = dict[str, Any]
_FIRST = ("events", "exposure", "rate", "std_error", "low", "high")


def table(by: Sequence[str], rows: list[Record]) -> DataFrame:
    """Without the columns that these records cannot fill."""
    frame = DataFrame([*map(flat, rows)], _index(by, rows))
    return frame.drop(columns=[c for c in frame if c not in _FIRST and frame[c].isna().all()])


def flat(row: Record) -> Record:
    """A group's figures side by side, such as pd_5y and pd_5y_low, from a record of any version."""
    first = {name: row[name] for name in _FIRST}
    first |= {f"pd_{at['years']:g}y": at["pd"] for at in row["pd"]}
    more: Record = {}
    for at in row["pd"]:
        years = f"{at['years']:g}y"
        more |= {f"pd_{years}_{name}": at[name] for name in ("low", "high")}
        more[f"pd_{years}_extrapolated"] = at.get("extrapolated")
        more |= {
            name.replace("incidence", f"incidence_{years}"): value
            for name, value in at.items()
            if name.startswith("incidence")
        }
    return first | more | {k: v for k, v in row.items() if k not in ("group", "pd")}


def summary(result: Record) -> Summary:
    title = "Default rates" + (f" as of {result['as_of']}" if result["as_of"] else "")
    return Summary(title, [*_parts(result)])


def _parts(result: Record) -> Iterator[str | DataFrame]:
    tables = [table(result["by"], result["groups"])] if result["by"] else []
    tables.append(table((), [result["total"]]))
    for frame in tables:
        yield frame.filter([*_FIRST, "prudent_bound", "bad_year_rate"])
    for frame in tables if result["horizons"] else ():
        names = [f"pd_{y:g}y{end}" for y in result["horizons"] for end in ("", "_low", "_high")]
        yield frame.filter([*names, *(f"incidence_{y:g}y" for y in result["horizons"])])
    read = ", ".join(f"{part} = {column}" for part, column in result["columns"].items())
    yield (
        "Exposure is in years; rates are a year, and like probabilities are decimals. Intervals: "
        f"{100 * result['level']:g}%. Read as {result['layout']}: {read}."
    )
    yield from result["explanations"]
    if test := result["equal_rates"]:
        yield (
            f"Equal rates: likelihood ratio {test['statistic']:.4g} on {test['df']} df, "
            f"p {test['p_value']:.3g}."
        )
    if len(result["by_year"]) > 1:
        yield from ("By year:", DataFrame(result["by_year"]).set_index("year"))
    if (ages := result["ages"]) and len(ages["bands"]) > 1:
        yield "By age in years, with the Kaplan-Meier share defaulted by the end of each band:"
        yield _by_age(ages)
    if migration := result["migration"]:
        states = Index(migration["states"], name="from"), Index(migration["states"], name="to")
        yield from ("Generator, a year:", DataFrame(migration["generator"], *states).round(6))
        for each in migration["transitions"]:
            yield f"{each['years']:g}-year transitions:"
            yield DataFrame(each["matrix"], *states).round(6)
    yield from (flag["message"] for flag in result["flags"])


def _by_age(ages: Record) -> DataFrame:
    bands = DataFrame(ages["bands"])
    names = [f"{band['from_age']:g} to {band['to_age']:.3g}" for band in ages["bands"]]
    return bands.drop(columns=["from_age", "to_age"]).set_axis(Index(names, name="age"))


def _index(by: Sequence[str], rows: list[Record]) -> Index:
    if not by:
        return Index(["all"])
    index = MultiIndex.from_tuples([tuple(row["group"].values()) for row in rows], names=by)
    return index if len(by) > 1 else index.get_level_values(0)
