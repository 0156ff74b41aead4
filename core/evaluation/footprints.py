"""Mapped flows as cells of a grid."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lapilli.core.grid import Grid

Cells = NDArray[np.int64]
"""Cells by their place in a flattened raster: `row * columns + column`."""


@dataclass(frozen=True)
class Footprints:
    """The flows of one event. They may overlap, and one that holds no cell centre has no cells."""

    grid: Grid
    names: tuple[str, ...]
    cells: tuple[Cells, ...]
    """Each flow's cells in ascending order, with those that it shares."""
    cut: frozenset[int] = frozenset()
    """The flows, by index, that go on beyond the grid."""
    unmapped: NDArray[np.bool_] | None = None
    """Cells of which the mapping says nothing, and which are left out of the scores."""

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def labels(self) -> NDArray[np.int32]:
        """A raster of 0 outside the footprints and `index + 1` inside.

        A shared cell goes to the smallest flow, so that one lying inside another keeps its cells.
        """
        labels = np.zeros(self.grid.shape, np.int32)
        for index in sorted(
            range(len(self)), key=lambda index: (self.cells[index].size, index), reverse=True
        ):
            labels.ravel()[self.cells[index]] = index + 1
        return labels

    @property
    def observed(self) -> NDArray[np.bool_]:
        return self.labels > 0


def cells_by_label(labels: NDArray[np.integer], count: int) -> tuple[Cells, ...]:
    """The cells of each of the labels 1 to `count`.

    >>> [cells.tolist() for cells in cells_by_label(np.array([[2, 0], [1, 2]]), 3)]
    [[2], [0, 3], []]
    """
    cells = np.flatnonzero(labels)
    owners = labels.ravel()[cells]
    ends = np.cumsum(np.bincount(owners, minlength=count + 1))
    return tuple(np.split(cells[np.argsort(owners, kind="stable")], ends)[1:-1])
