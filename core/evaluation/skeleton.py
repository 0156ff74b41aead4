"""The main line of a footprint, from top to toe, and the branches that leave it."""

from dataclasses import dataclass

import numpy as np

from lapilli.core.evaluation.footprints import Cells
from lapilli.core.evaluation.graph import CellGraph, Nodes
from lapilli.core.evaluation.lines import CORNER_REACH, Line, corner_length, straight_axis
from lapilli.core.grid import Floats, Grid

# A branch ends a full width from the middle line and then this much further. Less is a wiggle of the boundary.
_BRANCH_METRES, _BRANCH_CELLS = 20.0, 3
# Branches of branches are followed this deep, which bounds the time that a maze of channels takes.
_BRANCH_ORDERS = 8
# The toe is both far from the top and low. Lowness weighs more, or a second head would win.
_LOWNESS_WEIGHT = 3


@dataclass(frozen=True)
class Branch:
    points: Floats
    """Its line, in the direction of flow."""
    feeds: bool
    """Whether it is a tributary, not a lobe."""


class Skeleton:
    """The lines of one flow, from its cells, their distances from its boundary and, if known, their heights."""

    def __init__(self, cells: Cells, grid: Grid, depth: Floats, elevations: Floats | None) -> None:
        self.graph, self._depth = CellGraph.of(cells, grid), depth
        self.heights = None if elevations is None else _known_heights(self.graph, elevations)
        self.branches: list[Branch] = []
        cell = max(grid.cell_width, grid.cell_height)
        self.shortest_branch = max(_BRANCH_METRES, _BRANCH_CELLS * cell)

        # What the lines hold is kept at the cells that they pass through.
        self._owner, self._station = np.full(cells.size, -1), np.zeros(cells.size)
        self._points, self._heading = np.zeros((cells.size, 2)), np.zeros((cells.size, 2))

        way = _main_way(self.graph, depth, self.heights)
        places, self.main = self._main_line(way, cell)
        self._lay(way[places], self.main.points, self.main.heading, self.main.along)
        widths = np.array([depth[way[: places[0] + 1]].max(), depth[way[places[-1] :]].max()])
        self._limits = -widths[0], self.main.along[-1] + widths[1]
        self._foot = self._grow(way[places[[0, -1]]], widths)

    @property
    def line_of(self) -> Nodes:
        """Each cell's nearest line: 0 for the main one, then the branches from 1."""
        return self._owner[self._foot]

    @property
    def stations(self) -> Floats:
        """Where each cell's cross-section meets its line, in metres from the start of the main one."""
        foot = self._foot
        return self._station[foot] + ((self.graph.points - self._points[foot]) * self._heading[foot]).sum(
            axis=1
        )

    def _main_line(self, way: Nodes, cell: float) -> tuple[Nodes, Line]:
        """The line without its corners, and the places of its points along the way."""
        points, depth = self.graph.points[way], self._depth[way]
        kept = np.arange(corner_length(points, depth), way.size - corner_length(points[::-1], depth[::-1]))
        if kept.size < max(3, depth.max() / cell):
            axis = straight_axis(self.graph.points, self.heights, points[-1] - points[0])
            return np.array([depth.argmax()]), axis
        span = max(2.0, 0.7 * float(depth[kept].mean()) / cell)
        return kept, Line.through(self.graph.ridge(way[kept], self._depth), span)

    def _lay(self, nodes: Nodes, points: Floats, heading: Floats, station: Floats) -> None:
        self._owner[nodes] = len(self.branches)
        self._points[nodes], self._heading[nodes], self._station[nodes] = points, heading, station

    def _grow(self, ends: Nodes, half_widths: Floats) -> Nodes:
        """Add branches until no cell sticks out far. Gives each cell's nearest on the lines."""
        reach = 2 * self._depth + self.shortest_branch
        # The corners that the main line left out are no branches.
        for end, half_width in zip(ends, half_widths, strict=True):
            near = np.hypot(*(self.graph.points - self.graph.points[end]).T) <= half_width
            reach[near] = np.maximum(reach[near], (CORNER_REACH + 0.75) * half_width + self.shortest_branch)
        for rounds_left in range(_BRANCH_ORDERS, -1, -1):
            laid = np.flatnonzero(self._owner >= 0)
            distance, foot = self.graph.spread(laid)
            far = np.flatnonzero(distance > reach[foot])
            if not (far.size and rounds_left):
                break
            _, onward = self.graph.middle_ways(laid, self._depth)
            ranked = np.argsort(-distance[far], kind="stable")
            _, firsts = np.unique(self.graph.patches(far)[ranked], return_index=True)
            for tip in far[ranked[np.sort(firsts)]]:
                if (nodes := _follow(onward, tip)).size > 1:
                    self._add_branch(nodes[::-1])
                    onward[nodes] = -1
        return foot

    def _add_branch(self, nodes: Nodes) -> None:
        """Measure a branch from its junction: back for a tributary, on for a lobe, squeezed to fit the track."""
        junction, tip = nodes[0], nodes[-1]
        line = Line.through(np.vstack([self._points[junction], self.graph.points[nodes[1:]]]), 2)
        rise = 0.0 if self.heights is None else self.heights[tip] - self.heights[junction]
        feeds = bool(rise > 0 if rise else (line.points[-1] - line.points[0]) @ self._heading[junction] < 0)
        start, sign = self._station[junction], -1 if feeds else 1
        room = abs(self._limits[0 if feeds else 1] - start)
        station = start + sign * line.along * room / max(room, line.along[-1], 1e-9)
        self.branches.append(Branch(line.points[::sign], feeds))
        self._lay(nodes[1:], line.points[1:], sign * line.heading[1:], station[1:])


def _follow(onward: Nodes, start: int) -> Nodes:
    nodes = [start]
    while onward[nodes[-1]] >= 0:
        nodes.append(onward[nodes[-1]])
    return np.array(nodes)


def _known_heights(graph: CellGraph, heights: Floats) -> Floats | None:
    """The heights with voids filled from the nearest cell, or None if they show no slope."""
    known = np.flatnonzero(np.isfinite(heights))
    if not known.size or not np.ptp(heights[known]):
        return None
    return heights if known.size == heights.size else heights[graph.spread(known)[1]]


def _main_way(graph: CellGraph, depth: Floats, heights: Floats | None) -> Nodes:
    """The cells from top to toe."""
    if heights is None:
        one_end = int(graph.spread(depth.argmax())[0].argmax())
        top, toe = sorted([one_end, int(graph.spread(one_end)[0].argmax())])
        _, onward = graph.middle_ways(toe, depth)
    else:
        distance, _ = graph.spread(heights.argmax())
        toe = int(np.argmax(distance / distance.max() - _LOWNESS_WEIGHT * heights / np.ptp(heights)))
        cost, onward = graph.middle_ways(toe, depth)
        top = int(np.argmax(np.where(heights == heights.max(), cost, -1)))
    return _follow(onward, top)
