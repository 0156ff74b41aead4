"""The plain middle of a long text table, kept as bytes: a Python string for each cell costs far more."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

MARGIN = 250
"""Lines at each end that may hold anything. As many plain ones again are read with them, to find the layout."""
_WIDEST = 64
# Below 2**53 both the digits and the power of ten are exact, so their quotient is rounded as `float` would.
_MOST_DIGITS = 15
_POWERS = 10.0 ** np.arange(_WIDEST + 1)
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)


class Packed(Sequence[str]):
    """A column of UTF-8 cells in one array."""

    def __init__(self, cells: NDArray[np.bytes_]) -> None:
        self.cells = cells

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, which: Any) -> Any:
        found = self.cells[which]
        return found.decode() if isinstance(found, bytes) else list(map(bytes.decode, found.tolist()))

    def __iter__(self) -> Iterator[str]:
        return iter(self[:])

    def all_alike(self) -> bool:
        """Whether the cells differ in nothing but their digits."""
        shapes = self.cells.tobytes().translate(_ZEROS)
        return shapes == shapes[: self.cells.itemsize] * len(self)

    def distinct(self, start: int, stop: int) -> tuple[list[str], NDArray[np.intp]]:
        """The different texts between two places of the cells, and which of them each cell has."""
        parts = self.cells.view(np.uint8).reshape(len(self), -1)[:, start:stop]
        texts, which = np.unique(parts.copy().view(f"S{stop - start}").ravel(), return_inverse=True)
        return Packed(texts)[:], which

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
        encoded, middle = [cell.encode() for cell in ends], self.columns[position]
        if max(map(len, encoded)) > _WIDEST:
            return [*ends[:above], *Packed(middle), *ends[above:]]
        outer = np.array(encoded)
        return Packed(np.concatenate([outer[:above], middle, outer[above:]]))


def find_middle(lines: Sequence[str], separator: str) -> Middle | None:
    """None unless, within the margins, every line has the same number of short, unquoted cells."""
    if len(lines) < 5 * MARGIN or separator == " " or not separator.isascii():
        return None
    text = "".join(lines[MARGIN:-MARGIN])
    if '"' in text or (" " in text and separator + " " in text):
        return None
    data = np.frombuffer(text.encode() + bytes(_WIDEST), np.uint8)
    count, width = len(lines) - 2 * MARGIN, lines[MARGIN].count(separator) + 1
    ends = np.flatnonzero((data == ord(separator)) | (data == ord("\n")))
    if len(ends) != count * width or (data[ends[width - 1 :: width]] != ord("\n")).any():
        return None
    starts = np.r_[0, ends[:-1] + 1].reshape(count, width)
    lengths = ends.reshape(count, width) - starts
    # A line that starts otherwise may be blank, or a comment.
    firsts = data[starts[:, 0]].tobytes().translate(None, b"-+.")
    if lengths.max() > _WIDEST or not lengths[:, 0].all() or (firsts and not firsts.isalnum()):
        return None
    inner = slice(MARGIN, -MARGIN)
    columns = [_gather(data, starts[inner, place], lengths[inner, place]) for place in range(width)]
    return Middle(range(2 * MARGIN + 1, len(lines) - 2 * MARGIN + 1), columns)


def _gather(data: NDArray[np.uint8], starts: NDArray[Any], lengths: NDArray[Any]) -> NDArray[np.bytes_]:
    widest = max(int(lengths.max()), 1)
    cells = sliding_window_view(data, widest).view(f"S{widest}")[starts, 0]
    masks = np.tri(widest + 1, widest, -1, np.uint8).view(f"S{widest}")[lengths, 0]
    return (cells.view(np.uint8) * masks.view(np.uint8)).view(cells.dtype)
