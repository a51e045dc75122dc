"""Which group each spell is in, and the order in which the groups are shown."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from volfit.arrays import Array
from volfit.columns import refuse_rows
from volfit.credit.labels import BLANK, combined
from volfit.credit.reading.layout import Layout
from volfit.credit.reading.records import Records, spelling
from volfit.credit.scale import sort_key
from volfit.credit.spells import Spells
from volfit.errors import InputError
from volfit.options.credit import DefaultRateOptions

MAX_GROUPS = 100_000


@dataclass(frozen=True, eq=False)
class Groups:
    """With no columns to group by, all is one group, which has no label."""

    by: tuple[str, ...]
    codes: Array  # of each spell
    positions: dict[Any, int]  # each code, by its label or its tuple of labels, in order
    exposure: Array
    segments: Array  # the same number for groups that differ only in their rating


def groups_of(
    records: Records, layout: Layout, spells: Spells, options: DefaultRateOptions
) -> Groups:
    rating = layout.columns["rating"] if spells.ratings else None

    def column(name: str) -> str:
        is_made = layout.is_wide and spelling(name) in ("grade", "rating")
        return rating if rating and is_made else records.column(name)

    by = tuple(dict.fromkeys(map(column, options.by))) or ((rating,) if rating else ())
    keys = [
        spells.ratings
        if spells.ratings and name == rating
        else records.labels(name).take(spells.rows)
        for name in by
    ]
    codes = combined([np.zeros(spells.rows.size, np.intp), *(key.codes for key in keys)])
    exposure = np.bincount(codes, spells.years)
    if exposure.size > MAX_GROUPS:
        raise InputError(f"by makes {exposure.size:,} groups; the limit is {MAX_GROUPS:,}.")
    member = np.empty(exposure.size, np.intp)
    member[codes] = np.arange(codes.size)
    labels = [tuple(key.names[key.codes[i]] or BLANK for key in keys) for i in member]
    if not exposure.all():
        refuse_rows(
            exposure[codes] == 0,
            records.index[spells.rows],
            lambda i: (
                "there is zero exposure, as in all of "
                + (f"the group {', '.join(labels[codes[i]])}" if keys else "the data")
                + ", so there is no rate."
            ),
        )
    orders = [sort_key(set(names) - {BLANK}, options.grades) for names in zip(*labels, strict=True)]
    ranked = sorted(
        range(len(labels)),
        key=lambda g: [order(name) for order, name in zip(orders, labels[g], strict=True)],
    )
    positions = {labels[g] if len(by) > 1 else labels[g][0]: g for g in ranked if by}
    others = (key.codes[member] for name, key in zip(by, keys, strict=True) if name != rating)
    return Groups(by, codes, positions, exposure, combined([np.zeros_like(member), *others]))
