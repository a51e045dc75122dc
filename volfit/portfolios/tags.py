"""Positions grouped by what describes them: a sector, a country, a currency or a type."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from volfit.errors import SettingError, suggestion
from volfit.portfolios.currencies import fx_name
from volfit.portfolios.marks import Marks
from volfit.portfolios.positions import Exposures, Position

UNTAGGED = "(none)"


def described(held: Exposures) -> pd.DataFrame:
    rows = [
        {"amount": amount, "exposure": exposure, **position.tags}
        | (position.unit.terms.given if position.unit.terms else {})
        | dict(position.unit.figures)
        for position, amount, exposure in zip(
            held.positions, held.amounts, held.exposures, strict=True
        )
    ]
    return pd.DataFrame(rows, held.index).drop(columns=["book", "series"])


def _values(tag: str, positions: Sequence[Position]) -> list[Any]:
    every = [position.tags for position in positions]
    names = {name.casefold(): name for tags in every for name in tags}
    if (name := names.get(str(tag).strip().casefold())) is None:
        raise SettingError(
            f"No position has the tag {tag!r}.{suggestion(tag, names.values())} A run takes the "
            "columns that its positions' `tags` name."
        )
    values = [UNTAGGED if tags.get(name) in (None, "") else tags[name] for tags in every]
    if name in ("book", "series"):
        return values
    spellings = {value.casefold(): value for value in sorted(values, reverse=True)}
    return [spellings[value.casefold()] for value in values]  # a capital makes no other sector


def summed_by(tag: str, positions: Sequence[Position], parts: pd.DataFrame) -> pd.DataFrame:
    """`parts` has a row for each position. The largest in its first column comes first."""
    net = np.array([position.size * position.unit.exposure for position in positions])
    table = pd.DataFrame({"net": net, "gross": abs(net), **parts.reset_index(drop=True)})
    groups = pd.Series(_values(tag, positions), name=tag, dtype=object)
    sums = table.groupby(groups, sort=False).sum(min_count=1)
    return sums.sort_values(parts.columns[0], ascending=False, kind="stable")


def tagged(held: Exposures, name: str) -> Exposures:
    """Those with a tag's value, given as `sector=energy`."""
    tag, _, wanted = (part.strip() for part in name.partition("="))
    values = [*map(str, _values(tag, held.positions))]
    pairs = zip(held.positions, values, strict=True)
    if not (found := [one for one, value in pairs if value.casefold() == wanted.casefold()]):
        raise SettingError(f"No position has the {tag} {wanted!r}.{suggestion(wanted, values)}")
    return Exposures(found)


def by_series(shocks: Mapping[Any, Any], desk: Exposures, marks: Marks) -> dict[Any, Any]:
    """A shock to a curve or a tag is one to each of its series that has none of its own."""
    found: dict[Any, Any] = {}
    for group, shock in shocks.items():
        for name in () if group in marks.listings else _series_of(group, desk, marks):
            if found.setdefault(name, shock) != shock and name not in shocks:
                raise SettingError(
                    f"Two shocks move {name!r}, by {found[name]} and {shock}. Give it its own."
                )
    if not (found or shocks.keys() & marks.listings.keys()):
        raise SettingError(f"No series is moved by a shock to {next(iter(shocks))!r}.")
    return found | {name: shock for name, shock in shocks.items() if name in marks.listings}


def _series_of(group: Any, desk: Exposures, marks: Marks) -> list[Any]:
    if group in marks.curves:
        return list(marks.curves[group].tenors)
    if fx := _rate_of(group, marks):
        return [fx]
    if "=" not in str(group):
        pairs = {pair for position in desk.positions for pair in position.unit.tags}
        tags = sorted({tag for tag, value in pairs if value.casefold() == str(group).casefold()})
        if len(tags) > 1:
            raise SettingError(f"{group!r} is in several tags. Write it as {tags[0]}={group}.")
        if not tags:
            return [group]  # to be refused where its returns are looked for
        group = f"{tags[0]}={group}"
    names = dict.fromkeys(position.name for position in tagged(desk, group).positions)
    return [
        series
        for name in names
        if name in marks.listings or name in marks.curves or _rate_of(name, marks)
        for series in ([name] if name in marks.listings else _series_of(name, desk, marks))
    ]


def _rate_of(code: Any, marks: Marks) -> str | None:
    name = fx_name(code, marks.base) if marks.base else None
    return name if name in marks.listings else None
