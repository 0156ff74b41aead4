"""Scores, and the test of whether two models' scores truly differ."""

from typing import NamedTuple

import numpy as np

from lapilli.core.grid import Floats
from lapilli.core.thickness.blocks import Labels
from lapilli.core.thickness.stepwise import two_sided_p


def rmse(errors: Floats) -> Floats:
    """Eq. 11, along the last axis."""
    return np.sqrt(np.mean(errors**2, axis=-1))


def mae(errors: Floats) -> Floats:
    """Eq. 12, without the square root that the paper prints."""
    return np.mean(np.abs(errors), axis=-1)


class Difference(NamedTuple):
    """The first model's mean loss less the second's, so it is negative where the first is better."""

    mean: float
    standard_error: float
    p_value: float


def equal_accuracy(first_loss: Floats, second_loss: Floats, groups: Labels) -> Difference:
    """Diebold and Mariano's test (Eq. 13), with errors that allow for unequal variance and for likeness
    within groups. With a group for each point, it is the paper's."""
    differences = first_loss - second_loss
    mean, labels = float(differences.mean()), np.unique(groups, return_inverse=True)[1]
    sums = np.bincount(labels, differences - mean)
    if len(sums) < 2:
        return Difference(mean, np.nan, np.nan)
    error = float(np.sqrt(sums @ sums * len(sums) / (len(sums) - 1)) / len(differences))
    return Difference(mean, error, float(two_sided_p(mean / max(error, 1e-150), len(sums) - 1)))
