"""The local shape of a surface. Heights and cell sizes are metres, and angles are degrees.

A missing neighbour is extrapolated from the opposite one, so cells at an edge or beside a gap have values.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter

from lapilli.core.grid import Floats

FLAT = -1.0
"""The aspect of level ground."""


@dataclass(frozen=True)
class Surface:
    """
    >>> plane = Surface(np.array([[2.0, 2.0, 2.0], [1.0, 1.0, 1.0], [0.0, 0.0, 0.0]]), 1.0, 1.0)
    >>> float(plane.slope[0, 0]), float(plane.aspect[1, 1])
    (45.0, 180.0)
    """

    heights: Floats
    cell_width: float
    cell_height: float

    @cached_property
    def _padded(self) -> Floats:
        return np.pad(np.asarray(self.heights, dtype=float), 1, constant_values=np.nan)

    def _rises(self, down: int, right: int, guess: Floats | float = 0.0) -> tuple[Floats, Floats]:
        """The rise to a neighbour and to the one opposite. Without either, the first is `guess`."""
        rows, columns = self.heights.shape
        ahead, behind = (
            self._padded[1 + row : 1 + row + rows, 1 + column : 1 + column + columns] - self.heights
            for row, column in ((down, right), (-down, -right))
        )
        np.negative(behind, out=ahead, where=np.isnan(ahead))
        np.copyto(ahead, guess + 0 * self.heights, where=np.isnan(ahead))
        np.negative(ahead, out=behind, where=np.isnan(behind))
        return ahead, behind

    @cached_property
    def _derivatives(self) -> tuple[Floats, Floats, Floats, Floats, Floats, Floats, Floats]:
        (east, west), (north, south) = self._rises(0, 1), self._rises(-1, 0)
        north_east, south_west = self._rises(-1, 1, north + east)
        north_west, south_east = self._rises(-1, -1, north + west)
        width, height = self.cell_width, self.cell_height
        return (
            (north_east + 2 * east + south_east - north_west - 2 * west - south_west) / (8 * width),
            (north_west + 2 * north + north_east - south_west - 2 * south - south_east) / (8 * height),
            (east - west) / (2 * width),
            (north - south) / (2 * height),
            (east + west) / width**2,
            (north + south) / height**2,
            (north_east + south_west - north_west - south_east) / (4 * width * height),
        )

    @cached_property
    def slope(self) -> Floats:
        """Horn (1981, doi:10.1109/PROC.1981.11918), as in gdaldem and ArcGIS."""
        eastward, northward = self._derivatives[:2]
        return np.degrees(np.arctan(np.sqrt(eastward**2 + northward**2)))

    @cached_property
    def aspect(self) -> Floats:
        """The direction that the ground faces, clockwise from north."""
        eastward, northward = self._derivatives[:2]
        return np.where(self.slope == 0, FLAT, np.degrees(np.arctan2(-eastward, -northward)) % 360)

    @cached_property
    def profile_curvature(self) -> Floats:
        """Zevenbergen and Thorne (1987, doi:10.1002/esp.3290120107), per 100 m; positive at a footslope."""
        p, q, r, t, s = self._derivatives[2:]
        return _per_gradient(r * p**2 + 2 * s * p * q + t * q**2, p, q)

    @cached_property
    def plan_curvature(self) -> Floats:
        """Per 100 m; positive on a spur."""
        p, q, r, t, s = self._derivatives[2:]
        return -_per_gradient(r * q**2 - 2 * s * p * q + t * p**2, p, q)

    @property
    def curvature(self) -> Floats:
        """Per 100 m; positive on a knoll. On sloping ground it is plan minus profile curvature."""
        return -100 * (self._derivatives[4] + self._derivatives[5])

    def smoothed(self, radius: int) -> "Surface":
        """The mean height in a square that reaches `radius` cells each way."""
        known = ~np.isnan(self.heights)
        total = uniform_filter(np.where(known, self.heights, 0), 2 * radius + 1, float, "constant")
        share = uniform_filter(known, 2 * radius + 1, float, "constant")
        return Surface(total / np.where(known, share, np.nan), self.cell_width, self.cell_height)

    def relief(self, radius: int) -> Floats:
        """Height above the surrounding ground: positive on ridges, negative in hollows."""
        return self.heights - self.smoothed(radius).heights


def _per_gradient(bend: Floats, p: Floats, q: Floats) -> Floats:
    squared = p**2 + q**2
    return 100 * bend / np.where(squared == 0, 1, squared)


def wetness_index(accumulation: NDArray[np.floating], slope: Floats) -> Floats:
    """TWI, from the number of cells upstream."""
    return np.log((accumulation + 0.001) / (np.tan(np.radians(slope)) + 0.001))


def stream_power_index(accumulation: NDArray[np.floating], slope: Floats) -> Floats:
    """The logarithm of SPI."""
    return np.log((accumulation + 0.001) * (np.tan(np.radians(slope)) + 0.001))


def sediment_transport_index(accumulation: NDArray[np.floating], slope: Floats) -> Floats:
    """STI."""
    return (accumulation / 22.13) ** 0.6 * (np.sin(np.radians(slope)) / 0.0896) ** 1.3
