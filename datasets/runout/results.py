"""The files of a runout ensemble."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from lapilli.core.runout.curves import Curves
from lapilli.core.runout.ensemble import Ensemble
from lapilli.core.runout.parameters import Parameters
from lapilli.core.runout.reading import CONDITION, DEPTH_BREAKS, FREQUENCY_BREAKS, THICKNESS_BREAKS
from lapilli.datasets.files import write_csv
from lapilli.datasets.runout.parameters import PARAMETERS_FILE, write_parameters
from lapilli.datasets.spatial.geotiff import Band, write_cells

_BANDS = {
    "frequency": Band(f"Share of runs that reached the cell. {CONDITION}", "", (0, *FREQUENCY_BREAKS)),
    "depth": Band(
        f"Peak flow depth, mean of the runs that reached the cell. {CONDITION}", "m", (0, *DEPTH_BREAKS)
    ),
    "deposit": Band(f"Rise of the ground, mean of all runs. {CONDITION}", "m", THICKNESS_BREAKS),
    "scour": Band(f"Fall of the ground, mean of all runs. {CONDITION}", "m", THICKNESS_BREAKS),
}


def write_preview(path: Path, ensemble: Ensemble) -> None:
    band = replace(_BANDS["frequency"], styled=False)
    write_cells(path, ensemble.cells, ensemble.frequency, ensemble.site.ground, band)


def write_ensemble(
    ensemble: Ensemble, parameters: Parameters, curves: Curves, output: Callable[[str], Path]
) -> None:
    site = ensemble.site
    for name, band in _BANDS.items():
        write_cells(output(f"{name}.tif"), ensemble.cells, getattr(ensemble, name), site.ground, band)
    x, y = site.grid.centres(*np.divmod(site.sources.places, site.grid.columns))
    sources: dict[str, Any] = {"source": site.sources.names, "x": x, "y": y} | _rounded(ensemble.by_source())
    write_csv(output("sources.csv"), sources | {"condition": ["if it fails"] * len(x)})
    volumes = {f"{name}_m3": values for name, values in ensemble.volumes().items()}
    write_csv(output("runs.csv"), {"run": range(1, ensemble.runs + 1)} | _rounded(volumes))
    write_csv(output("model_curves.csv"), asdict(curves))
    write_parameters(output(PARAMETERS_FILE), parameters, curves)


def _rounded(columns: dict[str, Any]) -> dict[str, Any]:
    return {name: values.round(3) for name, values in columns.items()}
