"""The plain middle of a long text table, kept as bytes: a Python string for each cell costs far more."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

MARGIN = 250
"""Lines at each end that may hold anything. As many plain ones again are read with them, to find the layout."""
_WIDEST = 64
# That of NumPy's reader.
_ENCODING = "latin-1"
# Below 2**53 both the digits and the power of ten are exact, so their quotient is rounded as `float` would.
_MOST_DIGITS = 15
_POWERS = 10.0 ** np.arange(_WIDEST + 1)
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)


class Packed(Sequence[str]):
    """A column of Latin-1 cells in one array."""

    def __init__(self, cells: NDArray[np.bytes_]) -> None:
        self.cells = cells

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, which: Any) -> Any:
        found = self.cells[which]
        if isinstance(found, bytes):
            return found.decode(_ENCODING)
        return [cell.decode(_ENCODING) for cell in found.tolist()]

    def __iter__(self) -> Iterator[str]:
        return iter(self[:])

    def joined(self) -> str:
        return self.cells.tobytes().decode(_ENCODING)

    def all_alike(self) -> bool:
        """Whether the cells differ in nothing but their digits."""
        shapes = self.cells.tobytes().translate(_ZEROS)
        return shapes == shapes[: self.cells.itemsize] * len(self)

    def halves(self, mark: str) -> Iterator[tuple[list[str], NDArray[np.intp]]]:
        """Before and after the first mark: the different texts, and which of them each cell has."""
        for half in np.char.partition(self.cells, mark.encode()).T[::2]:
            texts, which = np.unique(half, return_inverse=True)
            yield Packed(texts)[:], which

    def decimals(self, mark: str) -> NDArray[np.float64]:
        """The cells that are digits with at most a minus sign and one decimal mark. NaN for all others."""
        places = np.ascontiguousarray(self.cells.view(np.uint8).reshape(len(self), -1).T)
        whole = np.zeros(len(self))
        digits, marks, decimals = np.zeros((3, len(self)), np.uint8)
        for characters in places:
            value = characters - np.uint8(ord("0"))
            is_digit = (value < 10).view(np.uint8)
            whole *= 1 + 9 * is_digit
            whole += value * is_digit
            digits += is_digit
            decimals += is_digit & marks
            marks += characters == ord(mark)
        negative = places[0] == ord("-")
        lengths = (places > 0).sum(axis=0, dtype=np.uint8)
        plain = (
            (digits + marks + negative == lengths) & (marks <= 1) & (digits >= 1) & (digits <= _MOST_DIGITS)
        )
        return np.where(plain, np.where(negative, -whole, whole) / _POWERS[decimals], np.nan)


@dataclass(frozen=True)
class Middle:
    """Consecutive lines that are rows of data on their face."""

    numbers: range
    """As an editor numbers them."""
    columns: list[NDArray[np.bytes_]]

    def between(self, position: int, ends: Sequence[str], above: int) -> Sequence[str]:
        """A whole column, given its cells from both ends of the file, of which so many lie above."""
        middle = self.columns[position]
        if max(map(len, ends)) > _WIDEST or max("".join(ends), default="") > "\xff":
            return [*ends[:above], *Packed(middle), *ends[above:]]
        outer = np.array([cell.encode(_ENCODING) for cell in ends])
        return Packed(np.concatenate([outer[:above], middle, outer[above:]]))


def _initials(column: NDArray[np.bytes_]) -> bytes:
    return column.astype("S1").tobytes()


def _read_columns(lines: Sequence[str], separator: str) -> list[NDArray[np.bytes_]]:
    """Raises ValueError unless every line has as many cells, all of them short and in Latin-1."""
    load = partial(np.loadtxt, comments=None, delimiter=separator.strip(" ") or None, quotechar='"')
    # Room for the widest cell in every column would take several times the memory.
    sample: NDArray[Any] = load(lines[::50], f"S{_WIDEST}", ndmin=2)
    usual = np.strings.str_len(sample).max(axis=0)
    for spare in (4, _WIDEST):
        sizes = np.minimum(usual + spare, _WIDEST)
        columns = load(lines, [("", f"S{size}") for size in sizes], unpack=True, ndmin=1)
        longest = [np.strings.str_len(column).max(initial=1) for column in columns]
        if (longest < sizes).all():
            return [column.astype(f"S{size}") for column, size in zip(columns, longest, strict=True)]
    raise ValueError("A cell was cut short")


def find_middle(lines: Sequence[str], separator: str) -> Middle | None:
    """None unless, within the margins, every line is plainly a row of the same table."""
    if len(lines) < 5 * MARGIN or not lines[MARGIN].strip():
        return None
    try:
        columns = _read_columns(lines[MARGIN:-MARGIN], separator)
    except ValueError:
        return None
    columns = [np.strings.lstrip(cells, b" ") if b" " in _initials(cells) else cells for cells in columns]
    # NumPy passes over empty lines, and keeps a quotation mark that follows a space.
    if len(columns[0]) != len(lines) - 2 * MARGIN or any(b'"' in _initials(cells) for cells in columns):
        return None
    # A line that starts otherwise may be blank, or a comment.
    if not (b"0" + _initials(columns[0])).translate(None, b"-+.").isalnum():
        return None
    numbers = range(2 * MARGIN + 1, len(lines) - 2 * MARGIN + 1)
    return Middle(numbers, [cells[MARGIN:-MARGIN] for cells in columns])
