"""The rows of a text file or a sheet, before anything is made of them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from lapilli.core.errors import InputError, listing
from lapilli.datasets.files import WORKBOOK_SUFFIXES
from lapilli.datasets.limits import require_memory, unpacked_size
from lapilli.datasets.tables.layout import SAMPLE_ROWS, Layout, Row, filled, find_layout, is_value, is_word
from lapilli.datasets.tables.numbers import meant_as_number
from lapilli.datasets.tables.packed import Middle, find_middle

MOST_BYTES = 1_000_000_000
"""The largest text file, or workbook once unpacked."""
_MEMORY_PER_BYTE = 14
_MEMORY_PER_CELL = 100
_MEMORY_PER_ROW = 300
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = ("\t", ";", ",", "|", " ")
_SMALLER = "Keep only the columns and rows that you need, or average them over longer times."


@dataclass(frozen=True)
class Cells:
    source: str
    rows: Sequence[Row]
    numbers: Sequence[int]
    """The number of each row in an editor or a spreadsheet."""
    separator: str | None = None
    middle: Middle | None = None
    """Lines that `rows` leaves out."""


def _require_size(path: Path, size: int, memory: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"{path.name} holds {size / 1e9:,.1f} GB and would need about {memory / 1e9:,.0f} GB of memory. "
            f"Tables may hold up to {MOST_BYTES / 1e9:g} GB. {_SMALLER}"
        )
    require_memory(memory, path.name, _SMALLER)


def _split(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _merit(lines: Sequence[str], separator: str) -> tuple[bool, int, int]:
    """Whether a separator splits a header and most rows, and how much it turns into numbers and dates."""
    rows = list(_split(lines, separator))
    width, alike = Counter(map(len, rows)).most_common(1)[0]
    if width < 2:
        return False, 0, 0
    headed = any(len(row) >= width and 2 * sum(map(is_word, row)) > len(row) for row in rows)
    lengths = [
        len(cell.strip()) for row in rows[-20:] for cell in row if meant_as_number(cell) or is_value(cell)
    ]
    return headed, sum(lengths), alike


def _choose_separator(lines: Iterable[str]) -> str:
    sample = list(
        islice((line for line in lines if line.strip() and line[:2] not in ("# ", "% ")), SAMPLE_ROWS)
    )
    if not sample:
        return ","
    merits = {separator: _merit(sample, separator) for separator in _SEPARATORS}
    # Semicolons and bars do not split a whole table by chance, as spaces may.
    if merits[";"][0] or merits["|"][0]:
        del merits[" "]
    best = max(merits, key=merits.__getitem__)
    # Under one name, 1,5 is one number.
    single = not merits[best][0] and best in ", " and len(next(_split(sample, best))) == 1
    return "\t" if single else best


def _read_text_cells(path: Path, pack: bool = True) -> Cells:
    from charset_normalizer import from_bytes

    size = path.stat().st_size
    _require_size(path, size, size * _MEMORY_PER_BYTE)
    # The first encoding that fits wins. Judging samples of the text would misread tables, which are not prose.
    decoded = from_bytes(path.read_bytes(), steps=1, chunk_size=1, cp_isolation=_ENCODINGS).best()
    # DOS ends a file with Ctrl-Z, and a logger that loses power with zeros.
    if decoded is None or "\0" in (text := str(decoded).rstrip("\x1a\0")):
        raise InputError(f"{path.name} is not a text table. Save it as CSV (UTF-8) or as a workbook (.xlsx).")
    # StringIO would take four bytes a character.
    # The empty line at the end is read as a row of its own, unless a quotation mark was left open.
    lines = [*io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8"), "\n"]
    rows, numbers = [], [1]
    try:
        declared = re.fullmatch(r'"?sep=(.)"?\s*', lines[0])
        separator = declared[1] if declared else _choose_separator(lines)
        # Short cells take more memory than the size of the file suggests.
        separators = text.count(separator) if separator != " " else 0
        require_memory(separators * _MEMORY_PER_CELL + len(lines) * _MEMORY_PER_ROW, path.name, _SMALLER)
        middle = find_middle(lines, separator) if pack else None
        skipped = middle.numbers if middle else range(1, 1)
        del lines[skipped.start - 1 : skipped.stop - 1]
        reader = _split(["\n", *lines[1:]] if declared else lines, separator)
        for row in reader:
            rows.append(row)
            numbers.append(reader.line_num + 1 + len(skipped) * (reader.line_num + 1 >= skipped.start))
    except csv.Error:
        rows.append(["unfinished"])
    if rows[-1]:
        raise InputError(
            f'{path.name}, row {numbers[len(rows) - 1]}: a quotation mark (") is never closed, '
            "or a cell is longer than 131,072 characters. Correct the row."
        )
    return Cells(path.name, rows, numbers, separator, middle)


def _middle_is_data(cells: Cells, layout: Layout | None) -> bool:
    """Whether the packed lines lie among rows of data, are as wide as the table, and repeat no header."""
    if cells.middle is None:
        return True
    if layout is None or not layout.body:
        return False
    top, columns, lines = (
        layout.header or cells.rows[layout.body[0]],
        cells.middle.columns,
        cells.middle.numbers,
    )
    around = {lines.start - 1, lines.stop} <= {cells.numbers[index] for index in layout.body}
    repeated = layout.header is not None and (columns[0] == top[0].encode("latin-1", "replace")).any()
    return around and len(top) == len(columns) and not repeated


def read_text(path: Path) -> tuple[Cells, Layout | None]:
    cells = _read_text_cells(path)
    if _middle_is_data(cells, layout := find_layout(cells.rows)):
        return cells, layout
    cells = _read_text_cells(path, pack=False)
    return cells, find_layout(cells.rows)


def _open_workbook(path: Path) -> CalamineWorkbook:
    size = unpacked_size(path)
    _require_size(path, size, 3 * size)
    return CalamineWorkbook.from_path(path)


def _visible_sheets(workbook: CalamineWorkbook) -> list[str]:
    return [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path.name} cannot be read as a workbook ({error}). Save it again, with no password.")


def sheet_names(path: Path) -> list[str]:
    """The visible sheets of a workbook; none for any other file."""
    if path.suffix.lower() not in WORKBOOK_SUFFIXES:
        return []
    try:
        with _open_workbook(path) as workbook:
            return _visible_sheets(workbook)
    except CalamineError as error:
        raise _damaged(path, error) from None


def _sheets_with_tables(
    workbook: CalamineWorkbook,
) -> Iterator[CalamineSheet]:
    """Leaves out empty sheets and those with only remarks."""
    for name in _visible_sheets(workbook):
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        rows = sheet.to_python(nrows=SAMPLE_ROWS)
        if sum(len(filled(row)) > 1 and any(map(is_value, row)) for row in rows) > 1:
            yield sheet


def _choose_sheet(workbook: CalamineWorkbook, path: Path, wanted: str | None) -> CalamineSheet:
    names = _visible_sheets(workbook)
    if wanted:
        for name in workbook.sheet_names:
            if name.strip().casefold() == wanted.strip().casefold():
                return workbook.get_sheet_by_name(name, load_merged_cells=False)
        raise InputError(f"{path.name} has no sheet '{wanted}'. Choose from {listing(names, 20)}.")
    if len(names) > 1 and (tables := list(islice(_sheets_with_tables(workbook), 2))):
        if len(tables) == 1:
            return tables[0]
        raise InputError(
            f"{path.name} has several sheets: {listing(names, 20)}. Name one, as in {path.name}::{names[-1]}"
        )
    return workbook.get_sheet_by_name((names or workbook.sheet_names)[0], load_merged_cells=False)


def read_sheet_cells(path: Path, wanted: str | None) -> Cells:
    try:
        with _open_workbook(path) as workbook:
            sheet = _choose_sheet(workbook, path, wanted)
            source = f"{path.name}::{sheet.name}" if len(workbook.sheet_names) > 1 else path.name
            require_memory(sheet.height * sheet.width * _MEMORY_PER_CELL, source, _SMALLER)
            rows = sheet.to_python()
            first = sheet.start[0] + 1 if sheet.start else 1
    except CalamineError as error:
        raise _damaged(path, error) from None
    return Cells(source, rows, range(first, first + len(rows)))
