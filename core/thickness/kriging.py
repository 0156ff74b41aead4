"""Kriging with a linear trend that shrinks away when the predictors explain nothing."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from lapilli.core.grid import Floats
from lapilli.core.thickness.blocks import cell_numbers, side_for
from lapilli.core.thickness.covariance import MEAN_VARIANCE, Covariance, spherical
from lapilli.core.thickness.growing import Matrix

MOST_KNOTS = 1200
_NEIGHBOURS = 10
_BATCH = 8192
_LEVELS = np.linspace(0, 1, 21)


@dataclass(frozen=True)
class Standard:
    """Puts predictors and thickness on a common footing. Ranks tame the long tails of flow and curvature."""

    quantiles: Floats
    mean: float
    deviation: float

    @classmethod
    def fit(cls, predictors: Matrix, values: Floats) -> "Standard":
        quantiles = np.quantile(predictors.astype(float), _LEVELS, axis=1).T
        return cls(quantiles, float(values.mean()), float(values.std()) or 1.0)

    def trend(self, predictors: Matrix) -> Floats:
        """A row for each point, of about unit length."""
        scores = np.log((_LEVELS + 0.02) / (1.02 - _LEVELS)) / 1.55 / np.sqrt(max(len(predictors), 1))
        columns = [
            np.interp(row, knots, scores) for row, knots in zip(predictors, self.quantiles, strict=True)
        ]
        return np.reshape(columns, predictors.shape).T

    def values(self, values: Floats) -> Floats:
        return (values - self.mean) / self.deviation


@dataclass(frozen=True)
class Detail:
    """What the knots miss, kriged from the nearest measurements and fading out within `reach`."""

    position: Floats
    residuals: Floats
    reach: float

    @cached_property
    def _index(self) -> KDTree:
        return KDTree(self.position)

    def predict(self, position: Floats, covariance: Covariance) -> Floats:
        def tapered(distance: Floats) -> Floats:
            lag = np.minimum(distance / self.reach, 1)
            return np.ptp(covariance.at(np.array([0, self.reach / 2]))) * spherical(lag)

        result = np.zeros(len(position))
        for first in range(0, len(position), _BATCH):
            distance, nearest = self._index.query(
                position[first : first + _BATCH], _NEIGHBOURS, distance_upper_bound=self.reach
            )
            reached = np.flatnonzero(np.isfinite(distance[:, 0]))
            distance, nearest = distance[reached], nearest[reached]
            # Adjacent cells share their neighbours, and so their solution.
            order = np.argsort(nearest, axis=1)
            distance, nearest = (np.take_along_axis(each, order, axis=1) for each in (distance, nearest))
            fresh = np.diff(nearest, axis=0, prepend=-1).any(axis=1)
            present = nearest[fresh] < len(self.position)
            chosen = np.where(present, nearest[fresh], 0)
            x, y = self.position[chosen, 0], self.position[chosen, 1]
            apart = np.sqrt((x[:, None] - x[..., None]) ** 2 + (y[:, None] - y[..., None]) ** 2)
            system = tapered(apart) * (present[:, None] & present[..., None])
            system += covariance.nugget * np.eye(_NEIGHBOURS)
            weights = np.linalg.solve(system, (self.residuals[chosen] * present)[..., None])[..., 0]
            result[first + reached] = np.sum(tapered(distance) * weights[np.cumsum(fresh) - 1], axis=1)
        return result


@dataclass(frozen=True)
class Kriging:
    """Exact for up to MOST_KNOTS points. More are averaged into that many knots, and `detail` is added."""

    standard: Standard
    covariance: Covariance
    knots: Floats
    weights: Floats
    slopes: Floats
    detail: Detail | None

    @classmethod
    def fit(
        cls, position: Floats, predictors: Matrix, values: Floats, standard: Standard, covariance: Covariance
    ) -> "Kriging":
        trend, scaled = standard.trend(predictors), standard.values(values)
        table, counts, side = np.column_stack([position, scaled, trend]), np.ones(len(values)), 0.0
        if len(values) > MOST_KNOTS:
            side = side_for(position, lambda counts: len(counts) <= MOST_KNOTS)
            cells = cell_numbers(position, side)
            counts = np.bincount(cells).astype(float)
            table = np.column_stack([np.bincount(cells, column) / counts for column in table.T])
        knots, means, knot_trend = table[:, :2], table[:, 2], table[:, 3:]
        system = covariance.at(cdist(knots, knots)) + covariance.trend * knot_trend @ knot_trend.T
        system[np.diag_indices(len(knots))] += covariance.nugget / counts
        system += MEAN_VARIANCE
        weights = cho_solve(cho_factor(system.T, overwrite_a=True, check_finite=False), means)
        coarse = cls(standard, covariance, knots, weights, covariance.trend * weights @ knot_trend, None)
        if not side:
            return coarse
        detail = Detail(position, scaled - coarse._coarse(position, trend), 2 * side)
        return cls(standard, covariance, knots, weights, coarse.slopes, detail)

    def _coarse(self, position: Floats, trend: Floats) -> Floats:
        field = self.covariance.weighted_sum(position, self.knots, self.weights)
        return field + MEAN_VARIANCE * self.weights.sum() + trend @ self.slopes

    def predict(self, position: Floats, predictors: Matrix) -> Floats:
        scaled = self._coarse(position, self.standard.trend(predictors))
        if self.detail:
            scaled += self.detail.predict(position, self.covariance)
        return self.standard.mean + self.standard.deviation * scaled
