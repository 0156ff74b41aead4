"""Which columns of a table hold the coordinates, the dates and the thickness."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lapilli.core.errors import InputError, listing
from lapilli.datasets.tables import names
from lapilli.datasets.tables.dates import Order, clock
from lapilli.datasets.tables.numbers import is_missing
from lapilli.datasets.tables.reader import Table


def _like(table: Table, usual: Sequence[str]) -> list[str]:
    """The columns with a usual name, then those with one among their words, such as X_UTM33N."""
    whole = [name for word in usual if (name := table.find(word))]
    partial = [name for word in usual for name in table.names if word in names.words(name)]
    return list(dict.fromkeys(whole + partial))


def _first(table: Table, usual: Sequence[str], *kinds: str) -> str | None:
    return next((name for name in _like(table, usual) if table.kind(name) in kinds), None)


def coordinate_columns(table: Table) -> tuple[str, str] | None:
    """The columns of x and y. Whole names come before parts of names, and projected before geographic."""

    def whole(name: str) -> bool:
        return names.simplified(names.split_unit(name)[0]) in names.ALL

    candidates = [(_first(table, names.X, "number"), _first(table, names.Y, "number"))]
    # N also numbers the rows, so it is a northing only with E, and only if there is no second N.
    if not table.find("n_2"):
        candidates.append((table.find("e"), table.find("n")))
    # Beside lat_min, lat_deg holds only the whole degrees.
    if not table.find("lat_min", "latitude_minutes"):
        candidates.append((_first(table, names.LONGITUDE, "number"), _first(table, names.LATITUDE, "number")))
    pairs = [
        (x, y) for x, y in candidates if x and y and x != y and table.kind(x) == table.kind(y) == "number"
    ]
    return next((pair for pair in pairs if whole(pair[0])), pairs[0] if pairs else None)


def in_degrees(table: Table, x: str, y: str) -> bool:
    """Whether two columns are longitude and latitude by their names, and their values allow it."""
    if table.column(x) not in _like(table, names.LONGITUDE) or table.column(y) not in _like(
        table, names.LATITUDE
    ):
        return False
    return not ((np.abs(table.numbers(x)) > 360).any() or (np.abs(table.numbers(y)) > 90).any())


def thickness_column(table: Table) -> str | None:
    return _first(table, names.THICKNESS, "number")


def type_column(table: Table) -> str | None:
    return _first(table, names.TYPE, "text")


def date_column(table: Table) -> str | None:
    """The column of dates. With a usual name, it may also hold numbers such as 20240131."""
    return (
        _first(table, names.DATE, "date")
        or next((name for name in table.names if table.kind(name) == "date"), None)
        or next((name for word in names.DATE if (name := table.find(word))), None)
    )


def start_end_columns(table: Table) -> tuple[str | None, str | None]:
    """The columns in which events start and end: by their names, or else the first two of dates."""
    start, end = (
        _first(table, usual, "date")
        or table.find(*usual, *(f"{word} {part}" for word in usual for part in ("date", "time")))
        for usual in (names.START, names.END)
    )
    others = (name for name in table.names if name not in (start, end) and table.kind(name) == "date")
    if start:
        return start, end
    return next(others, None), end or next(others, None)


def _part(table: Table, usual: Sequence[str]) -> str | None:
    """The leftmost column with a usual name, since MM and mm are the month and the minute in either order."""
    named = (name for word in usual for name in table.names if names.simplified(name) == word)
    return next(named, None) or table.find(*usual)


def calendar_columns(table: Table) -> list[str]:
    """The columns of year, month and day, or of year and day of the year. Empty if one is lacking."""
    for usual in (names.CALENDAR, (names.CALENDAR[0], names.DAY_OF_YEAR)):
        if len(parts := [part for words in usual if (part := _part(table, words))]) == len(usual):
            return parts
    return []


def _clock_columns(table: Table, taken: Sequence[str]) -> list[str]:
    """A column with the time of day, or one of hours and those of minutes and seconds that follow it."""
    written = (
        name for name in _like(table, names.CLOCK) if any(":" in str(c) for c in table.cells[name][:1])
    )
    found = (name for name in (table.find(*names.CLOCK), *written) if name and name not in taken)
    if not (hours := next((name for name in found if table.kind(name) != "date"), None)):
        return []
    parts = [hours]
    following = table.names[table.names.index(hours) + 1 :]
    for name, usual in zip(following, (names.MINUTE, names.SECOND), strict=False):
        # A second mm is called mm_2. Beside Max, Min is a reading.
        word = names.simplified(name.removesuffix("_2"))
        if table.kind(hours) != "number" or word not in usual or (word == "min" and table.find("max")):
            break
        parts.append(name)
    return parts


def _joined(table: Table, parts: Sequence[str], mark: str, digits: int) -> tuple[Table, str]:
    """Several columns as a table of one, and its name."""
    first, *others = (table.text(part) for part in parts)
    padded = ([_padded(text, digits) for text in column] for column in others)
    label = ", ".join(parts)
    cells = [mark.join(row) for row in zip(first, *padded, strict=True)]
    return replace(table, cells={label: cells}), label


def _padded(text: str, digits: int) -> str:
    """
    >>> _padded("5", 2), _padded("5.25", 2), _padded("mar", 2)
    ('05', '05.25', 'mar')
    """
    return re.sub(r"^\d+", lambda number: number[0].zfill(digits), text)


def _clock_times(table: Table, name: str, setting: str | None) -> NDArray[np.timedelta64]:
    times = [(0, 0) if is_missing(text) else clock(text.lower()) for text in table.text(name)]
    if None in times:
        raise table.fault(name, [not time for time in times], "is not a time. Write it as 14:30.", setting)
    return np.array([time[0] - (time[1] or 0) for time in times if time], dtype="timedelta64[s]")


def timestamps(
    table: Table, name: str | None = None, order: Order | None = None, setting: str | None = None
) -> tuple[NDArray[np.datetime64], list[str]]:
    """The time of every row, and the columns that gave it.

    They are a column of dates, or those of the calendar, and perhaps others with the time of day.
    """
    name = table.column(name, setting) if name else date_column(table)
    used = calendar_columns(table)
    if used and (name is None or name in used or name == table.find(*names.CLOCK)):
        days, label = _joined(table, used, "-", digits=3 if len(used) == 2 else 2)
        times = days.dates(label, "year-first", setting, required=True)
    elif name:
        times, used = table.dates(name, order, setting, required=True), [name]
    else:
        raise InputError(
            f"{table.source} has no column of dates among {listing(table.names)}. Name one 'date'.",
            setting or table.setting,
        )
    if (times == times.astype("datetime64[D]")).all() and (parts := _clock_columns(table, used)):
        return times + _clock_times(*_joined(table, parts, ":", digits=2), setting), [*used, *parts]
    return times, used
