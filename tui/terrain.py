"""The map of a runout form's inputs."""

from collections.abc import Sequence

import numpy as np
import shapely

from lapilli.charts.layers import Layer, Markers, Outline
from lapilli.charts.map import Map
from lapilli.charts.panels import Panel
from lapilli.charts.surface import surface_of
from lapilli.core.grid import Grid, Raster
from lapilli.datasets.spatial.rasters import is_raster, read_grid, read_on_grid
from lapilli.datasets.spatial.vectors import read_features


def _marked(reference: str, grid: Grid) -> Raster:
    """Where a raster is not zero, whatever its sign and CRS."""
    return Raster((np.abs(read_on_grid(reference, grid, "rms")) > 0).astype(np.float32), grid)


def terrain_panel(
    dem: str, sources: Sequence[str], footprints: Sequence[str], placed: Sequence[tuple[float, float]]
) -> Panel:
    grid = read_grid(dem)
    layers, outlines, markers = [], [], []
    for name, colour, references in (("footprints", "orange", footprints), ("sources", "sky", sources)):
        for reference in references:
            if is_raster(reference):
                layers.append(
                    Layer(
                        name,
                        _marked(reference, surface_of(dem, "bilinear").overview().grid),
                        (1,),
                        [""],
                        colours=[colour],
                    )
                )
            elif name == "sources":
                centres = shapely.get_coordinates(shapely.centroid(read_features(reference, grid).geometries))
                markers.append(Markers(name, centres[:, 0], centres[:, 1], colour))
            else:
                outlines.append(Outline(name, read_features(reference, grid).geometries, colour))
    if placed:
        x, y = np.transpose(placed)
        markers.append(Markers("placed", x, y, "yellow", "◆"))
    return Panel("Terrain", Map(dem, layers, outlines, markers))
