"""Reading monitoring tables and earthquake catalogues into one record."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lapilli.core.errors import InputError, listing
from lapilli.core.eruption.alignment import Readings, align, known_at, span_of
from lapilli.core.eruption.record import Monitoring, Times, time_of
from lapilli.core.work import Note, no_note
from lapilli.datasets.eruption.catalogue import is_catalogue, read_catalogue
from lapilli.datasets.files import PART, WORKBOOK_SUFFIXES, split_part
from lapilli.datasets.limits import require_memory
from lapilli.datasets.tables.columns import timestamps
from lapilli.datasets.tables.reader import Table, read_table, table_of
from lapilli.settings.eruption import Preparation, Sources

MOST_STEPS = 2_000_000
MOST_VARIABLES = 500
_BYTES_PER_VALUE = 180
"""A variable's step as it is held, with its rolling features."""
_LONG_SILENCE = np.timedelta64(366, "D")


@dataclass(frozen=True)
class Dated:
    """A table with the time of each row."""

    table: Table
    times: Times
    time_columns: list[str]
    label: str = ""

    @classmethod
    def of(cls, table: Table, settings: Sources, label: str = "") -> "Dated":
        if not len(table):
            raise InputError(f"{table.source} has column names but no rows. Check the file.", table.setting)
        name = settings.time and table.find(settings.time)
        return cls(table, *timestamps(table, name, settings.date_order), label)

    def order(self) -> np.ndarray:
        """The rows in order of time, once no time is repeated."""
        order = np.argsort(self.times, kind="stable")
        if len(twice := self.times[order][1:][np.diff(self.times[order]) == np.timedelta64(0, "s")]):
            problem = "is repeated. Keep one row for each time; give a list of earthquakes with --catalogue."
            raise self.table.fault(self.time_columns[0], np.isin(self.times, twice), problem)
        return order


def open_series(settings: Sources) -> list[Dated]:
    opened = []
    for reference in settings.series:
        path, sheet = split_part(reference)
        if settings.sheet and not sheet and path.suffix.lower() in WORKBOOK_SUFFIXES:
            reference, sheet = f"{path}{PART}{settings.sheet}", settings.sheet
        opened.append(Dated.of(read_table(reference, "series"), settings, sheet or Path(path).stem))
    return opened


def _variables(dated: Dated, skipped: str | None, note: Note) -> Iterator[Readings]:
    table, order = dated.table, dated.order()
    if (silent := np.diff(dated.times[order]) > _LONG_SILENCE).any():
        note(f"{table.source}: over a year without readings before {table.where(order[1:][silent])}.")
    names = [name for name in table.names if name not in (*dated.time_columns, skipped)]
    if words := [name for name in names if table.kind(name) in ("text", "date")]:
        note(f"{table.source}: left out {listing(words)}, which hold no numbers.")
    for name in names:
        if name not in words:
            values = table.numbers(name)[order]
            known = np.isfinite(values)
            yield Readings(name, dated.times[order][known], values[known])


def _joined(parts: Sequence[Readings]) -> Readings | None:
    """Columns of one name as one variable, if their files continue each other or agree where they overlap."""
    filled = sorted((part for part in parts if len(part.times)), key=lambda part: part.times[0])
    whole = (filled or parts)[0]
    for part in filled[1:]:
        old, new = whole.times >= part.times[0], part.times <= whole.times[-1]
        old &= whole.times <= part.times[-1]
        pairs = (whole.times[old], part.times[new]), (whole.values[old], part.values[new])
        if not all(np.array_equal(*pair) for pair in pairs):
            return None
        whole = Readings(
            whole.name, np.r_[whole.times, part.times[~new]], np.r_[whole.values, part.values[~new]]
        )
    return whole


def _merge(tables: Sequence[Dated], state: str | None, note: Note) -> list[Readings]:
    named: dict[str, list[tuple[str, Readings]]] = defaultdict(list)
    for dated in tables:
        for readings in _variables(dated, state and dated.table.find(state), note):
            named[readings.name.casefold()].append((dated.label, readings))
    variables = []
    for found in named.values():
        if whole := _joined([readings for _, readings in found]):
            variables.append(whole)
            continue
        apart = [replace(readings, name=f"{readings.name} ({label})") for label, readings in found]
        if len({readings.name for readings in apart}) < len(apart):
            raise InputError(f"Two tables give different values of {apart[0].name}. Rename one.", "series")
        note(
            f"'{found[0][1].name}' differs between tables, so it is kept as {listing(r.name for r in apart)}."
        )
        variables += apart
    return variables


