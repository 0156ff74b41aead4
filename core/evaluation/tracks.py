"""Tracks: the line down the middle of each footprint, each cell's place along it, and its branches' tops."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lapilli.core.evaluation.footprints import Cells, Footprints, cells_by_label
from lapilli.core.evaluation.graph import Nodes
from lapilli.core.evaluation.influence import Influence, areas_of_influence
from lapilli.core.evaluation.skeleton import Skeleton
from lapilli.core.grid import Floats, Grid
from lapilli.core.work import Progress, quiet

Heights = NDArray[np.floating[Any]]

_LEAST_HEAD_SLOPE = 0.1


@dataclass(frozen=True)
class Track:
    """Lines are in metres east and south of the grid's corner, and run downhill if `oriented`."""

    line: Floats
    branches: tuple[Floats, ...]
    length: float
    stations: NDArray[np.float32]
    """Metres along the track, from 0 to `length`, of each of the flow's cells."""
    toe_heading: Floats
    oriented: bool
    """Whether elevations told the top from the toe. If not, the track starts at its northern end."""


def _skeletons(
    footprints: Footprints, influence: Influence, dem: Heights | None
) -> Iterator[Skeleton | None]:
    for cells in footprints.cells:
        depth = -influence.distance.flat[cells].astype(float)
        elevations = None if dem is None else dem.flat[cells].astype(float)
        yield Skeleton(cells, footprints.grid, depth, elevations) if cells.size else None


def _track(skeleton: Skeleton, grid: Grid) -> Track:
    """The main line stops short of the ends. The track goes on to the outermost cells ahead of it."""
    main, stations = skeleton.main, skeleton.stations
    on_main = np.flatnonzero((skeleton.line_of == 0) | (main.along.size == 1))
    ends, limits = [], []
    points = skeleton.graph.points[on_main]
    for sign, end in ((-1, 0), (1, -1)):
        heading = main.heading[end]
        half_cell = float(np.abs(heading) @ [grid.cell_width, grid.cell_height]) / 2
        outward = sign * stations[on_main]
        ahead = outward - np.abs((points - main.points[end]) @ [heading[1], -heading[0]]) / 2
        ends.append(points[ahead > ahead.max() - 0.9 * half_cell].mean(axis=0) + sign * half_cell * heading)
        limits.append(sign * (outward.max() + half_cell))
    length = round(float(limits[1] - limits[0]), 3)
    return Track(
        line=np.vstack([ends[0], main.points, ends[1]]),
        branches=tuple(branch.points for branch in skeleton.branches),
        length=length,
        stations=np.clip(stations - limits[0], 0, length).astype(np.float32),
        toe_heading=main.heading[-1],
        oriented=skeleton.heights is not None,
    )


def trace_tracks(
    footprints: Footprints, influence: Influence, dem: Heights | None, progress: Progress = quiet
) -> list[Track | None]:
    """Each flow's track; None for a flow with no cells."""
    tracks: list[Track | None] = []
    for skeleton in _skeletons(footprints, influence, dem):
        tracks.append(_track(skeleton, footprints.grid) if skeleton else None)
        progress("Tracing tracks", len(tracks), len(footprints))
    return tracks


def _highest(skeleton: Skeleton, heights: Floats, nodes: Nodes) -> int:
    """The highest of some cells; of several, the middle one."""
    tied = nodes[heights[nodes] == heights[nodes].max()]
    points = skeleton.graph.points[tied]
    return int(tied[np.hypot(*(points - points.mean(axis=0)).T).argmin()])


def _tops(skeleton: Skeleton, heights: Floats) -> list[int]:
    members = cells_by_label(skeleton.line_of, len(skeleton.branches))
    tributaries = (nodes for nodes, branch in zip(members, skeleton.branches, strict=True) if branch.feeds)
    tops = [_highest(skeleton, heights, np.arange(heights.size))]
    for top in sorted(
        (_highest(skeleton, heights, nodes) for nodes in tributaries), key=lambda n: -heights[n]
    ):
        # A head stands above the saddle that joins it to higher ground. A channel round an island does not.
        upland = np.flatnonzero(heights > heights[top] - _LEAST_HEAD_SLOPE * skeleton.shortest_branch)
        patch = skeleton.graph.patches(upland)
        joined = upland[patch == patch[np.searchsorted(upland, top)]]
        if heights[joined].max() == heights[top] and not np.isin(tops, joined).any():
            tops.append(top)
    return tops


def branch_tops(footprints: Footprints, dem: Heights, influence: Influence | None = None) -> list[Cells]:
    """For each flow, the top cell of every branch that feeds it, highest first.

    A flow on level ground gives its first cell, and one with no cells or no elevations gives none.
    """
    found = []
    skeletons = _skeletons(footprints, influence or areas_of_influence(footprints), dem)
    for skeleton, cells in zip(skeletons, footprints.cells, strict=True):
        known = np.isfinite(dem.flat[cells])
        if skeleton is None or skeleton.heights is None:
            found.append(cells[known][:1])
        else:
            # A void borrows its neighbour's height, and must not be chosen in its place.
            found.append(cells[_tops(skeleton, np.where(known, skeleton.heights, skeleton.heights - 1e-3))])
    return found
