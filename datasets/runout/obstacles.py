"""Reading buildings and barriers as heights above the ground."""

import numpy as np

from lapilli.core.errors import InputError
from lapilli.core.grid import Grid
from lapilli.core.work import Note
from lapilli.datasets.files import as_number
from lapilli.datasets.spatial.lengths import attribute_in_metres, metres_per_value
from lapilli.datasets.spatial.rasters import Values, gdal_settings, is_raster, read_on_grid
from lapilli.datasets.spatial.vectors import LINES, POLYGONS, cells_of, cells_or_touched, read_features

BUILDING_HEIGHT = "10"
_TALLEST = 350.0


def raise_obstacles(
    heights: Values, reference: str, height: str, grid: Grid, setting: str, note: Note
) -> None:
    """Raise `heights` to those of a file's obstacles. `height` is a number of metres or an attribute."""
    number = as_number(height)
    if number is not None:
        _check(np.array([number]), "The height of the barriers", "barrier_height")
    if is_raster(reference):
        values = np.nan_to_num(read_on_grid(reference, grid, "max", setting))
        if np.isin(values, (0, 1)).all():
            if number is None:
                raise InputError(
                    f"{reference} is a mask, with no attribute '{height}'. Give a number.", setting
                )
            values *= number
        else:
            values *= metres_per_value(reference, setting)
        _check(values[values != 0], f"A height in {reference}", setting)
        np.maximum(heights, values, out=heights)
        return
    features = read_features(reference, grid, setting, (LINES, POLYGONS), note)
    tall = (
        attribute_in_metres(features, height, "barrier_height")
        if number is None
        else np.full(len(features), number)
    )
    _check(tall, f"'{height}' in {reference}", "barrier_height")
    with gdal_settings():
        for geometry, own in zip(features.geometries, tall, strict=True):
            # A thin wall takes every cell it touches, or flows would slip between its corners.
            cells = (
                cells_or_touched(geometry, grid) if setting == "buildings" else cells_of(geometry, grid, True)
            )
            heights.flat[cells] = np.maximum(heights.flat[cells], own)


def seal_corners(heights: Values) -> None:
    """Where a wall's cells meet only at a corner, raise one beside them, or flows would slip between.

    >>> wall = np.float32([[0, 3], [2, 0]])
    >>> seal_corners(wall)
    >>> wall.tolist()
    [[0.0, 3.0], [2.0, 2.0]]
    """
    for view in (heights, heights[:, ::-1]):
        rows, columns = np.nonzero(view[:-1, :-1])
        wall = np.minimum(view[rows, columns], view[rows + 1, columns + 1])
        gap = np.maximum(view[rows + 1, columns], view[rows, columns + 1]) < wall
        view[rows[gap] + 1, columns[gap]] = wall[gap]


def _check(heights: np.ndarray, what: str, setting: str) -> None:
    if (bad := heights[(heights <= 0) | (heights > _TALLEST)]).size:
        raise InputError(f"{what} is {bad[0]:g}. Give metres above the ground, up to {_TALLEST:g}.", setting)
