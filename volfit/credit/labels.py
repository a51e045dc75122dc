"""Columns of text, such as grades and sectors, held as codes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.options.credit import label, label_key

BLANK = "(blank)"  # how a group without a label is shown


@dataclass(frozen=True, eq=False)
class Labels:
    """A column of text, as each row's position among the distinct values. A blank is ''."""

    codes: Array
    names: list[str]

    @classmethod
    def of(cls, distinct: Any, codes: Array) -> "Labels":
        texts = zip(distinct.tolist(), pd.isna(distinct), strict=True)
        return cls(codes, ["" if blank else label(value) for value, blank in texts])._merged()

    def _merged(self) -> "Labels":
        """With the spellings of one label taken together, under the commonest."""
        merged, distinct = pd.factorize(np.array([*map(label_key, self.names)], object))
        if distinct.size == len(self.names):
            return self
        by_use = np.argsort(-np.bincount(self.codes, minlength=merged.size), kind="stable")
        commonest = by_use[np.unique(merged[by_use], return_index=True)[1]]
        return Labels(merged[self.codes], [self.names[i] for i in commonest])

    def among(self, wanted: Iterable[str]) -> Array:
        """For each distinct value, whether it is one of some labels."""
        keys = set(map(label_key, wanted))
        return np.array([label_key(name) in keys for name in self.names], bool)

    def take(self, rows: Array) -> "Labels":
        return Labels(self.codes[rows], self.names)


def combined(columns: Iterable[Array]) -> Array:
    """One code, from 0, for each combination of several columns' codes."""
    codes, *others = columns
    for other in others:
        codes = codes.astype(np.int64) * (int(other.max()) + 1) + other
        codes = pd.factorize(codes)[0]
    return codes
