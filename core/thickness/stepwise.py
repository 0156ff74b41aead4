"""Stepwise regression: add the most significant predictor, drop any that no longer is, and repeat."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from lapilli.core.grid import Floats
from lapilli.core.thickness.growing import Matrix

ENTER, STAY = 0.05, 0.10
"""The p values below which a predictor enters, and above which it leaves."""
_COLLINEAR = 1e-7


def two_sided_p(t: Floats | float, freedom: float) -> Floats:
    return 2 * stdtr(freedom, -np.abs(t))


@dataclass(frozen=True)
class Stepwise:
    """The intercept comes first among the coefficients, their standard errors and their p values."""

    chosen: NDArray[np.int64]
    coefficients: Floats
    standard_errors: Floats
    p_values: Floats

    @classmethod
    def fit(cls, predictors: Matrix, target: Floats) -> "Stepwise":
        spread = predictors.std(axis=1, dtype=float)
        spread[spread == 0] = 1
        means = predictors.mean(axis=1, dtype=float)
        standard = (predictors - means[:, None]) / spread[:, None]
        chosen = _select(np.vstack([standard, target - target.mean()]))
        standard, spread, means = standard[chosen], spread[chosen], means[chosen]
        inverse = np.linalg.inv(standard @ standard.T) / np.outer(spread, spread)
        slopes = inverse @ (standard @ target * spread)
        freedom = len(target) - len(chosen) - 1
        variance = np.sum((target - target.mean() - (slopes * spread) @ standard) ** 2) / freedom
        coefficients = np.r_[target.mean() - slopes @ means, slopes]
        errors = np.sqrt(variance * np.r_[1 / len(target) + means @ inverse @ means, np.diag(inverse)])
        t = coefficients / np.maximum(errors, 1e-150)
        return cls(chosen, coefficients, errors, two_sided_p(t, freedom))

    def predict(self, predictors: Matrix) -> Floats:
        total = np.full(predictors.shape[1], self.coefficients[0])
        for index, coefficient in zip(self.chosen, self.coefficients[1:], strict=True):
            total += coefficient * predictors[index]
        return total


def _select(centred: Floats) -> NDArray[np.int64]:
    """Efroymson's sweep of the cross products, whose last row is the target's."""
    products, points = centred @ centred.T, centred.shape[1]
    inside = np.zeros(len(products) - 1, bool)
    nothing_left = 1e-12 * products[-1, -1]
    for _ in range(4 * len(inside)):
        pivots, residual, freedom = np.diag(products)[:-1], products[-1, -1], points - inside.sum() - 1
        usable = inside | (pivots > _COLLINEAR * points)
        if residual <= nothing_left or not usable.any():
            break
        change = np.where(usable, products[:-1, -1] ** 2 / np.where(usable, pivots, 1), 0)
        weakest, strongest = np.argmin(np.where(inside, change, np.inf)), np.argmax(change * ~inside)
        remaining = max(residual - change[strongest], nothing_left)
        if inside.any() and two_sided_p(np.sqrt(change[weakest] * freedom / residual), freedom) > STAY:
            step = weakest
        elif (
            freedom > 2
            and not inside[strongest]
            and two_sided_p(np.sqrt(change[strongest] * (freedom - 1) / remaining), freedom - 1) < ENTER
        ):
            step = strongest
        else:
            break
        _sweep(products, int(step))
        inside[step] ^= True
    return np.flatnonzero(inside)


def _sweep(products: Floats, step: int) -> None:
    """Take a predictor into the regression, or out again."""
    pivot, column = products[step, step], products[:, step].copy()
    row = products[step] / pivot
    products -= np.outer(column, row)
    products[step], products[:, step], products[step, step] = row, -column / pivot, 1 / pivot
