"""How a form's fields are grouped."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from pydantic.fields import FieldInfo

from lapilli.settings.base import Advanced, mark
from lapilli.settings.runout import PARAMETERS


@dataclass(frozen=True)
class Section:
    title: str
    about: str
    names: tuple[str, ...] = ()
    begins_open: bool = False

    @property
    def key(self) -> str:
        return f"<{self.title}>"


SCENARIO = Section(
    "Scenario: new fall or barrier",
    "Repeat a base run with a new fall of ash, or a wall or dam, and map the difference.",
    ("base", "fall", "fall_unit", "barriers", "barrier_height"),
)
SCREENING = Section(
    "Screening: no mapped sources",
    "For a whole region: each run draws its sources by slope, cover or susceptibility.",
    ("min_slope", "max_slope", "min_cover", "susceptibility", "slides_per_km2"),
)
_MODEL = Section(
    "Model parameters", "How flows scour, spread and stop. Calibrate fits them.", PARAMETERS, begins_open=True
)
_START = Section("Starting parameters", "Where the search starts.", PARAMETERS)
_EXECUTION = Section(
    "Run name, cores, cluster",
    "Where the job is kept and computed. These do not change its result.",
    ("out", "workers", "scheduler"),
)
_FURTHER = Section("Further settings", "Settings that are seldom changed.")
_OWN = {"runout run": (SCENARIO, SCREENING, _MODEL), "runout calibrate": (_START,)}
# It decides how long the user waits.
_NEVER_FOLDED = ("trials",)


def sections_of(command: str, fields: Mapping[str, FieldInfo]) -> tuple[list[str], list[Section]]:
    """The fields that are always shown, and the sections that hold the rest."""
    own = _OWN.get(command, ())
    loose = [name for name in fields if all(name not in section.names for section in (*own, _EXECUTION))]
    further = tuple(name for name in loose if mark(fields[name], Advanced) and name not in _NEVER_FOLDED)
    main = [name for name in loose if name not in further]
    return main, [*own, replace(_FURTHER, names=further), _EXECUTION]
