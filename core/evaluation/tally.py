"""Counts of cells by zone and by level of the prediction, from which any threshold is scored at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lapilli.core.evaluation.curves import Curve

Integers = NDArray[np.integer[Any]]
Counts = NDArray[np.int64]

_LEVEL_BITS = 32


def _keys(zones: Integers, levels: Integers | int) -> Counts:
    return zones.astype(np.int64) << _LEVEL_BITS | levels


@dataclass(frozen=True)
class Tally:
    """
    >>> tally = Tally.of(zones=np.array([0, 0, 0, 1]), levels=np.array([0, 2, 2, 1]))
    >>> tally.reaching(2, np.arange(2)).tolist(), tally.reaching(0, np.arange(2)).tolist()
    ([2, 0], [3, 1])
    """

    keys: Counts
    """Each pair of zone and level that has cells, as one number, in ascending order."""
    counts: Counts

    @classmethod
    def of(cls, zones: Integers, levels: Integers) -> Self:
        """Count cells, leaving out those whose level is negative."""
        # Most cells of a runout map are at the lowest level, and need no sorting.
        lowest, raised = np.bincount(zones[levels == 0]), levels > 0
        keys, counts = np.unique(_keys(zones[raised], levels[raised]), return_counts=True)
        held = np.flatnonzero(lowest)
        places = np.searchsorted(keys, _keys(held, 0))
        return cls(np.insert(keys, places, _keys(held, 0)), np.insert(counts, places, lowest[held]))

    @property
    def zones(self) -> Counts:
        return self.keys >> _LEVEL_BITS

    @property
    def levels(self) -> Counts:
        return self.keys & (2**_LEVEL_BITS - 1)

    @cached_property
    def _before(self) -> Counts:
        return np.append(0, np.cumsum(self.counts))

    def merged(self, zones: Integers, levels: Integers) -> "Tally":
        """The tally after giving each entry a new zone and level."""
        keys, place = np.unique(_keys(zones, levels), return_inverse=True)
        return Tally(keys, np.bincount(place, self.counts, keys.size).astype(np.int64))

    def reaching(self, level: int, zones: Integers) -> Counts:
        """How many cells of each zone are at this level or higher."""
        first, end = np.searchsorted(self.keys, [_keys(zones, level), _keys(zones + 1, 0)])
        return self._before[end] - self._before[first]

    def curve(self, observed: int, free: int) -> Curve:
        """The curve of a zone of observed cells and one of free cells."""
        sides = []
        for zone in (observed, free):
            entries = slice(*np.searchsorted(self.keys, _keys(np.array([zone, zone + 1]), 0)))
            sides.append(Tally(self.keys[entries], self.counts[entries]))
        levels = np.union1d(sides[0].levels, sides[1].levels)
        tp, fp = (
            np.append(0, side._before[-1] - side._before[np.searchsorted(side.levels, levels)][::-1])
            for side in sides
        )
        return Curve(tp, fp)
