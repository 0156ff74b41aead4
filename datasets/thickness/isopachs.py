"""Reading isopachs: contours of fall thickness, as lines or polygons, for any number of eruptions."""

from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from lapilli.core.errors import InputError, listing
from lapilli.core.grid import Floats, Grid
from lapilli.core.thickness.isopachs import CrossingError, Fall
from lapilli.core.thickness.units import METRES_PER_UNIT, conversion
from lapilli.core.work import Note, no_note
from lapilli.datasets.spatial.vectors import LINES, POLYGONS, Features, read_features
from lapilli.datasets.tables.columns import thickness_column
from lapilli.datasets.tables.names import NOT_THICKNESS, simplified
from lapilli.datasets.tables.reader import Table, table_of

SHAPES = (LINES, POLYGONS)
_LEVELS = ("z0", "isopach", "isopaca", "contour", "level", "value", *METRES_PER_UNIT)
_ERUPTIONS = ("eruption", "eruzione", "erupcion", "event", "deposit", "tephra")
_NOT_LEVELS = (*NOT_THICKNESS, "objectid", "area", "length", "shapeleng", "shapelength", "shapearea")
_MOST_CONTOURS = 2000
_WIDEST_GAP = 0.5
"""A line is closed by a chord if its ends are nearer than this share of its length."""
_STRIP = 256


def _levels(table: Table, unit: str, file_unit: str | None, usual_unit: str | None) -> Floats:
    numeric = [n for n in table.names if table.kind(n) == "number" and simplified(n) not in _NOT_LEVELS]
    column = thickness_column(table) or table.find(*_LEVELS) or (numeric[0] if len(numeric) == 1 else None)
    if column is None:
        raise InputError(
            f"{table.source} has no attribute of thicknesses among {listing(table.names) or 'none'}. "
            "Name one 'thickness_cm'.",
            table.setting,
        )
    stated = (
        name
        for name in (file_unit, table.unit(column), column.lower(), usual_unit)
        if name in METRES_PER_UNIT
    )
    if (source := next(stated, None)) is None:
        raise InputError(
            f"{table.source} does not say what unit '{column}' is in. Give the unit, or name it '{column}_cm'.",
            table.setting,
        )
    levels = table.numbers(column, required=True)
    if (levels < 0).any():
        raise table.fault(column, levels < 0, "is negative. A thickness cannot be.")
    return levels * conversion(source, unit)


def _enclosed(
    features: Features, note: Note, setting: str | None
) -> tuple[NDArray[np.object_], NDArray[np.intp]]:
    """The area inside each contour, and the index of the feature it came from."""
    parts, owners = shapely.get_parts(features.geometries, return_index=True)
    outlines = [part.exterior if part.geom_type == "Polygon" else part for part in parts]
    gaps = np.array(
        [np.hypot(*np.subtract(line.coords[0], line.coords[-1])) / line.length for line in outlines]
    )
    if (wide := gaps > _WIDEST_GAP).any():
        raise InputError(
            f"The contour of feature {listing(np.unique(features.numbers[owners[wide]]))} of {features.path} is "
            "open, so its thick side is unknown. Draw it as one closed line or a polygon.",
            setting,
        )
    if (ajar := gaps > 0.01).any():
        numbers = listing(np.unique(features.numbers[owners[ajar]]))
        note(f"The contour of feature {numbers} of {features.path.name} was closed by a straight line.")
    polygons = np.array([shapely.Polygon(line.coords) for line in outlines])
    return shapely.make_valid(polygons, method="structure", keep_collapsed=False), owners


def falls_of(
    features: Features,
    unit: str,
    file_unit: str | None = None,
    note: Note = no_note,
    setting: str | None = None,
    usual_unit: str | None = None,
) -> list[Fall]:
    """One fall, in `unit`, for each eruption. `usual_unit` is assumed of a file that states none."""
    if len(features) > _MOST_CONTOURS:
        raise InputError(
            f"{features.path} has {len(features):,} contours, over the limit of {_MOST_CONTOURS:,}. "
            "Give the thickness as a raster.",
            setting,
        )
    table = table_of(features.attributes, features.path.name, setting)
    polygons, owners = _enclosed(features, note, setting)
    levels = _levels(table, unit, file_unit, usual_unit)[owners]
    column = table.find(*_ERUPTIONS)
    eruptions = np.array([*map(str.casefold, table.text(column))] if column else [""] * len(features))[owners]
    falls = []
    for eruption in dict.fromkeys(eruptions):
        own = np.flatnonzero((eruptions == eruption) & (shapely.area(polygons) > 0))
        try:
            falls.append(Fall.between(polygons[own], levels[own]))
        except CrossingError as error:
            first, second = features.numbers[owners[own[list(error.args)]]]
            raise InputError(
                f"The contours of features {first} and {second} of {features.path} cross. "
                "If they are of different eruptions, name those in an attribute 'eruption'.",
                setting,
            ) from None
    return falls


def fall_on_grid(
    reference: str | Path,
    grid: Grid,
    unit: str = "m",
    file_unit: str | None = None,
    note: Note = no_note,
    setting: str | None = None,
) -> NDArray[np.float32]:
    """The summed thickness of the file's falls at each cell's centre, in `unit`; zero outside them all.

    `file_unit` is that of the file's values. By default the name of their attribute must state it.
    """
    features = read_features(reference, None, setting, SHAPES, note).to_crs(grid.crs, setting)
    falls, thickness = falls_of(features, unit, file_unit, note, setting), np.zeros(grid.shape, np.float32)
    for top in range(0, grid.rows, _STRIP):
        for left in range(0, grid.columns, _STRIP):
            tile = thickness[top : top + _STRIP, left : left + _STRIP]
            rows, columns = np.indices(tile.shape).reshape(2, -1)
            x, y = grid.centres(rows + top, columns + left)
            tile += np.sum([fall.at(x, y) for fall in falls], axis=0).reshape(tile.shape)
    if not thickness.any():
        raise InputError(
            f"The isopachs of {features.path} enclose none of the DEM. Check both CRSs.", setting
        )
    return thickness
