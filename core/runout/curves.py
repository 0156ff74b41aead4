"""How much an agent scours and deposits, by slope. These curves are ours: DFP's own are not published."""

from dataclasses import astuple, dataclass
from itertools import pairwise

from lapilli.core.errors import InputError


@dataclass(frozen=True)
class Curves:
    """Metres of scour and of deposit for each 5 m travelled, drawn evenly between a least and a most.

    Scour is for a flow one metre deep. Between slopes (in degrees) the curves are straight, and level past the ends.
    """

    slope: tuple[float, ...] = (0, 3, 6, 9, 12, 16, 20, 25, 30, 40)
    scour_least: tuple[float, ...] = (0,) * 10
    scour_most: tuple[float, ...] = (0, 0, 0.002, 0.01, 0.018, 0.025, 0.03, 0.034, 0.036, 0.038)
    deposit_least: tuple[float, ...] = (0,) * 10
    deposit_most: tuple[float, ...] = (0.3, 0.24, 0.16, 0.08, 0.035, 0.012, 0.005, 0.003, 0.002, 0.001)

    def __post_init__(self) -> None:
        columns = astuple(self)
        if len(self.slope) < 2 or any(len(column) != len(self.slope) for column in columns):
            raise InputError("The curves need two or more slopes, with all four values at each.", "curves")
        if not all(0 <= first < second <= 90 for first, second in pairwise(self.slope)):
            raise InputError(
                "The curves' slopes must rise from row to row, within 0 to 90 degrees.", "curves"
            )
        for slope, *values in zip(*columns, strict=True):
            if not (0 <= values[0] <= values[1] <= 10 and 0 <= values[2] <= values[3] <= 10):
                raise InputError(
                    f"At {slope:g} degrees the curves hold {', '.join(f'{value:g}' for value in values)}. "
                    "Each least must be at most its most, and all must be from 0 to 10 metres.",
                    "curves",
                )
