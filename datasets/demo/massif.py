"""A synthetic volcanic massif of Sarno's size: gullies that drain onto fans, and a village at their foot."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage

from lapilli.core.grid import Floats, Grid, Raster
from lapilli.datasets.spatial.crs import parse_crs

CELL, ROWS, COLUMNS = 5.0, 800, 600
# Open sea in UTM zone 33, so that nobody takes the demo for a real place.
_WEST, _NORTH, _CRS = 300_000.0, 4_400_000.0, "EPSG:32633"
_SUMMIT = np.array([1500.0, 150.0])
"""Metres east and south of the north-west corner, as are all positions here."""
_RIM, _FOOT = 450.0, 2500.0
_BEARINGS = np.radians([-24, -12, 0, 12, 24])


@dataclass(frozen=True)
class Massif:
    dem: Raster
    heads: Floats
    """The map coordinates of the top of each main gully."""
    buildings: NDArray[np.object_]
    roads: NDArray[np.object_]


def _noise(random: np.random.Generator, metres: float) -> Floats:
    """A smooth field of unit variance."""
    step = max(int(metres / CELL / 2), 1)
    coarse = ndimage.gaussian_filter(random.normal(size=(ROWS // step + 2, COLUMNS // step + 2)), 1)
    field = ndimage.zoom(coarse, step, order=3 if step > 4 else 1)[:ROWS, :COLUMNS]
    return field / field.std()


def _profile(radius: Floats) -> Floats:
    """Heights by distance from the summit: a plateau, flanks of about 33 degrees, and a long concave foot."""
    radii = np.arange(0, 4500.0, CELL)
    slopes = np.interp(
        radii, [_RIM - 250, _RIM + 100, 1700, 2200, _FOOT, 3200, 3900], [8, 35, 31, 21, 10, 5, 1]
    )
    return np.interp(radius, radii, 20 + np.cumsum(np.tan(np.radians(slopes[::-1])) * CELL)[::-1])


def _course(
    random: np.random.Generator, bearing: float, start: float, end: float, drift: float = 0
) -> Floats:
    """A winding line away from the summit, which begins `drift` radians off its bearing."""
    radii = np.arange(start, end, 2.0)
    bends = ndimage.gaussian_filter1d(random.normal(size=len(radii)), 45) * 260 / radii
    angles = bearing + bends + drift * np.linspace(1, 0, len(radii))
    return _SUMMIT + radii[:, None] * np.column_stack([np.sin(angles), np.cos(angles)])


def _distance_to(courses: list[Floats]) -> Floats:
    free = np.ones((ROWS, COLUMNS), bool)
    columns, rows = (np.concatenate(courses) // CELL).astype(int).T
    inside = (rows >= 0) & (rows < ROWS) & (columns >= 0) & (columns < COLUMNS)
    free[rows[inside], columns[inside]] = False
    return ndimage.distance_transform_edt(free, CELL)


def _tributary(random: np.random.Generator, gully: Floats, side: int) -> Floats:
    junction = gully[int(len(gully) * random.uniform(0.3, 0.65))]
    east, south = junction - _SUMMIT
    radius = float(np.hypot(east, south))
    course = _course(random, np.arctan2(east, south), radius - random.uniform(350, 550), radius, side * 0.11)
    return course + (junction - course[-1])


def _village(
    random: np.random.Generator, mouths: Floats
) -> tuple[list[shapely.Geometry], list[shapely.Geometry]]:
    """Houses along streets that follow the foot of the slope, in local metres."""
    houses, roads = [], []
    middle = np.arctan2(*(mouths[2] - _SUMMIT))
    for radius in _FOOT + np.arange(70, 670, 110):
        angles = middle + np.arange(-800, 800, 34) / radius
        outward = np.column_stack([np.sin(angles), np.cos(angles)])
        roads.append(shapely.LineString(_SUMMIT + radius * outward))
        for side in (-1, 1):
            built = random.random(len(angles)) < 0.75 * np.exp(-(((angles - middle) * radius / 650) ** 2))
            for centre, away in zip(
                _SUMMIT + (radius + 17 * side) * outward[built], outward[built], strict=True
            ):
                half = random.uniform(4.5, 8, 2)[:, None] * np.array([away, [away[1], -away[0]]])
                houses.append(shapely.Polygon(centre + np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]]) @ half))
    return houses, roads


def make_massif(seed: int) -> Massif:
    random = np.random.default_rng(seed)
    south, east = (np.mgrid[:ROWS, :COLUMNS] + 0.5) * CELL
    radius = np.hypot(east - _SUMMIT[0], south - _SUMMIT[1])
    gullies = [_course(random, bearing, _RIM + random.uniform(300, 500), _FOOT) for bearing in _BEARINGS]
    outer = [
        _course(random, bearing, _RIM + 350, _FOOT)
        for bearing in np.radians([-90, -72, -55, -39, 39, 55, 72, 90])
    ]
    branches = [_tributary(random, gully, side) for gully in gullies + outer for side in (-1, 1)]

    relief = np.interp(radius, [_RIM - 50, _RIM + 650, 2000, _FOOT + 50], [0, 1, 0.8, 0])
    main, minor = _distance_to(gullies + outer), _distance_to(branches)
    carved = np.maximum(90 * np.exp(-np.hypot(main, 22) / 130), 62 * np.exp(-np.hypot(minor, 15) / 90))
    heights = (
        _profile(radius) - relief * carved + (0.1 + relief) * (5 * _noise(random, 260) + _noise(random, 60))
    )
    for mouth in (gully[-130] for gully in gullies + outer):
        if 0 <= mouth[0] < COLUMNS * CELL:
            reach = np.hypot(east - mouth[0], south - mouth[1])
            fan = heights.flat[reach.argmin()] - 3 - 0.2 * reach + 3e-5 * np.minimum(reach, 500) ** 2
            heights = 2 * np.logaddexp(heights / 2, fan / 2)
    heights = ndimage.gaussian_filter(heights, 1) + 0.05 * _noise(random, 15)

    def on_map(local: Floats) -> Floats:
        return local * [1, -1] + [_WEST, _NORTH]

    houses, roads = _village(random, np.array([gully[-1] for gully in gullies]))
    grid = Grid(ROWS, COLUMNS, _WEST, _NORTH, CELL, CELL, parse_crs(_CRS).to_wkt())
    return Massif(
        Raster(heights.round(2).astype(np.float32), grid),
        on_map(np.array([gully[0] for gully in gullies])),
        shapely.transform(np.array(houses), on_map),
        shapely.transform(np.array(roads), on_map),
    )
