"""Reading where flows start, and how deep the slides are."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from lapilli.core.errors import InputError, listing
from lapilli.core.evaluation.footprints import cells_by_label
from lapilli.core.grid import Grid, Raster
from lapilli.core.runout.sources import Cells, MappedSources, square_cells
from lapilli.core.work import Note
from lapilli.datasets.files import as_number, split_part
from lapilli.datasets.limits import require_memory
from lapilli.datasets.spatial.crs import in_crs
from lapilli.datasets.spatial.lengths import (
    attribute_in_metres,
    attribute_unit,
    find_length,
    metres_per_value,
    raster_unit,
)
from lapilli.datasets.spatial.places import read_places
from lapilli.datasets.spatial.rasters import Values, gdal_settings, is_raster, read_on_grid, read_raster
from lapilli.datasets.spatial.vectors import POINTS, Features, cells_or_touched

_BYTES_PER_SLIDE_CELL = 500


@dataclass(frozen=True)
class Slide:
    name: str
    cells: Cells
    depth: Any = None
    """Its own depth, or that of each cell, if its file gave one."""
    cut: bool = False
    """Whether part of it lies outside the DEM."""


def require_room_for_slides(count: int, size: float, grid: Grid) -> None:
    require_memory(
        _BYTES_PER_SLIDE_CELL * count * max(size**2 / grid.cell_area, 1),
        f"A run with {count:,} slides of {size:g} m",
        "Give fewer or smaller slides, or a coarser DEM.",
        "source_size",
    )


def slides_at(names: list[str], x: Any, y: Any, size: float, dem: Raster, setting: str) -> list[Slide]:
    """A square slide around each point, which must lie on the DEM's data."""
    grid = dem.grid
    row, column = grid.position(x, y)
    if (outside := ~grid.contains(x, y)).any():
        west, south, east, north = grid.bounds
        places = (f"{names[at]} ({x[at]:.10g}, {y[at]:.10g})" for at in np.flatnonzero(outside))
        raise InputError(
            f"Source {listing(places, 4)} lies outside the DEM, which spans x {west:.8g} to {east:.8g} and "
            f"y {south:.8g} to {north:.8g}. Move or remove it, or use a larger DEM.",
            setting,
        )
    void = np.isnan(dem.values[row.astype(int), column.astype(int)])
    _refuse_void([names[at] for at in np.flatnonzero(void)], setting)
    require_room_for_slides(len(names), size, grid)
    blocks = square_cells(row, column, size, grid)
    return [
        Slide(name, cells[cells >= 0], cut=bool((cells < 0).any()))
        for name, cells in zip(names, blocks, strict=True)
    ]


def _refuse_void(names: list[str], setting: str) -> None:
    if names:
        raise InputError(
            f"Source {listing(names)} lies outside the DEM or on its nodata. Move or remove it, or fill the DEM.",
            setting,
        )


def read_slides(reference: str, dem: Raster, size: float, depth: str | None, note: Note) -> list[Slide]:
    """The slides of a file. `depth` matters here only if it names an attribute."""
    try:
        if is_raster(reference):
            return _from_raster(reference, dem, note)
        return _from_features(read_places(reference, dem.grid, "sources", note), dem, size, depth, note)
    except InputError as error:
        if (name := split_part(reference)[0].name) in str(error):
            raise
        raise InputError(f"In {name}: {error}", error.setting) from None


def _from_features(
    features: Features, dem: Raster, size: float, depth: str | None, note: Note
) -> list[Slide]:
    attribute = depth if depth and as_number(depth) is None and not _is_file(depth) else None
    if depth is None and (attribute := find_length(features, "depth")):
        unit = attribute_unit(attribute)
        note(f"The depths of the slides are the attribute '{attribute}' of {features.path.name}, in {unit}.")
    depths = [None] * len(features)
    if attribute:
        depths = _downwards(attribute_in_metres(features, attribute, "source_depth"))
    points = features.geometries[shapely.get_dimensions(features.geometries) == POINTS]
    require_room_for_slides(int(shapely.get_num_coordinates(points).sum()), size, dem.grid)
    slides, frame = [], shapely.box(*dem.grid.bounds).buffer(dem.grid.step_x)
    with gdal_settings():
        for name, geometry, own in zip(features.names(), features.geometries, depths, strict=True):
            if shapely.get_dimensions(geometry) == POINTS:
                x, y = shapely.get_coordinates(geometry).T
                squares = slides_at([name] * len(x), x, y, size, dem, "sources")
                cells = np.unique(np.concatenate([square.cells for square in squares]))
                cut = any(square.cut for square in squares)
            else:
                cells, cut = cells_or_touched(geometry, dem.grid), not frame.covers(geometry)
            slides.append(Slide(name, cells, own, cut))
    _refuse_void([slide.name for slide in slides if np.isnan(dem.values.flat[slide.cells]).all()], "sources")
    return slides


