"""Reading a DEM so that heights and cell sizes are both metres."""

from pathlib import Path

import numpy as np

from lapilli.core.errors import InputError
from lapilli.core.grid import Grid, Raster
from lapilli.core.thickness.units import METRES_PER_UNIT
from lapilli.core.work import Note, no_note
from lapilli.datasets.spatial.crs import crs_name, ground_scale, unit_length, vertical_unit_length
from lapilli.datasets.spatial.rasters import RasterFile, Values, open_raster

_HEIGHT_UNITS = METRES_PER_UNIT | dict.fromkeys(("us survey foot", "us-ft"), 1200 / 3937)
_LOWEST, _HIGHEST = -11_100, 9_000
_MOST_SCALE_ERROR = 0.05
_FILL_VALUES = (0, -1, -99, -999)
_LEAST_GAP = 100


def read_dem(
    reference: str | Path, note: Note = no_note, setting: str | None = "dem", height_unit: str | None = None
) -> Raster:
    """A DEM on its own grid. The user is told of each conversion."""
    with open_raster(reference, setting) as file:
        grid = file.grid
        if min(grid.shape) < 3:
            raise InputError(
                f"{file.path} has {grid.rows} x {grid.columns} cells. A DEM needs 3 x 3.", setting
            )
        if file.dataset.count >= 3 and file.dataset.dtypes[0] == "uint8":
            raise InputError(f"{file.path} is a colour picture. Give a raster of elevations.", setting)
        _check_scale(file, note)
        heights = file.read_stored()
        # Voids go before any interpolation, which would blend their marks into the ground around them.
        if filled := _void_fill(heights, grid):
            note(f"{filled} in {file.path.name} lie far below all other ground, and count as no data.")
        if (factor := _metres_per_height(file, height_unit)) != 1:
            heights *= np.float32(factor)
            note(f"The heights of {file.path.name} were converted to metres, at {factor:.6g} m per unit.")
        if voided := _void_impossible(heights):
            note(
                f"{voided:,} cells of {file.path.name} hold heights not found on Earth, and count as no data."
            )
        heights = file.north_up(heights)
    if np.isnan(np.fmax.reduce(heights, axis=None)):
        raise InputError(f"{file.path} has no elevations: every cell is no data. Check the file.", setting)
    return Raster(heights, grid)


def _check_scale(file: RasterFile, note: Note) -> None:
    grid = file.grid
    if (grid.metres_per_x, grid.metres_per_y) == (1, 1):
        return
    if (error := _scale_error(grid)) > _MOST_SCALE_ERROR:
        raise InputError(
            f"The cells of {file.path} differ in size on the ground by {error:.0%}. "
            "Clip it, or reproject it to a local CRS such as UTM.",
            file.setting,
        )
    system = crs_name(grid.crs) if grid.crs else "degrees, it seems"
    note(
        f"{file.path.name} is in {system}, whose units are not metres on the ground. Its cells were converted "
        f"to {grid.cell_width:.2f} x {grid.cell_height:.2f} metres; results keep its grid."
    )


def _scale_error(grid: Grid) -> float:
    west, south, east, north = grid.bounds
    edges = [
        ground_scale(grid.crs or "EPSG:4326", (west + east) / 2, y) for y in (south, north - grid.step_y)
    ]
    return float(np.abs(np.divide(edges, (grid.metres_per_x, grid.metres_per_y)) - 1).max())


def _metres_per_height(file: RasterFile, stated: str | None) -> float:
    """By the user's word, the band's unit or the vertical CRS; failing those, as the horizontal unit."""
    named = _HEIGHT_UNITS.get((stated or file.unit or "").casefold())
    return named or vertical_unit_length(file.grid.crs) or unit_length(file.grid.crs) or 1.0


def _void_fill(heights: Values, grid: Grid) -> str | None:
    """Clipping and reprojecting leave zeros around a DEM. Unlike the sea, no ground slopes down to them."""
    lowest = np.fmin.reduce(heights, axis=None)
    if lowest not in _FILL_VALUES:
        return None
    ground = np.min(heights, where=heights > lowest, initial=np.inf)
    if not max(_LEAST_GAP, 2 * grid.cell_width, 2 * grid.cell_height) < ground - lowest < np.inf:
        return None
    fill = heights == lowest
    heights[fill] = np.nan
    return f"{np.count_nonzero(fill):,} cells of {lowest:g}"


def _void_impossible(heights: Values) -> int:
    lowest, highest = np.fmin.reduce(heights, axis=None), np.fmax.reduce(heights, axis=None)
    if not (lowest < _LOWEST or highest > _HIGHEST):
        return 0
    impossible = (heights < _LOWEST) | (heights > _HIGHEST)
    heights[impossible] = np.nan
    return int(impossible.sum())
