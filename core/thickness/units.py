"""The units in which thicknesses are given."""

from typing import Literal

ThicknessUnit = Literal["mm", "cm", "dm", "m", "in", "ft"]
METRES_PER_UNIT: dict[str, float] = {"mm": 0.001, "cm": 0.01, "dm": 0.1, "m": 1.0, "in": 0.0254, "ft": 0.3048}


def conversion(source: str, target: str) -> float:
    """The factor that turns a thickness in `source` into one in `target`.

    >>> conversion("m", "cm")
    100.0
    """
    return METRES_PER_UNIT[source] / METRES_PER_UNIT[target]
