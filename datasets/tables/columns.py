"""Which columns of a table hold the coordinates, the dates and the thickness."""

from collections.abc import Sequence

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
    # E and N are too common as parts of names, as in tilt_N.
    partial = [
        name for word in usual if word not in "en" for name in table.names if word in names.words(name)
    ]
    return list(dict.fromkeys(whole + partial))


def _first(table: Table, usual: Sequence[str], *kinds: str) -> str | None:
    return next((name for name in _like(table, usual) if table.kind(name) in kinds), None)


def coordinate_columns(table: Table) -> tuple[str, str] | None:
    """The columns of x and y. Whole names come before parts of names, and projected before geographic."""
    pairs = [
        (x, y)
        for across, up in ((names.X, names.Y), (names.LONGITUDE, names.LATITUDE))
        if (x := _first(table, across, "number")) and (y := _first(table, up, "number")) and x != y
    ]
    whole = [pair for pair in pairs if names.simplified(names.split_unit(pair[0])[0]) in names.ALL]
    return next(iter(whole or pairs), None)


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


def _calendar_dates(table: Table, parts: Sequence[str], setting: str | None) -> NDArray[np.datetime64]:
    joined = ["-".join(cells) for cells in zip(*(table.text(part) for part in parts), strict=True)]
    label = ", ".join(parts)
    return Table(table.source, {label: joined}, table.rows, table.setting).dates(
        label, "year-first", setting, True
    )


def _clock_times(table: Table, name: str, setting: str | None) -> NDArray[np.timedelta64]:
    times = [(0, 0) if is_missing(text) else clock(text.lower()) for text in table.text(name)]
    if None in times:
        raise table.fault(name, [not time for time in times], "is not a time. Write it as 14:30.", setting)
    return np.array([time[0] - (time[1] or 0) for time in times if time], dtype="timedelta64[s]")


def timestamps(
    table: Table, name: str | None = None, order: Order | None = None, setting: str | None = None
) -> tuple[NDArray[np.datetime64], list[str]]:
    """The time of every row, and the columns that gave it.

    They are a column of dates, or of years, months and days, and perhaps one with the time of day.
    """
    name = table.column(name, setting) if name else date_column(table)
    parts = [part for usual in names.CALENDAR if (part := table.find(*usual))]
    if len(parts) == 3 and (name is None or name in parts or name == table.find(*names.CLOCK)):
        times, used = _calendar_dates(table, parts, setting), parts
    elif name:
        times, used = table.dates(name, order, setting, required=True), [name]
    else:
        raise InputError(
            f"{table.source} has no column of dates among {listing(table.names)}. Name one 'date'.",
            setting or table.setting,
        )
    hours = table.find(*names.CLOCK)
    if hours and hours not in used and (times == times.astype("datetime64[D]")).all():
        return times + _clock_times(table, hours, setting), [*used, hours]
    return times, used
