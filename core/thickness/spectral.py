"""Indices of vegetation and soil, from reflectances between 0 and 1."""

from collections.abc import Callable

import numpy as np

from lapilli.core.grid import Floats

BANDS = ("blue", "green", "red", "nir", "swir1", "swir2")


def _ratio(above: Floats, below: Floats) -> Floats:
    return above / np.where(below > 0, below, np.nan)


def ndvi(red: Floats, nir: Floats) -> Floats:
    return _ratio(nir - red, nir + red)


def msavi2(red: Floats, nir: Floats) -> Floats:
    return (2 * nir + 1 - np.sqrt(np.maximum((2 * nir + 1) ** 2 - 8 * (nir - red), 0))) / 2


def tgsi(blue: Floats, green: Floats, red: Floats) -> Floats:
    """Topsoil grain size index."""
    return _ratio(red - blue, red + blue + green)


def nci(swir1: Floats, swir2: Floats) -> Floats:
    """Normalised clay index."""
    return _ratio(swir1 - swir2, swir1 + swir2)


INDICES: dict[str, tuple[Callable[..., Floats], tuple[str, ...]]] = {
    "ndvi": (ndvi, ("red", "nir")),
    "msavi2": (msavi2, ("red", "nir")),
    "nci": (nci, ("swir1", "swir2")),
    "tgsi": (tgsi, ("blue", "green", "red")),
}
