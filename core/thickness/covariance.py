"""How alike thickness is at two places, fitted by maximum likelihood."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from lapilli.core.grid import Floats

MEAN_VARIANCE = 100.0
"""A prior so wide, for values of unit variance, that the mean is as good as free."""
_WHOLE, _SPREAD_OUT, _CLUSTER, _CLUSTERS = 320, 250, 100, 5


def spherical(lag: Floats) -> Floats:
    """Correlation of a rough field, at a distance in ranges of at most 1."""
    return 1 - lag * (1.5 - 0.5 * lag * lag)


def wendland(lag: Floats) -> Floats:
    """Correlation of a smooth field (Wendland 1995, doi:10.1007/BF02123482)."""
    square = (1 - lag) * (1 - lag)
    return square * square * (4 * lag + 1)


_spherical, _wendland = (njit(inline="always")(shape) for shape in (spherical, wendland))


@dataclass(frozen=True)
class Covariance:
    """Noise, a rough field, a smooth field and a linear trend. Variances are shares of the total."""

    nugget: float
    rough: float
    smooth: float
    trend: float
    rough_range: float
    smooth_range: float

    def at(self, distance: Floats) -> Floats:
        """The covariance of the two fields."""
        rough = self.rough * spherical(np.minimum(distance / self.rough_range, 1))
        return rough + self.smooth * wendland(np.minimum(distance / self.smooth_range, 1))

    def weighted_sum(self, position: Floats, knots: Floats, weights: Floats) -> Floats:
        """`at(distances) @ weights`, with no matrix of the distances."""
        if knots.shape != (*weights.shape, 2) or knots.ndim != 2:
            raise ValueError("the knots and their weights differ in number")
        sums, (x, y) = np.zeros(len(position)), np.array(position.T, order="C")
        fields = (self.rough, 1 / self.rough_range, self.smooth, 1 / self.smooth_range)
        _weighted_sum(x, y, np.ascontiguousarray(knots), weights, *fields, sums)
        return sums

    @classmethod
    def fit(cls, position: Floats, trend: Floats, values: Floats, seed: int) -> "Covariance":
        """`trend` has a row of standardised predictors for each point, and `values` have unit variance."""
        groups = [
            (cdist(position[group], position[group]), trend[group] @ trend[group].T, values[group])
            for group in _groups(position, seed)
        ]
        apart = np.concatenate([distances[distances > 0] for distances, _, _ in groups])
        near, typical, far = np.quantile(apart, (0.002, 0.3, 1)) if len(apart) else (1.0, 1.0, 1.0)
        start = np.log([0.2, 0.3, 0.3, 0.1, np.sqrt(near * typical) * 2, far / 2])
        limits = np.log([(1e-4, 2), (1e-4, 20), (1e-4, 20), (1e-4, 5), (near, 4 * far), (near, 4 * far)])
        options = {"maxfun": 30, "ftol": 1e-4}
        best = minimize(_misfit, start, (groups,), "L-BFGS-B", True, bounds=limits, options=options)
        return cls(*np.exp(best.x).tolist())


def _groups(position: Floats, seed: int) -> list[NDArray[np.intp]]:
    """A composite likelihood stays cheap: a scattered sample sees the long range, clusters the short."""
    order = np.random.default_rng(seed).permutation(len(position))
    if len(order) <= _WHOLE:
        return [np.arange(len(order))]
    groups, unused = [order[:_SPREAD_OUT]], order
    while len(groups) <= _CLUSTERS and len(unused) >= _CLUSTER:
        nearest = np.argsort(cdist(position[unused[:1]], position[unused])[0], kind="stable")[:_CLUSTER]
        groups.append(unused[nearest])
        unused = np.delete(unused, nearest)
    return groups


def _misfit(logarithms: Floats, groups: list[tuple[Floats, Floats, Floats]]) -> tuple[float, Floats]:
    """Twice the negative log likelihood per point, and its gradient."""
    nugget, rough, smooth, trend, rough_range, smooth_range = np.exp(logarithms)
    misfit, gradient, points = 0.0, np.zeros(6), sum(len(values) for _, _, values in groups)
    for distances, products, values in groups:
        short, long = np.minimum(distances / rough_range, 1), np.minimum(distances / smooth_range, 1)
        parts = [nugget * np.eye(len(values)), rough * spherical(short), smooth * wendland(long)]
        parts.append(trend * products)
        factor = lapack.dpotrf(MEAN_VARIANCE + parts[0] + parts[1] + parts[2] + parts[3], lower=True)[0]
        weights, half = lapack.dpotrs(factor, values, lower=True)[0], lapack.dpotri(factor, lower=True)[0]
        misfit += values @ weights + 2 * np.log(np.diag(factor)).sum()
        change = half + np.tril(half, -1).T - np.outer(weights, weights)
        rest = 1 - long
        parts += [1.5 * rough * short * (1 - short * short), 20 * smooth * long * long * rest * rest * rest]
        gradient += [np.vdot(change, part) for part in parts]
    return misfit / points, gradient / points


@njit(cache=True, nogil=True, error_model="numpy")
def _weighted_sum(
    x: Floats, y: Floats, knots: Floats, weights: Floats,
    rough: float, per_rough_range: float, smooth: float, per_smooth_range: float, sums: Floats,
) -> None:  # fmt: skip
    """The inner loop is over points, so it vectorises and still adds the knots in a fixed order."""
    for first in range(0, len(x), 512):
        east, north, total = x[first : first + 512], y[first : first + 512], sums[first : first + 512]
        for knot in range(len(weights)):
            knot_x, knot_y, weight = knots[knot, 0], knots[knot, 1], weights[knot]
            for point in range(len(east)):
                across, along = east[point] - knot_x, north[point] - knot_y
                distance = np.sqrt(across * across + along * along)
                total[point] += weight * (
                    rough * _spherical(min(distance * per_rough_range, 1.0))
                    + smooth * _wendland(min(distance * per_smooth_range, 1.0))
                )
