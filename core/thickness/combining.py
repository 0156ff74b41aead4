"""Weights that combine models. `predictions` has a column for each, made on points it had not seen."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from lapilli.core.grid import Floats

_ITERATIONS = 100
_SETTLED = 1e-6


@dataclass(frozen=True)
class Weights:
    intercept: float
    weights: Floats

    def __call__(self, predictions: Floats) -> Floats:
        return np.maximum(self.intercept + predictions @ self.weights, 0)


def simple_average(predictions: Floats, measured: Floats) -> Weights:
    return Weights(0.0, np.full(predictions.shape[1], 1 / predictions.shape[1]))


def minimum_variance(predictions: Floats, measured: Floats) -> Weights:
    """Eq. 6. A trace of ridge keeps it defined when two models agree."""
    covariance = np.cov(measured[:, None] - predictions, rowvar=False)
    weights = np.linalg.solve(_ridged(covariance), np.ones(len(covariance)))
    return Weights(0.0, weights / weights.sum())


def ordinary_least_squares(predictions: Floats, measured: Floats) -> Weights:
    """Eq. 7."""
    means = predictions.mean(axis=0)
    weights = np.linalg.lstsq(predictions - means, measured - measured.mean(), rcond=1e-8)[0]
    return Weights(float(measured.mean() - means @ weights), weights)


def least_absolute_deviation(predictions: Floats, measured: Floats, convex: bool = False) -> Weights:
    """Eq. 9, by reweighted least squares. `convex` weights are positive and sum to 1."""
    columns = np.array((predictions - measured[:, None] if convex else predictions).T, order="C")
    floor, emphasis, before = 1e-4 * np.abs(measured).mean() or 1.0, np.ones(len(measured)), np.inf
    for _ in range(_ITERATIONS):
        stressed = columns * emphasis
        products = _ridged(stressed @ columns.T)
        weights = _least_on_simplex(products) if convex else np.linalg.solve(products, stressed @ measured)
        deviations = np.abs(measured - predictions @ weights)
        if deviations.sum() >= before * (1 - _SETTLED):
            break
        emphasis, before = 1 / np.maximum(deviations, floor), deviations.sum()
    return Weights(0.0, weights.astype(float))


def _ridged(products: Floats) -> Floats:
    return products + (1e-10 * np.trace(products) or 1.0) * np.eye(len(products))


def _least_on_simplex(products: Floats) -> Floats:
    root = np.linalg.cholesky(products / np.trace(products)).T
    weights = nnls(np.vstack([root, np.ones(len(root))]), np.eye(len(root) + 1)[-1], maxiter=500)[0]
    return weights / weights.sum()


SCHEMES = {
    "sa": simple_average,
    "mv": minimum_variance,
    "ols": ordinary_least_squares,
    "lad": least_absolute_deviation,
}
