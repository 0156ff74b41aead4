"""A prediction as ranks, so that one count of its cells serves every threshold."""

import numpy as np
from numpy.typing import NDArray

from lapilli.core.evaluation.confusion import exceeds

Values = NDArray[np.float32]

_MOST_EXACT_LEVELS = 20_000


def rank(values: Values) -> tuple[Values, NDArray[np.int32]]:
    """The distinct values in ascending order, and each cell's place among them; -1 for NaN."""
    lowest = np.fmin.reduce(values, axis=None)
    raised = values > lowest
    distinct, place = np.unique(values[raised], return_inverse=True)
    ranks = -np.isnan(values).astype(np.int32)
    ranks[raised] = place + 1
    return np.append(lowest, distinct), ranks


def round_values(values: Values, digits: int) -> Values:
    """Every number of so many significant digits, over the decades that the values span.

    >>> round_values(np.array([0, 25], "float32"), 1).tolist()
    [0.0, 10.0, 20.0]
    """
    sizes = np.abs(values[values != 0]).astype(float)
    decades = np.unique(np.floor(np.log10(sizes)))
    positive = np.outer(10 ** (decades - digits + 1), np.arange(10 ** (digits - 1), 10**digits + 1)).ravel()
    every = np.unique(np.concatenate([-positive, [0], positive]).astype(np.float32))
    return every[(every >= values.min()) & (every <= values.max())]


def stored_levels(distinct: Values, threshold: float) -> Values:
    """All the values if they are few. If not, enough to be exact at the threshold and at any of three digits."""
    if distinct.size <= _MOST_EXACT_LEVELS:
        return distinct
    return np.union1d(round_values(distinct, 3), np.array([distinct[0], threshold, distinct[-1]], np.float32))


def first_predicted(levels: Values, threshold: float) -> int:
    """The rank of the lowest level that is above the threshold."""
    return levels.size - int(np.count_nonzero(exceeds(levels, threshold)))