def _pick(variables: list[Readings], wanted: Sequence[str], setting: str) -> list[Readings]:
    """The variables under the names wanted, which may differ from the files' in case and punctuation."""
    by_name = {readings.name: readings for readings in variables}
    headers = table_of(dict.fromkeys(by_name, ()), "")
    found = {name: headers.find(name) for name in wanted}
    if missing := [f"'{name}'" for name, own in found.items() if own is None]:
        raise InputError(
            f"The series lack {listing(missing, 40)}. They have {listing(by_name, 40) or 'no variable'}. "
            "Add each missing column, with empty cells if it was not measured.",
            setting,
        )
    return [replace(by_name[str(own)], name=name) for name, own in found.items()]


def _last_past_row(tables: Sequence[Dated], settings: Preparation) -> np.datetime64 | None:
    """Empty last rows are readings that failed, unless they only wait for today or later."""
    past = [np.sort(dated.times[dated.times < np.datetime64("today")])[-2:] for dated in tables]
    ends = (known_at(times, settings.step, settings.stamps == "end")[-1] for times in past if len(times))
    return max(ends, default=None)


def _check_size(variables: list[Readings], settings: Preparation, until: np.datetime64 | None = None) -> None:
    if not any(len(readings.times) for readings in variables):
        raise InputError("The series hold no numbers. Give a column of readings beside the dates.", "series")
    if len(variables) > MOST_VARIABLES:
        raise InputError(
            f"There are {len(variables):,} variables, and the limit is {MOST_VARIABLES}. Pick some.",
            "variables",
        )
    first, count = span_of(variables, settings.step, settings.stamps == "end", until)
    period = f"from {time_of(first, settings.step)} to {time_of(first + count - 1, settings.step)}"
    remedy = "Look for a mistyped date, or use fewer variables or a shorter period."
    if count > MOST_STEPS:
        raise InputError(
            f"The series run {period}, over the limit of {MOST_STEPS:,} steps. {remedy}", "series"
        )
    require_memory(count * len(variables) * _BYTES_PER_VALUE, f"A record {period}", remedy, "series")


def read_monitoring(
    settings: Preparation,
    tables: Sequence[Dated],
    state: str | None = None,
    note: Note = no_note,
    trained_on: Sequence[str] = (),
) -> Monitoring:
    """Join the opened series and the catalogues. A `state` column is no variable.

    A forecast passes the variables that its model was `trained_on`, all of which must be there.
    """
    listed: list[Dated] = []
    series: list[Dated] = []
    for dated in tables:
        (listed if is_catalogue(dated.table, dated.times, dated.time_columns) else series).append(dated)
    for dated in listed:
        note(f"{dated.table.source} has magnitudes at odd times, so it is read as an earthquake catalogue.")
    variables = _merge(series, state, note)
    listed += [Dated.of(read_table(reference, "catalogue"), settings) for reference in settings.catalogue]
    everything = [*tables, *listed]
    if settings.time and not any(dated.table.find(settings.time) for dated in everything):
        everything[0].table.column(settings.time, "time")
    filters = ("min_magnitude", "min_depth", "max_depth", "max_distance")
    idle = [name for name in filters if getattr(settings, name) is not None]
    if idle and not listed and not trained_on:
        raise InputError("This filters earthquakes. Give their list with --catalogue.", idle[0])
    ends = [dated.times.max() for dated in listed]
    if any(len(readings.times) for readings in variables):
        first, count = span_of(variables, settings.step, settings.stamps == "end")
        ends.append(time_of(first + count - 1, settings.step)[()])
    for index, dated in enumerate(listed):
        name = f"earthquake{index + 1 if index else ''}"
        catalogue = read_catalogue(dated.table, dated.times, name, settings, note)
        _check_size([Readings(name, np.array([dated.times.min(), max(ends)]), np.zeros(2))], settings)
        variables += catalogue.readings(settings.step, max(ends))
    for text in (text for dated in everything for text in dated.table.notes):
        note(text)
    if trained_on or settings.variables:
        variables = _pick(
            variables, trained_on or settings.variables, "series" if trained_on else "variables"
        )
    if not trained_on and (empty := [readings.name for readings in variables if not len(readings.times)]):
        note(f"Left out {listing(empty)}, which have no values.")
        variables = [readings for readings in variables if len(readings.times)]
    until = _last_past_row(tables, settings) if trained_on else None
    _check_size(variables, settings, until)
    if len(names := {readings.name for readings in variables}) < len(variables):
        raise InputError(f"A column is named like a catalogue's variable, among {listing(names)}. Rename it.")
    return align(variables, settings.step, settings.max_gap, settings.stamps == "end", until)
