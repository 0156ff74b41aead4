from types import SimpleNamespace

import numpy as np
import pytest
import shapely

from lapilli.core.grid import Grid, Raster
from lapilli.datasets.spatial.crs import parse_crs
from lapilli.datasets.spatial.geotiff import write_raster
from lapilli.datasets.spatial.vectors import write_layers

WEST, NORTH = 500_000.0, 4_500_000.0


@pytest.fixture
def valley(tmp_path):
    """Two synthetic gullies, 200 m apart, that run south onto a plain. `at` gives map coordinates from metres."""
    grid = Grid(160, 80, WEST, NORTH, 5.0, 5.0, parse_crs("EPSG:32633").to_wkt())
    south, east = (np.mgrid[:160, :80] + 0.5) * 5
    relief = np.exp(-((south / 260) ** 1.5))
    heights = 160 * relief + 0.35 * relief * np.abs(east % 200 - 100) + 0.02 * (800 - south)
    dem = Raster(heights.astype(np.float32), grid)

    def at(*metres):
        return np.reshape(metres, (-1, 2)) * [1, -1] + [WEST, NORTH]

    def vector(name, geometries, /, **attributes):
        write_layers(tmp_path / name, {"layer": (geometries, attributes)}, grid.crs)
        return tmp_path / name

    def raster(name, values, *band):
        write_raster(tmp_path / name, np.broadcast_to(values, grid.shape), grid, *band)
        return tmp_path / name

    def box(west, north, east, south):
        return shapely.box(*at(west, south, east, north).ravel())

    files = SimpleNamespace(dem=dem, grid=grid, at=at, vector=vector, raster=raster, box=box)
    files.sources = vector("sources.gpkg", shapely.points(at(102, 62, 302, 62)), name=["west", "east"])
    files.ground = ["--dem", raster("dem.tif", dem.values)]
    files.run = ["runout", "run", *files.ground, "--sources", files.sources, "--runs", 20, "--json"]
    return files
