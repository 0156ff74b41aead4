"""Depths and heights in metres, from attributes and rasters that may state another unit."""

from lapilli.core.grid import Floats
from lapilli.core.thickness.units import METRES_PER_UNIT
from lapilli.datasets.spatial.rasters import open_raster
from lapilli.datasets.spatial.vectors import Features
from lapilli.datasets.tables.names import simplified, split_unit


def find_length(features: Features, name: str) -> str | None:
    """The attribute of this name, or of this name and a unit of length, such as `Depth (cm)`."""
    alike = (
        field
        for field in features.attributes
        for bare, unit in [split_unit(field)]
        if unit in METRES_PER_UNIT and simplified(bare) == simplified(name)
    )
    return features.find(name) or next(alike, None)


def attribute_unit(field: str) -> str:
    unit = split_unit(field)[1]
    return unit if unit in METRES_PER_UNIT else "m"


def attribute_in_metres(features: Features, name: str, setting: str) -> Floats:
    field = find_length(features, name) or name
    return features.quantity(field, setting) * METRES_PER_UNIT[attribute_unit(field)]


def raster_unit(reference: str, setting: str) -> str | None:
    """The unit of length that a raster states, if any."""
    with open_raster(reference, setting) as file:
        return file.unit if file.unit in METRES_PER_UNIT else None


def metres_per_value(reference: str, setting: str) -> float:
    return METRES_PER_UNIT[raster_unit(reference, setting) or "m"]
