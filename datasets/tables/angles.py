"""Longitudes and latitudes as a field book or a handheld GPS has them."""

import re
from collections.abc import Sequence
from typing import Any

from lapilli.datasets.tables import names

_NUMBER = r"\d+(?:[.,]\d+)?"
_ANGLE = re.compile(
    rf"(?P<before>[-+NSEW]?) *(?P<degrees>{_NUMBER})"
    rf"(?:[°º: ] *(?:(?P<minutes>{_NUMBER})(?:['’′: ] *(?:(?P<seconds>{_NUMBER})['’′\"”″]*)?)?)?)?"
    r" *(?P<after>[NSEW]?)"
)


def _degrees(cell: Any) -> float | None:
    """
    >>> _degrees("40°45'36\\"N"), _degrees("W 14 30,0"), _degrees("21.24 S"), _degrees("40°75'")
    (40.76, -14.5, -21.24, None)
    """
    if not isinstance(cell, str) or not (match := _ANGLE.fullmatch(cell.strip().upper())):
        return None
    parts = [float(part.replace(",", ".")) for part in match.group("degrees", "minutes", "seconds") if part]
    side = match["before"] + match["after"]
    # With neither a hemisphere nor a sign of degrees, 14 025 may have a space between its thousands.
    unsure = len(side) > 1 or not (side.isalpha() or set(cell) & set("°º:"))
    in_range = parts[0] <= 360 and all(part < 60 for part in parts[1:])
    if unsure or not in_range or any(part % 1 for part in parts[:-1]):
        return None
    size = sum(part / 60**place for place, part in enumerate(parts))
    return -size if side in ("-", "S", "W") else size


def with_decimal_degrees(name: str, cells: Sequence[Any]) -> Sequence[Any]:
    """A column with its angles as numbers, if its name says longitude or latitude."""
    if not set(names.words(name)) & {*names.LONGITUDE, *names.LATITUDE}:
        return cells
    if all(_degrees(cell) is None for cell in cells[:200]):
        return cells
    return [cell if (angle := _degrees(cell)) is None else angle for cell in cells]
