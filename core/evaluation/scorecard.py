"""The scores of a map at any threshold: for the event, each flow, each sector and each ring."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lapilli.core.evaluation.confusion import Confusion
from lapilli.core.evaluation.curves import Curve
from lapilli.core.evaluation.levels import Values, first_predicted
from lapilli.core.evaluation.tally import Counts, Integers, Tally
from lapilli.core.grid import Floats


@dataclass(frozen=True)
class Zones:
    """Sectors or rings, in order of flow and then of distance. Those of a footprint's inside hold observed cells."""

    flow: Integers
    start: Floats
    end: Floats
    tally: Tally

    def of(self, flow: int | None) -> Integers:
        """The zones of one flow, or all."""
        return (
            np.arange(self.flow.size)
            if flow is None
            else np.arange(*np.searchsorted(self.flow, [flow, flow + 1]))
        )

    @cached_property
    def summed(self) -> "Zones":
        """The zones of all flows, added up by their distance."""
        start, place = np.unique(self.start, return_inverse=True)
        end = np.full(start.size, -np.inf)
        np.maximum.at(end, place, self.end)
        return Zones(
            np.zeros(start.size, int),
            start,
            end,
            self.tally.merged(place[self.tally.zones], self.tally.levels),
        )


@dataclass(frozen=True)
class ZoneCounts:
    flow: Integers
    start: Floats
    end: Floats
    predicted: Counts
    unpredicted: Counts


@dataclass(frozen=True)
class Scorecard:
    """A flow is given by its index, and None means the whole event."""

    names: tuple[str, ...]
    levels: Values
    sectors: Zones
    rings: Zones

    @cached_property
    def _flows(self) -> Tally:
        """Zone `2 * flow` is a footprint, and the next is the rest of its area of influence."""
        rings = self.rings
        return rings.tally.merged(
            (2 * rings.flow + (rings.start >= 0))[rings.tally.zones], rings.tally.levels
        )

    @cached_property
    def _event(self) -> Tally:
        return self._flows.merged(self._flows.zones % 2, self._flows.levels)

    def confusion(self, threshold: float, flow: int | None = None) -> Confusion:
        tally = self._event if flow is None else self._flows
        return Confusion(*self._matrices(tally, threshold, np.array([flow or 0]))[0].tolist())

    def matrices(self, threshold: float) -> Counts:
        """A row of TP, FP, FN and TN for each flow."""
        return self._matrices(self._flows, threshold, np.arange(len(self.names)))

    def _matrices(self, tally: Tally, threshold: float, flows: Integers) -> Counts:
        zones = 2 * flows[:, None] + np.arange(2)
        predicted = tally.reaching(first_predicted(self.levels, threshold), zones)
        return np.hstack([predicted, tally.reaching(0, zones) - predicted])

    def curve(self, flow: int | None = None) -> Curve:
        return self._event.curve(0, 1) if flow is None else self._flows.curve(2 * flow, 2 * flow + 1)

    @property
    def curve_thresholds(self) -> Values:
        """The threshold of each point of the event's curve but the last, at which every cell is predicted."""
        return self.levels[np.unique(self._event.levels)][::-1]

    def counts(self, zones: Zones, threshold: float, flow: int | None = None) -> ZoneCounts:
        chosen = zones.of(flow)
        predicted = zones.tally.reaching(first_predicted(self.levels, threshold), chosen)
        unpredicted = zones.tally.reaching(0, chosen) - predicted
        return ZoneCounts(zones.flow[chosen], zones.start[chosen], zones.end[chosen], predicted, unpredicted)
