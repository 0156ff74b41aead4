"""The confusion matrix and its indicators: Eqs. 1 to 7 of doi:10.1007/s10346-023-02162-z."""

import math
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

DEFAULT_THRESHOLD = 0.05
SIX_INDICATORS = ("ppv", "tpr", "tnr", "csi", "acc", "duc")
"""The axes of the radar. The paper accepts an analysis when all of them are above `ACCEPTABLE`."""
ACCEPTABLE = 0.5


def exceeds(values: ArrayLike, threshold: float) -> NDArray[np.bool_]:
    """Which cells count as predicted: those strictly above the threshold. NaN never is.

    Both sides are rounded to float32, as rasters store them. Otherwise a stored 0.05 would be above 0.05.

    >>> exceeds(np.array([0.04, 0.05, 0.06, np.nan], dtype="float32"), 0.05).tolist()
    [False, False, True, False]
    """
    return np.asarray(values, dtype=np.float32) > np.float32(threshold)


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


@dataclass(frozen=True)
class Confusion:
    """Counts of cells: true and false positives, false and true negatives. An undefined ratio is NaN.

    >>> matrix = Confusion(tp=6, fp=2, fn=4, tn=88)
    >>> matrix.ppv, matrix.tpr, matrix.csi, Confusion(0, 0, 4, 96).ppv
    (0.75, 0.6, 0.5, nan)
    """

    tp: float
    fp: float
    fn: float
    tn: float

    @classmethod
    def of(cls, predicted: NDArray[np.bool_], observed: NDArray[np.bool_]) -> Self:
        """Count two masks of the same cells."""
        tp = int(np.count_nonzero(predicted & observed))
        fp, fn = int(np.count_nonzero(predicted)) - tp, int(np.count_nonzero(observed)) - tp
        return cls(tp, fp, fn, predicted.size - tp - fp - fn)

    @property
    def positives(self) -> float:
        return self.tp + self.fn

    @property
    def negatives(self) -> float:
        return self.fp + self.tn

    @property
    def ppv(self) -> float:
        """Positive predictive value: the share of the predicted area that was reached."""
        return _ratio(self.tp, self.tp + self.fp)

    @property
    def tpr(self) -> float:
        """True positive rate: the share of the reached area that was predicted."""
        return _ratio(self.tp, self.positives)

    @property
    def fpr(self) -> float:
        """False positive rate: the share of the free area that was predicted."""
        return _ratio(self.fp, self.negatives)

    @property
    def tnr(self) -> float:
        """True negative rate: the share of the free area that was left free."""
        return _ratio(self.tn, self.negatives)

    @property
    def csi(self) -> float:
        """Critical success index: the overlap of the predicted and reached areas over their union."""
        return _ratio(self.tp, self.tp + self.fp + self.fn)

    @property
    def acc(self) -> float:
        """Accuracy: the share of all cells that are right."""
        return _ratio(self.tp + self.tn, self.positives + self.negatives)

    @property
    def duc(self) -> float:
        """Distance from the uninformed classifier: 1 is perfect, 0 is chance, and below 0 is worse."""
        return _ratio(self.tp * self.negatives - self.fp * self.positives, self.negatives * self.positives)

    @property
    def worst(self) -> float:
        """The lowest of the six indicators; NaN if any is undefined."""
        return float(np.min([getattr(self, name) for name in SIX_INDICATORS]))

    def by_chance(self) -> "Confusion":
        """What a map that predicts as many cells, placed at random, scores on average."""
        share = _ratio(self.tp + self.fp, self.positives + self.negatives)
        tp, fp = share * self.positives, share * self.negatives
        return Confusion(tp, fp, self.positives - tp, self.negatives - fp)

    def indicators(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in ("ppv", "tpr", "fpr", "tnr", "csi", "acc", "duc")}

    def scores(self) -> dict[str, float]:
        """The four counts and the seven indicators, by name."""
        return asdict(self) | self.indicators()
