"""Areas of influence and rings: which flow is nearest to each cell, and how far its boundary is."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from lapilli.core.evaluation.footprints import Footprints
from lapilli.core.grid import Floats, Grid

INNER_RING_WIDTH = 10.0
OUTER_RING_ENDS = np.array([10.0, *range(50, 501, 50), np.inf])
_STRIP_CELLS = 100_000


@dataclass(frozen=True)
class Influence:
    """Three rasters that divide the whole grid among the flows."""

    flow: NDArray[np.int32]
    """The index of the flow that holds the cell, or else of the nearest."""
    distance: NDArray[np.float32]
    """Metres from the cell's centre to that flow's boundary; negative inside."""
    nearest: NDArray[np.int32]
    """The nearest cell on the rim of a footprint, as a flat index."""


def areas_of_influence(footprints: Footprints) -> Influence:
    """Give every cell to its nearest flow. At least one flow must have cells."""
    labels, grid = footprints.labels, footprints.grid
    # The nearest rim cell serves both sides of a boundary, so one distance transform is enough.
    rows, columns = ndimage.distance_transform_edt(
        ~_rims(labels), (grid.cell_height, grid.cell_width), return_distances=False, return_indices=True
    )
    flow, distance = np.empty(grid.shape, np.int32), np.empty(grid.shape, np.float32)
    own_row, own_column = np.indices(grid.shape, np.int32, sparse=True)
    height = max(1, _STRIP_CELLS // grid.columns)
    for strip in (slice(top, top + height) for top in range(0, grid.rows, height)):
        inside = labels[strip] > 0
        distance[strip] = _to_boundary(
            rows[strip] - own_row[strip], columns[strip] - own_column, inside, grid
        )
        rows[strip] = rows[strip] * grid.columns + columns[strip]
        flow[strip] = np.where(inside, labels[strip], labels.ravel()[rows[strip]]) - 1
    return Influence(flow, distance, rows.copy())


def _rims(labels: NDArray[np.int32]) -> NDArray[np.bool_]:
    """The footprint cells that share a side with anything but their own flow."""
    around = np.pad(labels, 1)
    differs = (around[:-2, 1:-1] != labels) | (around[2:, 1:-1] != labels)
    return (labels > 0) & (differs | (around[1:-1, :-2] != labels) | (around[1:-1, 2:] != labels))


def _to_boundary(
    down: NDArray[np.int32], across: NDArray[np.int32], inside: NDArray[np.bool_], grid: Grid
) -> NDArray[np.float32]:
    """The boundary lies half a cell outside the centre of a rim cell that is so many rows and columns away."""
    rows, columns = down.astype(np.float32) ** 2, across.astype(np.float32) ** 2
    metres = np.sqrt(rows * grid.cell_height**2 + columns * grid.cell_width**2)
    half = (
        np.maximum(metres / np.sqrt(np.maximum(rows + columns, 1)), min(grid.cell_height, grid.cell_width))
        / 2
    )
    return np.where(inside, -metres, metres) - half


def ring_of(distance: NDArray[np.float32]) -> NDArray[np.int32]:
    """Number the rings -1, -2, ... inwards and 0, 1, ... outwards. Each holds the limit farther from 0.

    >>> ring_of(np.array([-12.0, -10.0, 5.0, 10.0, 11.0, 501.0])).tolist()
    [-2, -1, 0, 0, 1, 11]
    """
    # Cell sizes such as 4 m put centres exactly on a limit, where rounding must not decide.
    metres = np.abs(distance) - 1e-3
    outer = np.where(metres <= OUTER_RING_ENDS[0], 0, np.minimum(metres // 50 + 1, OUTER_RING_ENDS.size - 1))
    return np.where(distance < 0, -1 - np.maximum(metres, 0) // INNER_RING_WIDTH, outer).astype(np.int32)


def ring_limits(ring: NDArray[np.integer]) -> tuple[Floats, Floats]:
    """Where rings start and end, in metres from the boundary."""
    edges, outer = np.append(0.0, OUTER_RING_ENDS), np.maximum(ring, 0)
    return (
        np.where(ring < 0, ring * INNER_RING_WIDTH, edges[outer]),
        np.where(ring < 0, (ring + 1) * INNER_RING_WIDTH, edges[outer + 1]),
    )
