"""A book's spells in their groups, totalled by calendar year and age when first asked for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from volfit.arrays import Array
from volfit.credit.estimating import ages, migration, waves
from volfit.credit.estimating.hazard import two_way_rates
from volfit.credit.spells import YEAR, Spells
from volfit.inference.intervals import RatioTest
from volfit.options.credit import DefaultRateOptions

_CHUNK = 100_000  # spells cut up at a time, so that the pieces stay in the cache
_MOST_CELLS = 20_000_000
_UNEVEN_MONTHS = 2.5 / YEAR  # so that a default after three months is always in the first quarter
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Book:
    spells: Spells
    group: Array  # of each spell, from 0
    segment: Array  # of each group: groups that differ only in their rating share one
    options: DefaultRateOptions

    @property
    def size(self) -> int:
        return self.segment.size

    def members(self, group: int | None) -> Array | slice:
        """The spells of a group, or of the whole book."""
        if group is None:
            return slice(None)
        order, firsts = self._sorted
        return order[firsts[group] : firsts[group + 1]]

    @cached_property
    def years(self) -> Array:
        """The calendar years; none where the records have no dates."""
        spells = self.spells
        if spells.cohorts is not None:
            return np.arange(spells.cohorts.min(), spells.cohorts.max() + 1)
        if spells.opens is None:
            return np.arange(0)
        closes = np.ceil(np.max(spells.opens + spells.years * YEAR) - 1e-6)
        days = np.array([min(np.floor(spells.opens.min()) + 1, closes), closes])
        first, last = days.astype(int).astype("M8[D]").astype("M8[Y]").astype(int) + 1970
        return np.arange(first, last + 1)

    @cached_property
    def edges(self) -> Array:
        """Of the bands of age; one band where the records have no ages."""
        if self.spells.ages is None:
            return np.array([0, np.inf])
        exits = self.spells.ages + self.spells.years
        edges = ages.band_edges(exits.max(), exits[self.spells.defaulted])
        return edges if self.size * self.years.size * edges.size <= _MOST_CELLS else edges[[0, -1]]

    @cached_property
    def cells(self) -> tuple[Array, Array]:
        """Defaults and exposure, each by group, calendar year and band."""
        spells, shape = self.spells, (self.size, max(self.years.size, 1), self.edges.size - 1)
        events, exposure = np.zeros((2, np.prod(shape)))
        for chunk, spell, year, band, years in self._all_pieces():
            cell = (self.group[chunk][spell] * shape[1] + year) * shape[2] + band
            np.add.at(exposure, cell, years)
            np.add.at(events, cell[np.diff(spell, append=-1) != 0], spells.defaulted[chunk] * 1.0)
        return events.reshape(shape), exposure.reshape(shape)

    @cached_property
    def age_test(self) -> RatioTest:
        """Of a constant hazard in every group, each at a rate of its own."""
        return ages.test_constant(*self.cells)

    @cached_property
    def spread(self) -> waves.Spread:
        """That of the whole book's rate, at each year's own mix of groups."""
        events, exposure = (cells.sum(axis=2) for cells in self.cells)
        expected = events.sum(axis=1) / exposure.sum(axis=1) @ exposure
        return waves.Spread.of(events.sum(axis=0), expected) if events.any() else waves.Spread()

    def spread_of(self, events: Array, exposure: Array) -> waves.Spread:
        """From a rate's yearly totals. Records without dates have no years to differ."""
        return waves.Spread.of_defaults(events, exposure) if self.years.size else waves.Spread()

    @cached_property
    def by_age(self) -> ages.Bands:
        """How the whole book ages, with each group at a level of its own."""
        events, exposure = (cells.sum(axis=1) for cells in self.cells)
        weighted = two_way_rates(events, exposure)[0] @ exposure
        return ages.Bands.of(self.edges, self.edges[-1], events.sum(axis=0), weighted)

    @cached_property
    def repaid(self) -> Array | None:
        """Which spells ended in repayment, if any did."""
        repaid = self.spells.repaid
        return repaid if repaid is not None and repaid.any() else None

    @cached_property
    def moves(self) -> tuple[Array, Array] | None:
        """The whole book's `migration.totals`, where it has ratings that can change."""
        return None if self.spells.moves is None else self._moves_of(slice(None))

    @property
    def moves_by_year(self) -> tuple[Array, Array]:
        """The same totals, with a last axis for the calendar years."""
        spells = self.spells
        assert spells.ratings is not None and spells.moves is not None
        size, count = len(spells.ratings.names), max(self.years.size, 1)
        counts, exposure = np.zeros((size, size, count), int), np.zeros((size, count))
        for chunk, spell, year, _, years in self._all_pieces():
            held, to = spells.ratings.codes[chunk][spell], spells.moves[chunk][spell]
            moved = (np.diff(spell, append=-1) != 0) & (to >= 0)
            np.add.at(exposure, (held, year), years)
            np.add.at(counts, (held[moved], to[moved], year[moved]), 1)
        return counts, exposure

    @property
    def migrates(self) -> bool:
        return self.moves is not None and bool(self.moves[0][:, :-1].any())

    def moves_around(self, group: int | None) -> tuple[Array, Array]:
        """Those of a group's segment, with the book's for the ratings that it never held."""
        assert self.moves is not None
        if group is None or not self.segment.any():
            return self.moves
        order, firsts = self._sorted
        groups = np.flatnonzero(self.segment == self.segment[group])
        counts, exposure = self._moves_of(
            np.hstack([order[firsts[g] : firsts[g + 1]] for g in groups])
        )
        held = exposure > 0
        return np.where(held[:, None], counts, self.moves[0]), np.where(
            held, exposure, self.moves[1]
        )

    @cached_property
    def _sorted(self) -> tuple[Array, Array]:
        return self.group.argsort(kind="stable"), np.append(0, np.bincount(self.group).cumsum())

    def _moves_of(self, members: Array | slice) -> tuple[Array, Array]:
        spells = self.spells
        assert spells.ratings is not None and spells.moves is not None
        held, size = spells.ratings.codes[members], len(spells.ratings.names)
        return migration.totals(size, held, spells.years[members], spells.moves[members])

    def _all_pieces(self) -> Iterator[tuple[slice, Array, Array, Array | int, Array]]:
        for start in range(0, self.group.size, _CHUNK):
            chunk = slice(start, start + _CHUNK)
            yield chunk, *self._pieces(chunk)

    def _pieces(self, chunk: slice) -> tuple[Array, Array, Array | int, Array]:
        """The spells cut at each new year and each band: each piece's spell, cell and length."""
        spells = self.spells
        years = spells.years[chunk]
        spell, into = np.arange(years.size), np.zeros(years.size)
        year = band = np.zeros(years.size, np.intp)
        if spells.cohorts is not None:
            year = spells.cohorts[chunk] - self.years[0]
        elif spells.opens is not None:
            eves = (self.years - 1970).astype("M8[Y]").astype("M8[D]").astype(float) - 1
            spell, year, into, years = _cut(spells.opens[chunk] / YEAR, years, eves / YEAR)
        if spells.ages is None:
            return spell, year, 0, years
        starts = self.edges[:-1] + (0 if spells.opens is None else _UNEVEN_MONTHS)
        piece, band, _, years = _cut(spells.ages[chunk][spell] + into, years, starts)
        return spell[piece], year[piece], band, years


def _cut(opens: Array, lengths: Array, starts: Array) -> tuple[Array, Array, Array, Array]:
    """Spans cut where each bin starts: each piece's span, its bin, its offset and its length."""
    closes = opens + lengths
    first = starts[1:].searchsorted(opens + _ROUNDING)
    last = np.maximum(starts[1:].searchsorted(closes - _ROUNDING), first)
    counts = last - first + 1
    span = np.repeat(np.arange(opens.size), counts)
    bins = np.arange(span.size) - (counts.cumsum() - 1 - last)[span]
    opens, bounds = opens[span], np.concatenate([[-np.inf], starts[1:], [np.inf]])
    begins = np.maximum(opens, bounds[bins])
    return span, bins, begins - opens, np.minimum(closes[span], bounds[bins + 1]) - begins
