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
from volfit.options.credit import label

_HEADERS = re.compile(r"agenc|^rater|ratedby|provider|^cra$|^rating(source|type|scale)$")
_AGENCIES = re.compile(r"(?i)s&p|standard (&|and) poor|moody|fitch|dbrs|egan|kroll|kbra")
_MOST_SOURCES, _FEWEST_MOVES = 20, 10


def refuse_mixed(records: Records, layout: Layout, ids: Array, times: Array, states: Array) -> None:
    rows = sample_of(ids, times)
    ids, states = ids[rows], states[rows]
    has_moves = _moves(ids, states)[0] >= _FEWEST_MOVES
    used = {*layout.columns.values(), *layout.ids}
    for column in (each for each in records.columns if each not in used):
        named = bool(_HEADERS.search(spelling(column)))
        if not (named or (has_moves and _has_few_values(records, column, rows))):
            continue
        if records.holds_numbers(column) and not named:
            sources, names = pd.factorize(records.numbers(column)[rows], use_na_sentinel=False)
            names = [*map(label, names)]
        else:
            sources, names = records.labels(column).codes[rows], records.labels(column).names
        named = named or any(map(_AGENCIES.search, names))
        if _moves(ids, sources)[0] and (named or _calms(ids, states, sources)):
            raise InputError(
                f"{column} ({', '.join(names[:5])}) splits the histories: taken as one, a "
                "difference between its ratings would count as a migration. Give id as "
                f"{' and '.join([*layout.ids, column])} to keep them apart (repeat --id), or "
                "drop the column if they are one history."
            )


def _calms(ids: Array, states: Array, sources: Array) -> bool:
    """Whether a name's rows go to and fro among sources, each of which is steadier alone."""
    (moves, steps), switches = _moves(ids, states), _moves(ids, sources)[0]
    split = combined([ids, sources])
    order = np.argsort(split, kind="stable")
    own_moves, own_steps = _moves(split[order], states[order])
    returns = switches - (steps - own_steps)
    if 2 * returns < _FEWEST_MOVES or own_moves * steps >= 0.8 * moves * own_steps:
        return False
    # A column that restates the rating, or says upgrade and downgrade, calms a history too.
    within = (np.diff(ids) == 0) & (states[1:] >= 0) & (states[:-1] >= 0)
    if _decides(states, sources) or _decides(sources[1:][within], np.sign(np.diff(states))[within]):
        return np.unique(sources).size == 2 and switches > 0.9 * steps and not own_moves
    return switches > 0.2 * steps


def _decides(first: Array, second: Array) -> bool:
    """Whether, but for a few rows, the first column's value tells the second's."""
    return pd.crosstab(first, second).max(axis=1).sum() >= 0.98 * first.size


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
