"""Natural breaks: the classes with the least variance within them (Fisher 1958; Jenks 1967)."""

import numpy as np
from numpy.typing import ArrayLike

_MOST_VALUES = 600


def natural_breaks(values: ArrayLike, classes: int = 5) -> list[float]:
    """The lowest value of each class. Many values are first thinned to evenly spaced quantiles.

    >>> natural_breaks([1, 2, 3, 10, 11, 30, float("nan")], 3)
    [1.0, 10.0, 30.0]
    """
    known = np.asarray(values, float)
    known = np.sort(known[np.isfinite(known)])
    if len(known) > _MOST_VALUES:
        known = np.r_[
            known[0], known[((np.arange(_MOST_VALUES) + 0.5) * len(known) / _MOST_VALUES).astype(int)]
        ]
    distinct, counts = np.unique(known, return_counts=True)
    if len(distinct) <= classes:
        return distinct.tolist()
    number, total, square = (np.r_[0, np.cumsum(counts * distinct**power)] for power in range(3))
    # scatter[i, j] is the sum of squares within the class of values i to j - 1.
    size = number - number[:, None]
    scatter = square - square[:, None] - (total - total[:, None]) ** 2 / np.maximum(size, 1)
    scatter[size <= 0] = np.inf
    least, starts = scatter[0], []
    for _ in range(classes - 1):
        options = least[:, None] + scatter
        least = options.min(axis=0)
        starts.append(options.argmin(axis=0))
    firsts = [len(distinct)]
    for start in reversed(starts):
        firsts.insert(0, start[firsts[0]])
    return distinct[[0, *firsts[:-1]]].tolist()
