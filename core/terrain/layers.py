"""The terrain predictors of a DEM, computed tile by tile where they are asked for."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lapilli.core.grid import Floats, Grid, Raster
from lapilli.core.terrain.drainage import OUTLET, Drainage
from lapilli.core.terrain.surface import (
    FLAT,
    Surface,
    sediment_transport_index,
    stream_power_index,
    wetness_index,
)

TILE = 256
_SMALL, _MEDIUM, _LARGE = 3, 9, 27
"""Radii in cells."""

_OF_SURFACE: dict[str, Callable[[Surface], Floats]] = {
    "elevation": lambda surface: surface.heights,
    "slope": lambda surface: surface.slope,
    "aspect": lambda surface: surface.aspect,
    "curvature": lambda surface: surface.curvature,
    "plan_curvature": lambda surface: surface.plan_curvature,
    "profile_curvature": lambda surface: surface.profile_curvature,
    "relief_small": lambda surface: surface.relief(_SMALL),
    "relief_medium": lambda surface: surface.relief(_MEDIUM),
    "relief_large": lambda surface: surface.relief(_LARGE),
    "broad_slope": lambda surface: surface.smoothed(_MEDIUM).slope,
}
_INDICES = {"spi": stream_power_index, "sti": sediment_transport_index, "twi": wetness_index}
OF_DRAINAGE = ("flow_direction", "flow_accumulation", *_INDICES)
LAYERS = (*_OF_SURFACE, *OF_DRAINAGE)


def by_tile(grid: Grid, x: Floats, y: Floats, side: int) -> Iterator[tuple[NDArray[np.intp], ...]]:
    """For each square of cells that holds any of the points: their indices, rows and columns."""
    points = np.flatnonzero(grid.contains(x, y))
    rows, columns = (index.astype(np.intp) for index in grid.position(x[points], y[points]))
    tiles = rows // side * grid.columns + columns // side
    order = np.argsort(tiles, kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1):
        if len(group):
            yield points[group], rows[group], columns[group]


@dataclass(frozen=True)
class Terrain:
    dem: Raster
    drainage: Drainage | None = None
    """Needed for the layers in OF_DRAINAGE."""

    def at(self, x: Floats, y: Floats, names: Collection[str]) -> dict[str, NDArray[np.float32]]:
        """The layers in the cells that hold the points; NaN off the DEM and on its voids."""
        layers = {name: np.full(len(x), np.nan, np.float32) for name in names}
        for points, rows, columns in by_tile(self.dem.grid, x, y, TILE):
            if (known := ~np.isnan(self.dem.values[rows, columns])).any():
                for name, values in self._in_cells(rows[known], columns[known], names).items():
                    layers[name][points[known]] = values
        return layers

    def _in_cells(
        self, rows: NDArray[np.intp], columns: NDArray[np.intp], names: Collection[str]
    ) -> dict[str, Floats]:
        top, left = max(rows.min() - _LARGE, 0), max(columns.min() - _LARGE, 0)
        patch = self.dem.values[top : rows.max() + _LARGE + 1, left : columns.max() + _LARGE + 1]
        surface = Surface(patch.astype(float), self.dem.grid.cell_width, self.dem.grid.cell_height)
        cells = (rows - top) * patch.shape[1] + columns - left
        layers = {name: _OF_SURFACE[name](surface).take(cells) for name in names if name in _OF_SURFACE}
        if self.drainage:
            upstream = self.drainage.accumulation[rows, columns].astype(float)
            direction, slope = self.drainage.direction[rows, columns], surface.slope.take(cells)
            layers["flow_direction"] = np.where(direction == OUTLET, FLAT, 45.0 * direction)
            layers["flow_accumulation"] = upstream
            layers |= {name: index(upstream, slope) for name, index in _INDICES.items() if name in names}
        return {name: layers[name] for name in names}
