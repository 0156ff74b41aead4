"""ROC and TOC curves: the confusion matrix at every threshold."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Curve:
    """Counts as the threshold falls, from nothing predicted to everything. Tied cells enter together.

    >>> curve = Curve(tp=np.array([0, 2, 3, 4]), fp=np.array([0, 0, 2, 6]))
    >>> round(curve.roc_area, 4), round(curve.toc_area, 4)
    (0.7917, 0.7917)
    """

    tp: NDArray[np.int64]
    fp: NDArray[np.int64]

    @property
    def positives(self) -> int:
        return int(self.tp[-1])

    @property
    def negatives(self) -> int:
        return int(self.fp[-1])

    @property
    def roc_area(self) -> float:
        """The area under TPR against FPR; NaN unless there are cells both in and out of the footprints."""
        if not (self.positives and self.negatives):
            return math.nan
        return float(np.trapezoid(self.tp / self.positives, self.fp / self.negatives))

    @property
    def toc_area(self) -> float:
        """The share of the TOC parallelogram that lies under TP against TP + FP."""
        if not (self.positives and self.negatives):
            return math.nan
        under = float(np.trapezoid(self.tp.astype(float), self.tp + self.fp))
        return (under - self.positives**2 / 2) / (self.positives * self.negatives)
