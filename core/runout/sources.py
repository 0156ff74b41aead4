"""Where flows start: mapped slides that fail in every run, or slides drawn anew in each."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lapilli.core.errors import InputError
from lapilli.core.grid import Floats, Grid
from lapilli.core.runout.layout import RELEASE, Heights, Records

Cells = NDArray[np.int64]

DEFAULT_DEPTH = 1.0
DEEPEST_SLIDE = 200.0
ZONE_SIDE = 200.0
"""Drawn slides are accounted for by squares of about this many metres."""


class Sources(Protocol):
    @property
    def names(self) -> list[str]: ...

    @property
    def places(self) -> Cells:
        """One cell of each source, to show where it is."""
        ...

    def slides(self, seed: int, runs: range) -> tuple[Records, NDArray[np.int64]]:
        """The slides' cells, and for each run where its own start and stop among them."""
        ...

    def deepened(self, fall: Heights) -> "Sources":
        """The sources under a new fall. Those that take their depth from the cover get the fall with it."""
        ...


def _slides(cells: Cells, source: ArrayLike, depth: ArrayLike, columns: int) -> Records:
    slides = np.empty(len(cells), RELEASE)
    slides["row"], slides["column"] = np.divmod(cells, columns)
    slides["source"], slides["depth"] = source, depth
    return slides


def _under(slides: Records, fall: Heights) -> Records:
    deeper = slides.copy()
    deeper["depth"] += fall[slides["row"], slides["column"]]
    return deeper


def check_depths(depths: ArrayLike) -> None:
    """NaN is allowed: it stands for the thickness of the cover."""
    depths = np.asarray(depths)
    if (bad := depths[(depths <= 0) | (depths > DEEPEST_SLIDE)]).size:
        raise InputError(
            f"A source is {bad[0]:g} m deep. Give depths in metres, above 0 and up to {DEEPEST_SLIDE:g}.",
            "source_depth",
        )


def square_cells(row: ArrayLike, column: ArrayLike, size: float, grid: Grid) -> Cells:
    """For each fractional position, the block of cells that best fits a square of `size` metres around it.

    A block has at least one cell. Those off the grid are -1.

    >>> square_cells([1.5], [2.5], 15, Grid(3, 4, step_x=5, step_y=5)).tolist()
    [[1, 2, 3, 5, 6, 7, 9, 10, 11]]
    """
    rows, columns = (
        np.floor(np.asarray(centre)[:, None] - (count - 1) / 2).astype(np.int64) + np.arange(count)
        for centre, cell in ((row, grid.cell_height), (column, grid.cell_width))
        for count in [max(int(size / cell + 0.5), 1)]
    )
    rows, columns = rows[:, :, None], columns[:, None, :]
    inside = (rows >= 0) & (rows < grid.rows) & (columns >= 0) & (columns < grid.columns)
    return np.where(inside, rows * grid.columns + columns, -1).reshape(len(inside), -1)


@dataclass(frozen=True)
class MappedSources:
    names: list[str]
    places: Cells
    cells: Records

    @classmethod
    def of(cls, names: list[str], cells: list[Cells], depths: list[ArrayLike], grid: Grid) -> "MappedSources":
        """Sources from the flat cells and the depth or depths of each. A shared cell fails only once."""
        parts = [
            _slides(own, index, depth, grid.columns)
            for index, (own, depth) in enumerate(zip(cells, depths, strict=True))
        ]
        slides = np.concatenate(parts)
        check_depths(slides["depth"])
        # In the order of the cells, so that the order of a file's features does not change the map.
        deepest_first = np.argsort(-slides["depth"], kind="stable")
        _, first = np.unique(np.concatenate(cells)[deepest_first], return_index=True)
        return cls(names, np.array([own[len(own) // 2] for own in cells]), slides[deepest_first[first]])

    def slides(self, seed: int, runs: range) -> tuple[Records, NDArray[np.int64]]:
        return self.cells, np.tile(np.array([0, len(self.cells)], np.int64), (len(runs), 1))

    def deepened(self, fall: Heights) -> "MappedSources":
        return replace(self, cells=_under(self.cells, fall))


@dataclass(frozen=True)
class DrawnSources:
    """Slides whose centres are drawn in each run, with chances in proportion to a susceptibility."""

    names: list[str]
    places: Cells
    grid: Grid
    candidates: Cells
    zones: NDArray[np.int32]
    cumulative: Floats
    count: int
    size: float
    depth: float
    fall: Heights | None = None

    @classmethod
    def of(cls, susceptibility: Heights, grid: Grid, count: int, size: float, depth: float) -> "DrawnSources":
        """`count` slides of `size` metres in each run, centred where the susceptibility is above 0."""
        check_depths(depth)
        candidates = np.flatnonzero(susceptibility > 0)
        row, column = np.divmod(candidates, grid.columns)
        zone_row = row // max(round(ZONE_SIDE / grid.cell_height), 1)
        zone = zone_row * grid.columns + column // max(round(ZONE_SIDE / grid.cell_width), 1)
        _, first, zones, sizes = np.unique(zone, return_index=True, return_inverse=True, return_counts=True)
        middles = np.argsort(zones, kind="stable")[np.cumsum(sizes) - (sizes + 1) // 2]
        names = [f"zone {number}" for number in range(1, len(first) + 1)]
        cumulative = np.cumsum(susceptibility.ravel()[candidates], dtype=float)
        return cls(
            names,
            candidates[middles],
            grid,
            candidates,
            zones.astype(np.int32),
            cumulative,
            count,
            size,
            depth,
        )

    def slides(self, seed: int, runs: range) -> tuple[Records, NDArray[np.int64]]:
        drawn = [self._draw(np.random.default_rng([seed, run])) for run in runs]
        ends = np.cumsum([0, *map(len, drawn)], dtype=np.int64)
        return np.concatenate(drawn), np.column_stack([ends[:-1], ends[1:]])

    def _draw(self, random: np.random.Generator) -> Records:
        chosen = np.searchsorted(self.cumulative, random.random(self.count) * self.cumulative[-1])
        row, column = np.divmod(self.candidates[chosen], self.grid.columns)
        blocks = square_cells(row + 0.5, column + 0.5, self.size, self.grid)
        cells, first = np.unique(blocks, return_index=True)
        zones = self.zones[chosen[first // blocks.shape[1]]]
        slides = _slides(cells[cells >= 0], zones[cells >= 0], self.depth, self.grid.columns)
        return slides if self.fall is None else _under(slides, self.fall)

    def deepened(self, fall: Heights) -> "DrawnSources":
        return replace(self, fall=fall)