def _is_file(text: str) -> bool:
    return Path(text).is_absolute() and split_part(text)[0].exists()


def _downwards(depths: Any) -> Any:
    """Depths written as a fall of the ground are all negative."""
    return -depths if (depths <= 0).all() else depths


def _patches(values: Values) -> tuple[Cells, ...]:
    from scipy import ndimage

    return cells_by_label(*ndimage.label(np.nan_to_num(values) != 0, np.ones((3, 3))))


def _raster_on(reference: str, dem: Raster) -> Values:
    """A raster of sources on the DEM's grid, where even a patch smaller than a cell keeps one."""
    own, grid = read_raster(reference, "sources"), dem.grid
    if (np.nan_to_num(own.values) != 0).all() or not np.nan_to_num(own.values).any():
        raise InputError(
            f"{reference} marks every cell or none. Give a raster that is 0 or nodata outside the sources.",
            "sources",
        )
    if own.grid == grid:
        return np.nan_to_num(own.values)
    values = np.nan_to_num(read_on_grid(reference, grid, "nearest", "sources"))
    for number, patch in enumerate(_patches(own.values), 1):
        x, y = in_crs(
            *own.grid.centres(*np.divmod(patch, own.grid.columns)), own.grid.crs, grid.crs, "sources"
        )
        inside = grid.contains(x, y)
        _refuse_void([] if inside.any() else [str(number)], "sources")
        rows, columns = (place[inside].astype(int) for place in grid.position(x, y))
        if not values[rows, columns].any():
            values[rows[len(rows) // 2], columns[len(rows) // 2]] = own.values.flat[
                patch[inside][len(rows) // 2]
            ]
    return values


def _from_raster(reference: str, dem: Raster, note: Note) -> list[Slide]:
    name, values = split_part(reference)[0].name, _raster_on(reference, dem)
    distinct = np.unique(values[values != 0])
    if distinct[0] < 0 < distinct[-1]:
        raise InputError(
            f"{reference} holds both negative and positive values. Give a mask, source numbers or depths.",
            "sources",
        )
    # A mask cut from a DEM often keeps the DEM's unit.
    unit = raster_unit(reference, "sources")
    if distinct[0] < 0 or (distinct % 1).any() or unit not in (None, "m", "ft"):
        note(f"The values of {name} are read as the depths of the slides, in {unit or 'm'}.")
        values = values * np.float32(metres_per_value(reference, "sources"))
        patches = enumerate(_patches(values), 1)
        slides = [Slide(str(number), cells, np.abs(values.flat[cells])) for number, cells in patches]
    elif len(distinct) == 1:
        slides = [Slide(str(number), cells) for number, cells in enumerate(_patches(values), 1)]
    else:
        numbered = cells_by_label(np.searchsorted(distinct, values, side="right"), len(distinct))
        slides = [Slide(f"{number:.0f}", cells) for number, cells in zip(distinct, numbered, strict=True)]
    if slides[0].depth is None and distinct.tolist() != [1]:
        note(
            f"The whole numbers in {name} only mark the sources. If they are depths, give it as --source-depth too."
        )
    _refuse_void([slide.name for slide in slides if np.isnan(dem.values.flat[slide.cells]).all()], "sources")
    return slides


def with_depths(slides: list[Slide], depth: str | None, default: float, grid: Grid) -> MappedSources:
    """Sources whose depth is the number or raster given, or else their own, or else the default."""
    if depth and _is_file(depth):
        depths = _raster_depths(depth, slides, grid)
    elif depth and (number := as_number(depth)) is not None:
        depths = [number] * len(slides)
    elif depth and any(slide.depth is None for slide in slides):
        raise InputError(
            f"'{depth}' is no number, file or attribute of every source. Check it.", "source_depth"
        )
    else:
        depths = [default if slide.depth is None else slide.depth for slide in slides]
    kept = [np.broadcast_to(own, slide.cells.shape) for slide, own in zip(slides, depths, strict=True)]
    if empty := [slide.name for slide, own in zip(slides, kept, strict=True) if not own.any()]:
        raise InputError(
            f"Source {listing(empty)} has no depth. Give it one above 0 m, or remove it.", "source_depth"
        )
    cells = [slide.cells[own != 0] for slide, own in zip(slides, kept, strict=True)]
    return MappedSources.of([slide.name for slide in slides], cells, [own[own != 0] for own in kept], grid)


def _raster_depths(reference: str, slides: list[Slide], grid: Grid) -> list[Any]:
    """A cell with no depth in the raster does not fail."""
    values = read_on_grid(reference, grid, "nearest", "source_depth")
    depths = _downwards(np.nan_to_num(values.flat[np.concatenate([slide.cells for slide in slides])]))
    depths = depths * metres_per_value(reference, "source_depth")
    return np.split(depths, np.cumsum([len(slide.cells) for slide in slides])[:-1])
