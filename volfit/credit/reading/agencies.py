"""Refuses a rating history that is several, such as two agencies', mixed under one name."""

import re

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.credit.labels import combined
from volfit.credit.reading.layout import Layout
from volfit.credit.reading.records import Records, spelling
from volfit.credit.reading.timeline import sample_of
from volfit.errors import InputError

_HEADERS = re.compile(r"agenc|^rater|ratedby|provider|^cra$|^rating(source|type|scale)$")
_AGENCIES = re.compile(r"(?i)s&p|standard (&|and) poor|moody|fitch|dbrs|egan|kroll|kbra")
_MOST_SOURCES, _FEWEST_MOVES = 20, 10


def refuse_mixed(records: Records, layout: Layout, ids: Array, times: Array, states: Array) -> None:
    rows = sample_of(ids, times)
    ids, states = ids[rows], states[rows]
    moves, steps = _moves(ids, states)
    used = {*layout.columns.values(), *layout.ids}
    for column in (each for each in records.columns if each not in used):
        named = bool(_HEADERS.search(spelling(column)))
        if not named and (moves < _FEWEST_MOVES or not _has_few_values(records, column, rows)):
            continue
        labels = records.labels(column)
        sources = labels.codes[rows]
        switches, _ = _moves(ids, sources)
        split = combined([ids, sources])
        order = np.argsort(split, kind="stable")
        own_moves, own_steps = _moves(split[order], states[order])
        named |= len(labels.names) <= _MOST_SOURCES and any(map(_AGENCIES.search, labels.names))
        # A column that only restates the rating calms every history too, but seldom alternates.
        restates = combined([states - states.min(), sources]).max() + 1 == np.unique(states).size
        returns = switches - (steps - own_steps)
        alternates = returns >= _FEWEST_MOVES / 2 and switches > (0.9 if restates else 0.2) * steps
        calms = own_moves * steps < 0.8 * moves * own_steps
        if switches and (named or (alternates and calms and _is_distinct(restates, labels.names))):
            raise InputError(
                f"{column} ({', '.join(labels.names[:5])}) splits the histories: taken as one, a "
                "difference between its ratings would count as a migration. Give id as "
                f"{' and '.join([*layout.ids, column])} to keep them apart (repeat --id), or "
                "drop the column if they are one history."
            )


def _is_distinct(restates: bool, names: list[str]) -> bool:
    """A history of nothing but moves alternates in any column that spells out its many ratings."""
    return not restates or len(names) == 2


def _moves(ids: Array, states: Array) -> tuple[int, int]:
    """How often the state changes from one of a name's rows to the next, and out of how many."""
    same = np.diff(ids) == 0
    return int(np.sum(same & (np.diff(states) != 0))), int(same.sum())


def _has_few_values(records: Records, column: str, rows: Array) -> bool:
    if not records.holds_numbers(column):
        return np.unique(records.codes(column)[rows]).size <= _MOST_SOURCES
    try:
        return pd.unique(records.numbers(column)[rows]).size <= _MOST_SOURCES
    except InputError:  # a column that is not used need not be readable
        return False
