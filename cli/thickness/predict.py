"""`lapilli thickness predict`."""

import re
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from lapilli.cli.job import Job
from lapilli.cli.thickness.cover import map_tiles
from lapilli.cli.thickness.trained import Trained
from lapilli.core.errors import InputError
from lapilli.core.grid import Floats, Raster
from lapilli.core.thickness.breaks import natural_breaks
from lapilli.core.thickness.mapping import LAYER
from lapilli.core.thickness.model import SUPPORT_NAMES, UNSUPPORTED, Model
from lapilli.core.thickness.sites import Sites
from lapilli.core.thickness.units import METRES_PER_UNIT
from lapilli.datasets.arrays import write_arrays
from lapilli.datasets.crs import looks_like_degrees, unit_length
from lapilli.datasets.dem import read_dem
from lapilli.datasets.files import write_csv
from lapilli.datasets.geotiff import Band, raster_writer, write_raster
from lapilli.datasets.runs import Run
from lapilli.datasets.survey import gaps, join_columns, require_positions
from lapilli.datasets.thickness_columns import usual_column
from lapilli.datasets.thickness_points import Points, convert, grid_crs, place, read_points
from lapilli.settings.thickness import Sources, ThicknessPredict

_BATCH = 32_768
_MOST_SAMPLED = 100_000
_MOST_SHADED = 4_000_000
_SUPPORT_COLOURS = ("#d55e00", "#f0e442", "#0072b2")


class _Tally:
    """Figures of a prediction that arrives in parts."""

    def __init__(self, places: int) -> None:
        self.support, self.total, self.least, self.most = np.zeros(3, int), 0.0, np.inf, 0.0
        self._sample: list[Floats] = []
        self._step = 1 + places // _MOST_SAMPLED

    def add(self, thickness: Any, support: Any) -> None:
        if (known := ~np.isnan(thickness)).any():
            values = thickness[known].astype(float)
            self.support += np.bincount(support[known].astype(int), minlength=3)
            self.total += values.sum()
            self.least, self.most = min(self.least, values.min()), max(self.most, values.max())
            self._sample.append(values[:: self._step].copy())

    def breaks(self) -> list[float]:
        upper = natural_breaks(np.concatenate(self._sample))[1:]
        return sorted({0.0, *(float(f"{edge:.3g}") for edge in upper)})

    def summary(self, job: Job) -> dict[str, Any]:
        shares = self.support / self.support.sum()
        if shares[UNSUPPORTED] >= 0.005:
            job.note(
                f"{shares[UNSUPPORTED]:.0%} of the predictions are unsupported: farther from the measurements "
                "than validation tested, or on ground unlike theirs."
            )
        return {
            "predictions": self.support.sum(),
            "minimum": self.least,
            "mean": self.total / self.support.sum(),
            "maximum": self.most,
            "breaks": self.breaks(),
            "support": dict(zip(SUPPORT_NAMES, shares, strict=True)),
        }


def compute(settings: ThicknessPredict, job: Job) -> dict[str, Any]:
    trained = Trained.open(Run.open(settings.run), settings.model)
    summary = _at_points(settings, trained, job) if settings.table else _on_grid(settings, trained, job)
    carried = {name: trained.run.summary.get(name) for name in ("correlation_length_m", "correlated_share")}
    same = trained.model.chosen == trained.run.summary.get("model")
    verdict = trained.run.summary.get("verdict") if same else None
    return {"unit": trained.unit, "model": trained.model.chosen, "verdict": verdict} | carried | summary


def _on_grid(settings: ThicknessPredict, trained: Trained, job: Job) -> dict[str, Any]:
    sources, unit = trained.sources(settings, ("elevation", *trained.model.ranges)), trained.unit
    if not sources.dem:
        raise InputError("Give a DEM to map on, or a table of points.", "dem")
    job.progress("Reading the DEM")
    dem = read_dem(sources.dem, job.note)
    # Styles are written as the files close, by when the breaks are known.
    breaks: list[float] = []
    bands = {
        "thickness": Band("Thickness", unit, breaks),
        "q05": Band("Thickness, 5th percentile", unit, breaks),
        "q95": Band("Thickness, 95th percentile", unit, breaks),
        "support": Band(
            "Support", categories=dict(enumerate(zip(SUPPORT_NAMES, _SUPPORT_COLOURS, strict=True)))
        ),
    }
    files = {name: name for name in bands}
    for number, name in enumerate(trained.model.ranges if settings.export_layers else ()):
        file = LAYER + re.sub(r"\W", "_", name)
        key = f"{LAYER}{number}"
        bands[key], files[key] = Band(name), f"{file}_{number}" if file in files.values() else file
    tally = _Tally(dem.values.size)
    with ExitStack() as stack:
        writers = {
            name: stack.enter_context(raster_writer(job.output(f"{files[name]}.tif"), dem.grid, band))
            for name, band in bands.items()
        }
        for top, left, blocks in map_tiles(trained, sources, dem, job, settings.export_layers):
            for name, write in writers.items():
                write(blocks[name], top, left)
            tally.add(blocks["thickness"], blocks["support"])
        breaks += tally.breaks()
    _write_backdrop(trained, dem, job)
    volume = tally.total * METRES_PER_UNIT[unit] * dem.grid.cell_area
    return {"kind": "grid", "volume_m3": volume} | tally.summary(job)


