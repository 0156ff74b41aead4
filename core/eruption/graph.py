"""The minimum spanning tree, the H function and the Maximally Regular Graph of Brancato et al. (2019)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import depth_first_order, shortest_path

from lapilli.core.eruption.autocm import Floats, UnitScale, auto_cm

Link = tuple[int, int]
Adjacency = NDArray[np.bool_]


def adjacency(count: int, links: Sequence[Link]) -> Adjacency:
    linked = np.zeros((count, count), bool)
    for first, second in links:
        linked[first, second] = linked[second, first] = True
    return linked


def prune(linked: Adjacency) -> tuple[list[int], NDArray[np.int_]]:
    """Remove the links of the nodes of lowest degree, again and again.

    Returns each cycle's gradient (that lowest degree) and each node's centrality (the cycle it left in).
    """
    degree = linked.sum(axis=1)
    centrality = np.zeros(len(linked), int)
    gradients: list[int] = []
    while (present := degree > 0).any():
        gradients.append(int(degree[present].min()))
        leaving = degree == gradients[-1]
        centrality[present] = len(gradients)
        degree = np.where(present & ~leaving, degree - linked[leaving].sum(axis=0), 0)
    return gradients, centrality


def h_function(linked: Adjacency) -> float:
    """H = (mu * phi - 1) / A. A star has H = 1.

    >>> h_function(adjacency(4, [(0, 1), (0, 2), (0, 3)]))
    1.0
    """
    gradients, _ = prune(linked)
    mu = len(linked) / len(gradients)
    phi = np.mean([gradient for gradient, _ in groupby(gradients)])
    return float((mu * phi - 1) / (linked.sum() / 2))


def association_strength(linked: Adjacency) -> Floats:
    """A node's degree over the mean degree of its neighbours."""
    degree = linked.sum(axis=1)
    return degree / (linked @ degree / degree)


def spanning_tree(distance: Floats) -> tuple[list[Link], list[Link]]:
    """Kruskal's tree, and the links that it skipped because they would close a loop, shortest first."""
    firsts, seconds = np.triu_indices(len(distance), 1)
    group = np.arange(len(distance))
    tree: list[Link] = []
    skipped: list[Link] = []
    for index in np.argsort(distance[firsts, seconds], kind="stable"):
        if len(tree) == len(distance) - 1:
            break
        first, second = int(firsts[index]), int(seconds[index])
        (skipped if group[first] == group[second] else tree).append((first, second))
        group[group == group[second]] = group[first]
    return tree, skipped


@dataclass(frozen=True)
class RegularGraph:
    tree: list[Link]
    added: list[Link]
    h_curve: list[float]
    """H of the tree with 0, 1, 2... skipped links added."""

    @property
    def linked(self) -> Adjacency:
        return adjacency(len(self.tree) + 1, self.tree + self.added)


def maximally_regular_graph(distance: Floats) -> RegularGraph:
    tree, skipped = spanning_tree(distance)
    linked = adjacency(len(distance), tree)
    curve = [h_function(linked)]
    for first, second in skipped:
        linked[first, second] = linked[second, first] = True
        curve.append(h_function(linked))
    return RegularGraph(tree, skipped[: int(np.argmax(curve))], curve)


def positions(linked: Adjacency) -> Floats:
    """Places for the nodes in the unit square, as far apart as they are links apart (stress majorisation)."""
    degree = linked.sum(axis=1)
    # Links within a clique are made longer, which leaves room for its names.
    hops = shortest_path(linked * np.minimum.outer(degree, degree) ** 0.6)
    weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    angles = np.argsort(depth_first_order(linked, 0, return_predecessors=False)) * 2 * np.pi / len(linked)
    places = np.column_stack([np.cos(angles), np.sin(angles)])
    inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    for _ in range(200):
        pull = weights * hops / np.linalg.norm(places[:, None] - places, axis=2).clip(1e-9)
        places = inverse @ (np.diag(pull.sum(axis=1)) - pull) @ places
    # Turned so that the longest extent lies across the screen.
    places = places @ np.linalg.svd(places, full_matrices=False)[2].T
    return UnitScale.of(places.round(6))(places).clip(0, 1)


def variable_similarity(values: Floats) -> tuple[Floats, int]:
    """Auto-CM's symmetric similarities of the columns, and its epochs. A gap takes the column's median."""
    records = np.where(np.isnan(values), np.nanmedian(values, axis=0), values)
    network = auto_cm(UnitScale.of(records)(records))
    return (network.similarity + network.similarity.T) / 2, network.epochs
