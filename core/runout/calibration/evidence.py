"""What was observed of an event, and how well a map agrees with it."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from lapilli.core.evaluation.confusion import DEFAULT_THRESHOLD, Confusion, exceeds
from lapilli.core.evaluation.footprints import Footprints
from lapilli.core.grid import Floats
from lapilli.core.runout.layout import Heights
from lapilli.core.runout.sources import Cells

Indicator = Literal["csi", "duc", "worst"]
Chosen = NDArray[np.bool_]
"""Which of the flows count."""

FP, TP, SCOUR, DEPOSIT = range(4)
"""The columns of a tally, which has a row for each flow's area of influence. Volumes are cubic metres."""


@dataclass(frozen=True)
class Evidence:
    zones: NDArray[np.int32]
    """For each cell, twice the index of its nearest flow, plus 1 if it was reached; -1 if it is not scored."""
    areas: NDArray[np.int64]
    """For each flow, the free cells and the reached cells of its area of influence."""
    threshold: float

    @classmethod
    def of(
        cls,
        footprints: Footprints,
        dem: Heights,
        excluded: NDArray[np.bool_] | None = None,
        threshold: float = DEFAULT_THRESHOLD,
        nearest_flow: NDArray[np.int32] | None = None,
    ) -> "Evidence":
        """Without `nearest_flow`, the event is one area. Cells are scored as `runout evaluate` scores them."""
        observed = footprints.observed
        zones = observed.astype(np.int32) if nearest_flow is None else 2 * nearest_flow + observed
        for unscored in (np.isnan(dem), excluded, footprints.unmapped):
            if unscored is not None:
                zones[unscored] = -1
        flows = 1 if nearest_flow is None else len(footprints)
        return cls(zones, np.bincount(zones[zones >= 0], minlength=2 * flows).reshape(flows, 2), threshold)

    @property
    def every_flow(self) -> Chosen:
        return np.ones(len(self.areas), bool)

    def count(self, cells: Cells, frequency: Heights) -> NDArray[np.int64]:
        """Each flow's false and true positives."""
        zones = self.zones.ravel()[cells[exceeds(frequency, self.threshold)]]
        return np.bincount(zones[zones >= 0], minlength=self.areas.size).reshape(self.areas.shape)

    def sum_by_flow(self, cells: Cells, values: NDArray[np.floating]) -> Floats:
        zones = self.zones.ravel()[cells]
        return np.bincount(zones[zones >= 0] // 2, values[zones >= 0], len(self.areas)).astype(float)

    def tally(
        self, cells: Cells, frequency: Heights, scour: NDArray[np.floating], deposit: NDArray[np.floating]
    ) -> Floats:
        """A map's tally, from its frequency and its cubic metres at each of `cells`."""
        volumes = (self.sum_by_flow(cells, part) for part in (scour, deposit))
        return np.column_stack([self.count(cells, frequency).astype(float), *volumes])

    def confusion(self, tally: NDArray[np.number], chosen: Chosen | None = None) -> Confusion:
        chosen = self.every_flow if chosen is None else chosen
        (fp, tp), (free, reached) = tally[chosen, :SCOUR].sum(axis=0), self.areas[chosen].sum(axis=0)
        return Confusion(int(tp), int(fp), int(reached - tp), int(free - fp))

    def measured_volumes(self, change: Heights, slides: Cells, cell_area: float) -> Floats:
        """Each flow's scour and deposit from a DEM of difference, inside footprints. Slides are not scour."""
        cells = np.flatnonzero((self.zones > 0) & (self.zones % 2 == 1) & ~np.isnan(change))
        volumes = change.ravel()[cells] * cell_area
        scour = np.where(np.isin(cells, slides), 0, np.maximum(-volumes, 0))
        return np.column_stack([self.sum_by_flow(cells, part) for part in (scour, np.maximum(volumes, 0))])


@dataclass(frozen=True)
class Objective:
    """What a calibration raises: an indicator, less a penalty for missing measured volumes."""

    indicator: Indicator = "csi"
    volumes: Floats | None = None
    """Measured scour and deposit, NaN where unknown: a row for each flow, or one for the whole event."""
    volume_weight: float = 1.0

    def score(self, evidence: Evidence, tally: Floats, chosen: Chosen) -> float:
        value = getattr(evidence.confusion(tally, chosen), self.indicator)
        misfit = self.volume_misfit(tally, chosen)
        return (-1.0 if math.isnan(value) else value) - self.volume_weight * misfit

    def volume_misfit(self, tally: Floats, chosen: Chosen) -> float:
        """The summed squares of the logarithms of simulated over measured volume."""
        if self.volumes is None or (len(self.volumes) != len(chosen) and not chosen.all()):
            return 0.0
        measured = self.volumes.sum(axis=0) if chosen.all() else self.volumes[chosen].sum(axis=0)
        # A hundredth of the larger volume keeps a measured or simulated zero finite.
        floor = max(np.nanmax(measured) / 100, 1.0)
        ratios = (tally[chosen, SCOUR:].sum(axis=0) + floor) / (measured + floor)
        return float(np.nansum(np.log(ratios) ** 2))
