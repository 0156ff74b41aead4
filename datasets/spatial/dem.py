"""Reading a DEM so that heights and cell sizes are both metres."""

from pathlib import Path

import numpy as np

from lapilli.core.errors import InputError
from lapilli.core.grid import Grid, Raster
from lapilli.core.work import Note, no_note
from lapilli.datasets.spatial.crs import crs_name, ground_scale, unit_length, vertical_unit_length
from lapilli.datasets.spatial.rasters import RasterFile, Values, open_raster

FOOT = 0.3048
_HEIGHT_UNITS = {"m": 1.0, "metre": 1.0, "meter": 1.0, "metres": 1.0, "meters": 1.0, "cm": 0.01, "mm": 0.001}
_HEIGHT_UNITS |= {"ft": FOOT, "foot": FOOT, "feet": FOOT, "us survey foot": 1200 / 3937, "us-ft": 1200 / 3937}
_LOWEST, _HIGHEST = -11_100, 9_000
_MOST_SCALE_ERROR = 0.05


def read_dem(
    reference: str | Path, note: Note = no_note, setting: str | None = "dem", height_unit: str | None = None
) -> Raster:
    """A DEM on its own grid. The user is told of each conversion."""
    with open_raster(reference, setting, smooth=True) as file:
        grid = file.grid
        if min(grid.shape) < 3:
            raise InputError(
                f"{file.path} has {grid.rows} x {grid.columns} cells. A DEM needs 3 x 3.", setting
            )
        if file.dataset.count >= 3 and file.dataset.dtypes[0] == "uint8":
            raise InputError(f"{file.path} is a colour picture. Give a raster of elevations.", setting)
        _check_scale(file, note)
        heights = file.read()
    if (factor := _metres_per_height(file, height_unit)) != 1:
        heights *= np.float32(factor)
        note(f"The heights of {file.path.name} were converted to metres, at {factor:.6g} m per unit.")
    if voided := _void_impossible(heights):
        note(f"{voided:,} cells of {file.path.name} hold heights not found on Earth, and count as no data.")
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


def _void_impossible(heights: Values) -> int:
    lowest, highest = np.fmin.reduce(heights, axis=None), np.fmax.reduce(heights, axis=None)
    # -999 could be a depth at sea, but not as the very lowest value.
    floor = -998.5 if lowest == -999 else _LOWEST
    if not (lowest < floor or highest > _HIGHEST):
        return 0
    impossible = (heights < floor) | (heights > _HIGHEST)
    heights[impossible] = np.nan
    return int(impossible.sum())