def _write_backdrop(trained: Trained, dem: Raster, job: Job) -> None:
    """The terrain and the measured points, so that the map can be drawn from the run folder alone."""
    step, grid = 1 + int(np.sqrt(dem.values.size / _MOST_SHADED)), dem.grid
    heights = dem.values[step // 2 :: step, step // 2 :: step]
    rows, columns = heights.shape
    grid = replace(grid, rows=rows, columns=columns, step_x=grid.step_x * step, step_y=grid.step_y * step)
    write_raster(job.output("terrain.tif"), heights, grid, Band("Elevation", "m", styled=False))
    position = np.empty((0, 2)) if trained.model.position is None else trained.model.position
    x, y = convert(position, trained.origin.crs, grid_crs(grid)).T
    write_arrays(job.output("charts.npz"), {"x": x, "y": y})


def _table_columns(trained: Trained, points: Points, settings: ThicknessPredict) -> dict[str, str]:
    """Inputs come as they did in training, unless the table has a column that no source can replace."""
    table, learnt = points.table, trained.origin.columns
    found = {
        name: table.find(learnt.get(name, name)) or usual_column(table, name) for name in trained.model.ranges
    }
    if len(settings.z0) == 1 and table.find(settings.z0[0]):
        return {name: own for name, own in found.items() if own and name in learnt} | {
            "z0": table.column(settings.z0[0])
        }
    return {name: own for name, own in found.items() if own and (name in learnt or points.position is None)}


def _at_points(settings: ThicknessPredict, trained: Trained, job: Job) -> dict[str, Any]:
    job.progress("Reading the points and their predictors")
    points, model = _read_table(settings, trained, job), trained.model
    columns = _table_columns(trained, points, settings)
    layers = [name for name in model.ranges if name not in columns]
    if model.position is not None or any(name not in trained.origin.columns for name in layers):
        require_positions(points, "this model")
    sources = trained.sources(settings, layers) if points.position is not None else Sources()
    dem = read_dem(sources.dem, job.note) if sources.dem else None
    points = place(points, dem.grid if dem else None, job.note)
    region = trained.region(sources, layers, dem, job.note)
    sites = join_columns(
        region, points, columns, trained.unit, settings.z0_unit or trained.recorded().z0_unit
    )
    sites = Sites(sites.columns, None if model.position is None else sites.position)
    if not sites.complete.any():
        reason = next(reason for reason, rows in gaps(sites, columns, bool(dem)).items() if rows.any())
        raise InputError(f"No row of {points.table.source} can be predicted: {reason}.", "table")
    if sites.position is not None:
        trained.frame.near(sites.position[sites.complete], f"The nearest row of {points.table.source}", "crs")
    explained = np.zeros(len(sites), bool)
    for reason, rows in gaps(sites, columns, bool(dem)).items():
        if (rows & ~explained).any():
            job.note(
                f"{points.table.source}, {points.table.where(rows & ~explained)}: not predicted, {reason}."
            )
        explained |= rows
    for text in points.table.notes:
        job.note(text)
    batches = [sites[first : first + _BATCH] for first in range(0, len(sites), _BATCH)]
    parts = []
    for part in job.runner.map(Model.predict, model, batches):
        parts.append(part)
        job.progress("Predicting", len(parts), len(batches))
    thickness, q05, q95, support = np.hstack(parts)
    results = {"row": points.table.rows} | (
        {} if points.position is None else dict(zip("xy", points.position.T, strict=True))
    )
    results |= {"thickness": thickness, "q05": q05, "q95": q95}
    results["support"] = np.array([None if np.isnan(code) else int(code) for code in support])
    if settings.export_layers:
        results |= {LAYER + name: values for name, values in sites.columns.items()}
    write_csv(job.output("predictions.csv"), {name: values.tolist() for name, values in results.items()})
    tally = _Tally(len(sites))
    tally.add(thickness, support)
    return {"kind": "table", "rows": len(sites)} | tally.summary(job)


def _read_table(settings: ThicknessPredict, trained: Trained, job: Job) -> Points:
    """Coordinates are taken to be named, and to be in the CRS, as they were in training."""
    points = read_points(settings.table or "", settings, job.note, "table")
    own = trained.recorded()
    if not settings.x and own.x and own.y and points.table.find(own.x) and points.table.find(own.y):
        points = read_points(
            settings.table or "", settings.model_copy(update={"x": own.x, "y": own.y}), job.note, "table"
        )
    if points.crs or points.position is None or settings.dem:
        return points
    typed = trained.origin.typed_crs
    in_degrees = bool(typed) and unit_length(typed) is None
    fits = in_degrees == looks_like_degrees(
        *np.nanmin(points.position, axis=0), *np.nanmax(points.position, axis=0)
    )
    return replace(points, crs=typed if fits else trained.origin.crs if in_degrees else None)
