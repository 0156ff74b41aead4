"""Turning a chain of cell centres into a line that can be measured along."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lapilli.core.grid import Floats

# The corner of a square end is 1.4 half-widths from the middle, and that of a triangular fan 2 or more.
CORNER_REACH = 2.5


@dataclass(frozen=True)
class Line:
    points: Floats
    heading: Floats
    """The unit vector along the line at each point."""
    along: Floats
    """Metres from the first point."""

    @classmethod
    def through(cls, points: Floats, span: float) -> Self:
        """Smooth two or more points over `span` of them: a staircase is up to 8 % longer than its line."""
        reach = min(round(2 * span), len(points) - 1)
        weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / span) ** 2)
        # Mirrored through its ends, a line keeps them and stays straight up to them.
        padded = np.vstack(
            [2 * points[0] - points[reach:0:-1], points, 2 * points[-1] - points[-2::-1][:reach]]
        )
        smooth = np.column_stack([np.convolve(axis, weights / weights.sum(), "valid") for axis in padded.T])
        steps = np.diff(smooth, axis=0)
        heading = np.vstack([steps[:1], steps]) + np.vstack([steps, steps[-1:]])
        heading /= np.maximum(np.hypot(*heading.T), 1e-9)[:, None]
        return cls(smooth, heading, np.append(0.0, np.cumsum(np.hypot(*steps.T))))


def corner_length(points: Floats, depth: Floats) -> int:
    """How many first points of a middle line only lead out of a corner. `depth` is their distance from the banks."""
    centre = np.argmax(depth * (np.hypot(*(points - points[0]).T) <= CORNER_REACH * depth))
    # The turn towards the corner begins a little before the centre of the widest circle.
    return int(np.flatnonzero(np.hypot(*(points - points[centre]).T) <= depth[centre] / 2)[-1])


def straight_axis(points: Floats, heights: Floats | None, onward: Floats) -> Line:
    """The line of a patch too round to have a middle line: down its slope, or else along its longest extent."""
    centre = points.mean(axis=0)
    offsets = points - centre
    heading = np.zeros(2) if heights is None else np.linalg.lstsq(offsets, heights.mean() - heights)[0]
    if np.hypot(*heading) < 1e-9:
        heading = np.linalg.eigh(offsets.T @ offsets)[1][:, -1]
        heading *= -1 if heading @ onward < 0 else 1
    return Line(centre[None], heading[None] / np.hypot(*heading), np.zeros(1))
