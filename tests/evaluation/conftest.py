import numpy as np
import pytest
import shapely

from lapilli.core.evaluation.footprints import Footprints
from lapilli.core.grid import Grid
from lapilli.datasets.spatial.geotiff import write_raster
from lapilli.datasets.spatial.vectors import cells_of, write_layers


class Slope:
    """A plane of 600 x 1,000 m that falls to the south, with its south-west corner at (0, 0)."""

    grid = Grid(200, 120, 0.0, 1000.0, 5.0, 5.0, "EPSG:32633")
    dem = np.broadcast_to(np.arange(400, 0, -2, dtype="float32")[:, None], grid.shape)

    def __init__(self, folder):
        self.folder = folder

    @classmethod
    def footprints(cls, *shapes):
        cells = tuple(cells_of(shape, cls.grid) for shape in shapes)
        return Footprints(cls.grid, tuple(map(str, range(len(shapes)))), cells)

    @classmethod
    def mask(cls, *shapes):
        return cls.footprints(*shapes).observed.astype("float32")

    def raster(self, name, values, grid=None):
        write_raster(self.folder / name, values, grid or self.grid)
        return self.folder / name

    def polygons(self, name, /, *shapes, **attributes):
        write_layers(self.folder / name, {"layer": (shapes, attributes)}, self.grid.crs)
        return self.folder / name


@pytest.fixture(scope="session")
def plane():
    return Slope


@pytest.fixture
def slope(tmp_path):
    return Slope(tmp_path)


@pytest.fixture
def flow():
    """50 x 500 m: 1,000 cells."""
    return shapely.box(100, 300, 150, 800)


@pytest.fixture
def evaluate_files(lapilli, slope, flow):
    """Runs `runout evaluate` on an array, against `flow` unless other footprints are given."""

    def run(values, *options, footprints=None, dem=True):
        prediction = slope.raster("map.tif", values)
        arguments = [
            "--prediction",
            prediction,
            "--footprints",
            footprints or slope.polygons("flow.gpkg", flow),
        ]
        arguments += ["--dem", slope.raster("dem.tif", slope.dem)] if dem else []
        return lapilli("runout", "evaluate", *arguments, "--json", *options)

    return run
