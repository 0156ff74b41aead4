"""Where water goes: D8 routing (O'Callaghan and Mark 1984, doi:10.1016/S0734-189X(84)80011-0)."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from lapilli.core.grid import Raster
from lapilli.core.terrain.depressions import Heights, fill_pits

OUTLET = 8
_DOWN = np.array([-1, -1, 0, 1, 1, 1, 0, -1])
_RIGHT = np.array([0, 1, 1, 1, 0, -1, -1, -1])
_DEEPER_THAN_ANY_BASIN = 10_000.0
_PASSED = 255


@dataclass(frozen=True)
class Drainage:
    direction: NDArray[np.uint8]
    """Eighths of a turn clockwise from north, or OUTLET where water leaves the DEM."""
    accumulation: NDArray[np.float32]
    """The number of cells upstream."""


def drain(dem: Raster) -> Drainage:
    """Route over the filled DEM. Water leaves at edges and voids, and never crosses one."""
    width, height = dem.grid.cell_width, dem.grid.cell_height
    filled = fill_pits(dem.values, width, height, _DEEPER_THAN_ANY_BASIN)
    direction, inflows = np.empty(dem.grid.shape, np.uint8), np.zeros(dem.grid.shape, np.uint8)
    _steepest_descent(filled, 1 / np.hypot(_DOWN * height, _RIGHT * width), direction, inflows)
    del filled
    accumulation = np.zeros(dem.grid.shape, np.float32)
    _accumulate(direction, inflows, accumulation)
    return Drainage(direction, accumulation)


@njit(cache=True, nogil=True)
def _steepest_descent(
    bordered: Heights,
    per_metre: NDArray[np.float64],
    direction: NDArray[np.uint8],
    inflows: NDArray[np.uint8],
) -> None:
    for row in range(direction.shape[0]):
        for column in range(direction.shape[1]):
            best, steepest = OUTLET, 0.0
            for way in range(8):
                drop = (
                    bordered[row + 1, column + 1] - bordered[row + 1 + _DOWN[way], column + 1 + _RIGHT[way]]
                )
                if drop * per_metre[way] > steepest:
                    best, steepest = way, drop * per_metre[way]
            direction[row, column] = best
            if best != OUTLET:
                inflows[row + _DOWN[best], column + _RIGHT[best]] += 1


@njit(cache=True, nogil=True)
def _accumulate(direction: NDArray[np.uint8], inflows: NDArray[np.uint8], upstream: Heights) -> None:
    """Pass each cell's count on once all its inflows have arrived, which needs no sorting."""
    for first_row in range(direction.shape[0]):
        for first_column in range(direction.shape[1]):
            row, column = first_row, first_column
            while inflows[row, column] == 0 and direction[row, column] != OUTLET:
                inflows[row, column], way, count = _PASSED, direction[row, column], upstream[row, column]
                row, column = row + _DOWN[way], column + _RIGHT[way]
                upstream[row, column] += count + 1
                inflows[row, column] -= 1
