"""The parameters that a calibration may change, as a unit cube on logarithmic scales."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lapilli.core.errors import InputError
from lapilli.core.grid import Floats
from lapilli.core.runout.parameters import ABOUT, Parameters


@dataclass(frozen=True)
class Space:
    start: Parameters
    bounds: Mapping[str, tuple[float, float]]

    @classmethod
    def of(
        cls, start: Parameters, fixed: Mapping[str, float], bounds: Mapping[str, tuple[float, float]]
    ) -> "Space":
        """The physical ranges, except where the user has fixed or bounded a parameter."""
        if both := set(fixed) & set(bounds):
            raise InputError(f"{min(both)} is both fixed and bounded. Choose one.", "bound")
        for name, (low, high) in bounds.items():
            least, most = ABOUT[name].limits
            if not least <= low < high <= most:
                raise InputError(
                    f"{name} cannot range from {low:g} to {high:g}. Give a rising range within {least:g} to {most:g}.",
                    "bound",
                )
        ranges = {name: bounds.get(name, about.search) for name, about in ABOUT.items() if name not in fixed}
        free = {name: ends for name, ends in ranges.items() if ends}
        if not free:
            raise InputError("Every parameter is fixed, so there is nothing to calibrate. Free one.", "fix")
        inside = {name: min(max(getattr(start, name), low), high) for name, (low, high) in free.items()}
        return cls(replace(start, **_typed({**inside, **fixed})), free)

    def _scale(self) -> tuple[Floats, Floats, Floats]:
        """A range that starts at zero is shifted far from it, which makes its scale nearly linear."""
        low, high = np.transpose(list(self.bounds.values()))
        shift = np.where(low > 0, 0.0, 10 * high)
        return shift, np.log(low + shift), np.log(high + shift) - np.log(low + shift)

    def point(self, parameters: Parameters) -> Floats:
        shift, origin, length = self._scale()
        values = np.array([getattr(parameters, name) for name in self.bounds])
        return np.clip((np.log(values + shift) - origin) / length, 0, 1)

    def parameters(self, point: Floats) -> Parameters:
        """Rounded to three figures, so that what is printed is exactly what was tried."""
        shift, origin, length = self._scale()
        values = np.exp(origin + np.clip(point[: len(self.bounds)], 0, 1) * length) - shift
        rounded = {
            name: min(max(float(f"{value:.3g}"), low), high)
            for value, (name, (low, high)) in zip(values, self.bounds.items(), strict=True)
        }
        return replace(self.start, **_typed(rounded))


def _typed(values: Mapping[str, float]) -> dict[str, Any]:
    return {
        name: round(value) if name == "maximum_spawns" else float(value) for name, value in values.items()
    }
