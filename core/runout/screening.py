"""Which ground can fail, for a regional ensemble with no mapped sources."""

import numpy as np
from numpy.typing import NDArray

from lapilli.core.errors import InputError
from lapilli.core.grid import Raster
from lapilli.core.runout.layout import Heights
from lapilli.core.terrain.surface import Surface

_STRIP = 256


def ground_that_can_fail(
    dem: Raster,
    min_slope: float,
    max_slope: float,
    thick_enough: NDArray[np.bool_] | None = None,
    susceptibility: Heights | None = None,
) -> Heights:
    """Each cell's weight as the centre of a slide: its susceptibility, or 1, where it meets every rule."""
    weights = np.ones(dem.grid.shape, np.float32) if susceptibility is None else np.nan_to_num(susceptibility)
    if (least := weights.min()) < 0:
        raise InputError(
            f"The susceptibility is {least:g} somewhere. Give values of 0 or more.", "susceptibility"
        )
    if thick_enough is not None:
        weights *= thick_enough
    for top in range(0, dem.grid.rows, _STRIP):
        above = min(top, 1)
        heights = dem.values[top - above : top + _STRIP + 1].astype(float)
        slope = Surface(heights, dem.grid.cell_width, dem.grid.cell_height).slope[above : above + _STRIP]
        weights[top : top + _STRIP] *= (slope >= min_slope) & (slope <= max_slope)
    weights[np.isnan(dem.values)] = 0
    if not weights.any():
        raise InputError(
            "No cell meets all the screening rules. Widen the slopes, or check the cover and the susceptibility.",
            "min_slope" if susceptibility is None else "susceptibility",
        )
    return weights
