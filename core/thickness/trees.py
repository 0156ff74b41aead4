"""Grown trees as plain arrays, and sending many points down them together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from lapilli.core.thickness.growing import LEAF, Indices, Matrix, Tree

_BATCH = 16_384
"""Points sent down together: few enough to stay in the processor's cache."""


@dataclass(frozen=True)
class Trees:
    """The nodes of all trees, end to end. At a leaf, `child` is its number among all leaves."""

    roots: Indices
    predictor: Indices
    threshold: NDArray[np.float32]
    child: Indices

    def __post_init__(self) -> None:
        """The kernels check no index, and these arrays may come from anyone's file."""
        nodes, leaf = len(self.predictor), self.predictor == LEAF
        sound = (
            self.roots.dtype == self.predictor.dtype == self.child.dtype == np.int32
            and self.threshold.dtype == np.float32
            and self.predictor.shape == self.threshold.shape == self.child.shape == (nodes,)
            and self.roots.ndim == 1
            and 0 <= self.roots.min() <= self.roots.max() < nodes
            and self.predictor.min() >= LEAF
            and np.array_equal(self.child[leaf], np.arange(leaf.sum()))
            and ((self.child > np.arange(nodes)) & (self.child < nodes - 1))[~leaf].all()
        )
        if not sound:
            raise ValueError("the nodes do not form trees")

    @classmethod
    def join(cls, trees: Sequence[Tree]) -> "Trees":
        roots = np.cumsum([0, *(len(tree.child) for tree in trees[:-1])], dtype=np.int32)
        predictor = np.concatenate([tree.predictor for tree in trees])
        child = np.concatenate([tree.child + root for tree, root in zip(trees, roots, strict=True)])
        child[predictor == LEAF] = np.arange(np.count_nonzero(predictor == LEAF))
        return cls(roots, predictor, np.concatenate([tree.threshold for tree in trees]), child)

    def leaves(self, predictors: Matrix) -> Iterator[tuple[slice, slice, NDArray[np.uint32]]]:
        """Some trees, some points and the leaves that these reach (a row per tree), until all are done."""
        if len(predictors) <= self.predictor.max():
            raise ValueError("the trees use more predictors than were given")
        for first in range(0, predictors.shape[1], _BATCH):
            points = slice(first, first + _BATCH)
            batch = np.ascontiguousarray(predictors[:, points], dtype=np.float32)
            count = batch.shape[1]
            lowest, highest = batch.min(axis=1), batch.max(axis=1)
            lists, stack = np.empty(2 * count, np.uint16), np.empty((count + 1, 3), np.uint32)
            step = 8 * _BATCH // count
            for tree in range(0, len(self.roots), step):
                roots = self.roots[tree : tree + step]
                reached = np.empty((len(roots), count), np.uint32)
                _descend(
                    roots, self.predictor, self.threshold, self.child, batch, lowest, highest, lists, stack,
                    reached,
                )  # fmt: skip
                yield slice(tree, tree + step), points, reached

    def total(self, predictors: Matrix, at_leaves: NDArray[Any], dtype: type) -> NDArray[Any]:
        """For each point, the sum over trees of its leaf's row of `at_leaves`."""
        if at_leaves.ndim != 2 or len(at_leaves) != np.count_nonzero(self.predictor == LEAF):
            raise ValueError("the leaves and their values differ in number")
        sums: NDArray[Any] = np.zeros((predictors.shape[1], at_leaves.shape[1]), dtype)
        add = _add_values if at_leaves.shape[1] == 1 else _add_rows
        for _, points, reached in self.leaves(predictors):
            add(reached, at_leaves, sums[points])
        return sums


@njit(cache=True, nogil=True)
def _descend(
    roots: Indices, predictor: Indices, threshold: NDArray[np.float32], child: Indices,
    batch: Matrix, lowest: NDArray[np.float32], highest: NDArray[np.float32],
    lists: NDArray[np.uint16], stack: NDArray[np.uint32], reached: NDArray[np.uint32],
) -> None:  # fmt: skip
    """Split the list of points at each node without a branch, which a walk of one point would mispredict.

    A split copies the points to the other half of `lists`: those below from the front, the rest from the back.
    """
    zero, one, count = np.uint64(0), np.uint64(1), np.uint64(batch.shape[1])
    for tree in range(len(roots)):
        for i in range(zero, count):
            lists[i] = i
        stack[0, 0], stack[0, 1], stack[0, 2], depth = roots[tree], 0, count, 1
        while depth:
            depth -= 1
            node, first, last = stack[depth, 0], np.uint64(stack[depth, 1]), np.uint64(stack[depth, 2])
            while predictor[node] != LEAF:
                p, cut, lower = predictor[node], threshold[node], np.uint32(child[node])
                # The cells of a tile are alike, so whole batches often go one way.
                if highest[p] <= cut or lowest[p] > cut:
                    node = np.uint32(lower + (lowest[p] > cut))
                    continue
                start = first + count if first < count else first - count
                end, front, back = start + (last - first), start, start + (last - first) - one
                for i in range(first, last):
                    point = lists[i]
                    lists[front] = lists[back] = point
                    above = np.uint64(batch[p, point] > cut)
                    front += one - above
                    back -= above
                if start < front < end:
                    stack[depth, 0], stack[depth, 1], stack[depth, 2] = lower + 1, front, end
                    depth += 1
                node, first, last = (
                    np.uint32(lower + (front == start)),
                    start,
                    end if front == start else front,
                )
            leaf = child[node]
            for i in range(first, last):
                reached[tree, lists[i]] = leaf


@njit(cache=True, nogil=True)
def _add_values(reached: NDArray[np.uint32], at_leaves: NDArray[Any], sums: NDArray[Any]) -> None:
    for tree in range(reached.shape[0]):
        for point in range(reached.shape[1]):
            sums[point, 0] += at_leaves[reached[tree, point], 0]


@njit(cache=True, nogil=True)
def _add_rows(reached: NDArray[np.uint32], at_leaves: NDArray[Any], sums: NDArray[Any]) -> None:
    for point in range(reached.shape[1]):
        for tree in range(reached.shape[0]):
            leaf = reached[tree, point]
            for column in range(at_leaves.shape[1]):
                sums[point, column] += at_leaves[leaf, column]
