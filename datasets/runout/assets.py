"""Reading buildings, roads and points at risk, and writing their exposure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from lapilli.core.errors import listing
from lapilli.core.grid import Grid, Raster
from lapilli.core.runout.exposure import Exposure
from lapilli.core.work import Note
from lapilli.datasets.files import write_csv
from lapilli.datasets.spatial.places import read_places
from lapilli.datasets.spatial.rasters import Values, gdal_settings, is_raster
from lapilli.datasets.spatial.vectors import POINTS, cells_of, read_features, write_layers

PROBABILITY = "probability_if_sources_fail"
_PERCENTS = {"depth_p50_m": 50, "depth_p90_m": 90, "depth_p95_m": 95, "depth_max_m": 100}
_MOST_NAMED = 10


@dataclass(frozen=True)
class Assets:
    columns: dict[str, NDArray[Any]]
    """Each asset's name, file and place in that file."""
    geometries: NDArray[np.object_]
    known: NDArray[np.bool_]
    """Whether it has any cell with an elevation. The exposure of the others is unknown, not zero."""
    exposure: Exposure


def _outlines(geometries: NDArray[np.object_], buildings: str | None, grid: Grid) -> NDArray[np.object_]:
    """A point in a building, such as an address, is reached when the building is."""
    points = np.flatnonzero(shapely.get_dimensions(geometries) == POINTS)
    if not (buildings and points.size) or is_raster(buildings):
        return geometries
    houses, outlines = read_features(buildings, grid, "buildings").geometries, geometries.copy()
    for point, house in shapely.STRtree(houses).query(geometries[points], "intersects").T:
        outlines[points[point]] = shapely.union(outlines[points[point]], houses[house])
    return outlines


def read_assets(
    references: Sequence[str], dem: Raster, barriers: Values | None, note: Note, buildings: str | None = None
) -> Assets:
    files = [read_places(reference, dem.grid, "assets", note) for reference in references]
    columns = {
        "asset": np.array([name for features in files for name in features.names()], dtype=object),
        "file": np.array([features.path.name for features in files for _ in features.numbers], dtype=object),
        "feature": np.concatenate([features.numbers for features in files]),
    }
    geometries = np.concatenate([features.geometries for features in files])
    outlines = _outlines(geometries, buildings, dem.grid)
    with gdal_settings():
        cells = [cells_of(outline, dem.grid, all_touched=True) for outline in outlines]
    known = np.array([not np.isnan(dem.values.flat[own]).all() for own in cells])
    if not known.all():
        note(f"Asset {listing(columns['asset'][~known])} lies off the DEM's data. Its exposure is unknown.")
    return Assets(columns, geometries, known, Exposure.of(cells, dem.grid, barriers))


def write_exposure(
    assets: Assets, runs: int, sources: Sequence[str], output: Callable[[str], Path], about: str
) -> dict[str, Any]:
    """Write the ranked table and the GeoPackage, and return the table's columns."""
    exposure = assets.exposure
    probability = np.where(assets.known, exposure.runs_reached() / runs, np.nan)
    depths = exposure.depth_percentiles(tuple(_PERCENTS.values())).round(3)
    blamed = [
        listing((f"{sources[source]} ({count / runs:.0%})" for source, count in causes), _MOST_NAMED)
        for causes in exposure.responsible()
    ]
    x, y = shapely.get_coordinates(shapely.point_on_surface(assets.geometries)).T
    columns = assets.columns | {PROBABILITY: probability} | dict(zip(_PERCENTS, depths.T, strict=True))
    columns |= {"sources": np.array(blamed, dtype=object), "x": x, "y": y}
    order = np.lexsort((-depths[:, 1], -probability))
    table = {"rank": np.arange(1, len(order) + 1)} | {name: values[order] for name, values in columns.items()}
    write_csv(output("exposure.csv"), table)
    write_layers(
        output("exposure.gpkg"), {"exposure": (assets.geometries[order], table)}, exposure.grid.crs, about
    )
    return table
