"""What the trials say beyond the best set: the trade-off, and how far the data pin down each parameter."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lapilli.core.runout.calibration.space import Space
from lapilli.core.runout.parameters import Parameters

AS_GOOD = 0.02
"""Scores this close to the best are within the noise of the runs and of the mapping."""


def trade_off(tpr: Sequence[float], ppv: Sequence[float]) -> list[int]:
    """The indices of the sets that no other beats in both, by falling TPR.

    >>> trade_off([0.9, 0.5, 0.6, 0.2], [0.3, 0.5, 0.6, 0.9])
    [0, 2, 3]
    """
    kept, highest = [], -np.inf
    for index in np.lexsort((np.negative(ppv), np.negative(tpr))):
        if ppv[index] > highest:
            kept.append(int(index))
            highest = ppv[index]
    return kept


@dataclass(frozen=True)
class Constraint:
    name: str
    low: float
    high: float
    """The span of the values that scored about as well as the best."""
    share: float
    """That span as a share of the range searched, on its logarithmic scale."""

    @property
    def verdict(self) -> str:
        return "constrained" if self.share < 0.4 else "loosely" if self.share < 0.75 else "not constrained"


def constraints(space: Space, as_good: Sequence[Parameters]) -> list[Constraint]:
    shares = np.ptp([space.point(parameters) for parameters in as_good], axis=0)
    spans = ([getattr(parameters, name) for parameters in as_good] for name in space.bounds)
    return [
        Constraint(name, min(values), max(values), float(share))
        for name, values, share in zip(space.bounds, spans, shares, strict=True)
    ]
