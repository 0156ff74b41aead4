"""A footprint as a graph of its cells, in which distances follow the flow and never cut across a bend."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csgraph, csr_array

from lapilli.core.evaluation.footprints import Cells
from lapilli.core.grid import Floats, Grid

Nodes = NDArray[np.integer[Any]]
"""Places in a footprint's own list of cells."""

_DOWN, _ACROSS = np.array([-1, -1, -1, 0, 0, 1, 1, 1]), np.array([-1, 0, 1, -1, 1, -1, 0, 1])


@dataclass(frozen=True)
class CellGraph:
    points: Floats
    """Each cell's centre, in metres east and south of the grid's corner."""
    around: Nodes
    """Each cell's eight neighbours, with -1 for those outside the footprint."""
    steps: Any
    """The sparse matrix of distances between neighbours. Separate parts are joined across the shortest gaps."""

    @classmethod
    def of(cls, cells: Cells, grid: Grid) -> Self:
        rows, columns = np.divmod(cells, grid.columns)
        points = np.column_stack([(columns + 0.5) * grid.cell_width, (rows + 0.5) * grid.cell_height])
        # A spare column keeps the end of a row from neighbouring the start of the next.
        keys = cells + rows
        wanted = keys + (_DOWN * (grid.columns + 1) + _ACROSS)[:, None]
        found = np.minimum(np.searchsorted(keys, wanted), keys.size - 1)
        present = (keys[found] == wanted).T
        lengths = np.broadcast_to(
            np.hypot(_DOWN * grid.cell_height, _ACROSS * grid.cell_width), present.shape
        )
        starts = np.append(0, np.cumsum(present.sum(axis=1))).astype(np.int32)
        steps = csr_array((lengths[present], found.T[present].astype(np.int32), starts), (keys.size,) * 2)
        count, part = csgraph.connected_components(steps, connection="strong")
        if count > 1:
            steps = steps + _bridges(points, part, np.flatnonzero(~present.all(axis=1)))
        return cls(points, np.where(present, found.T, -1).astype(np.int32), steps)

    def spread(self, sources: ArrayLike) -> tuple[Floats, Nodes]:
        """Each cell's distance from the nearest of some cells, and which that is."""
        distance, _, origin = csgraph.dijkstra(
            self.steps, indices=sources, min_only=True, return_predecessors=True
        )
        return distance, origin

    def middle_ways(self, goals: ArrayLike, depth: Floats) -> tuple[Floats, Nodes]:
        """The cost of reaching a goal while keeping far from the banks, and each cell's next step."""
        costs = self.steps.copy()
        costs.data /= np.repeat(depth, np.diff(costs.indptr)) * depth[costs.indices]
        return csgraph.dijkstra(costs, indices=goals, min_only=True, return_predecessors=True)[:2]

    def patches(self, nodes: Nodes) -> Nodes:
        """Number the connected patches that some cells form."""
        return csgraph.connected_components(self.steps[nodes][:, nodes], connection="strong")[1]

    def ridge(self, nodes: Nodes, depth: Floats) -> Floats:
        """The cells' centres, moved among neighbours at least as deep: the middle may lie between two cells."""
        block = np.column_stack([nodes, self.around[nodes]])
        deep = (block >= 0) & (depth[block] >= depth[nodes, None])
        return (self.points[block] * deep[..., None]).sum(axis=1) / deep.sum(axis=1, keepdims=True)


def _bridges(points: Floats, part: Nodes, rim: Nodes) -> Any:
    """The shortest links that join all the parts. They are among the edges of a Delaunay triangulation."""
    from scipy.spatial import Delaunay

    near = points[rim] - points[rim[0]]
    # Three distant points keep a footprint that is one straight line from having no triangles.
    distant = 10 * np.abs(near).max() * np.array([[-1, -1], [1, -1], [0, 1]])
    triangles = Delaunay(np.vstack([near, distant])).simplices
    edges = np.column_stack([triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()])
    edges = rim[edges[edges.max(axis=1) < rim.size]]
    edges = edges[part[edges[:, 0]] < part[edges[:, 1]]]
    lengths = np.hypot(*(points[edges[:, 0]] - points[edges[:, 1]]).T)
    ranked, count = np.argsort(lengths, kind="stable"), int(part.max()) + 1
    pairs, first = np.unique(part[edges[ranked]].astype(np.int64) @ [count, 1], return_index=True)
    tree = csgraph.minimum_spanning_tree(csr_array((first + 1.0, np.divmod(pairs, count)), (count, count)))
    kept = ranked[tree.data.astype(int) - 1]
    ends = edges[kept].astype(np.int32)
    return csr_array((np.repeat(lengths[kept], 2), (ends.ravel(), ends[:, ::-1].ravel())), (len(points),) * 2)
