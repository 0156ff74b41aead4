"""The panels of an ensemble."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.text import Text

from lapilli.charts.layers import Layer, Markers
from lapilli.charts.layout import Stack
from lapilli.charts.map import Map
from lapilli.charts.panels import Panel
from lapilli.charts.text import number, table
from lapilli.core.runout.reading import CHANGE, CONDITION, DEPTH_BREAKS, FREQUENCY_BREAKS, THICKNESS_BREAKS
from lapilli.datasets.evaluation.scorecard import dem_of
from lapilli.datasets.files import read_rows
from lapilli.datasets.runs.folders import Run
from lapilli.datasets.spatial.rasters import read_raster

_MOST_ROWS, _MOST_MARKERS = 15, 200
_ANY = 1e-9
_SOURCE_COLUMNS = {
    "released_m3": ("slide m³", 0),
    "volume_m3": ("volume m³", 0),
    "area_m2": ("area m²", 0),
    "length_m": ("length m", 0),
    "reach_angle_deg": ("reach angle °", 1),
}


def _figure(text: str, digits: int) -> str:
    return number(float(text) if text else None, digits)


def frequency_map(dem: str | None, frequency: Path) -> Map:
    # Just above each break, since a cell is predicted when strictly above a threshold.
    breaks = (_ANY, *(edge * (1 + 1e-6) for edge in FREQUENCY_BREAKS))
    labels = (f"≤{FREQUENCY_BREAKS[0]:.0%}", *(f">{edge:.0%}" for edge in FREQUENCY_BREAKS))
    return Map(dem, [Layer("Frequency if the sources fail", frequency, breaks, labels)])


def _map(run: Run, dem: str | None, sources: list[dict[str, str]]) -> Map:
    drawn = frequency_map(dem, run.folder / "frequency.tif")
    others = [
        Layer(title, run.folder / f"{name}.tif", breaks, ramp="amount", unit="m", visible=False)
        for title, name, breaks in (
            ("Flow depth", "depth", (0.01, *DEPTH_BREAKS)),
            ("Deposit", "deposit", THICKNESS_BREAKS),
            ("Scour", "scour", THICKNESS_BREAKS),
        )
    ]
    x, y = ([float(row[axis]) for row in sources] for axis in "xy")
    few = len(sources) <= _MOST_MARKERS and not sources[0]["source"].startswith("zone ")
    return replace(drawn, layers=[*drawn.layers, *others], markers=[Markers("Sources", x, y, visible=few)])


def _overview(summary: dict[str, Any]) -> Stack:
    volumes = summary["volumes_m3"]
    rows = [
        ("Runs", f"{summary['runs']:,}"),
        (f"Area reached in over {100 * summary['threshold']:g} % of runs, m²", number(summary["area_m2"], 0)),
        ("Area ever reached, m²", number(summary["ever_reached_m2"], 0)),
        ("Slides, m³ a run", number(volumes["released"], 0)),
        ("+ scour", number(volumes["scour"], 0)),
        ("= deposit", number(volumes["deposit"], 0)),
        ("+ what left the DEM", number(volumes["outflow"], 0)),
    ]
    return Stack([table(["", ""], rows), Text(CONDITION)])


def _with_rest(shown: Any, count: int, file: str) -> Stack:
    rest = [Text(f"The first {_MOST_ROWS} of {count:,}. {file} holds them all.")] * (count > _MOST_ROWS)
    return Stack([shown, *rest])


def _sources(sources: list[dict[str, str]]) -> Stack:
    if len(sources) > _MOST_ROWS:
        sources = sorted(sources, key=lambda row: -float(row["volume_m3"] or 0))
    rows = (
        [row["source"], *(_figure(row[name], digits) for name, (_, digits) in _SOURCE_COLUMNS.items())]
        for row in sources[:_MOST_ROWS]
    )
    headers = ["source", *(header for header, _ in _SOURCE_COLUMNS.values())]
    return _with_rest(table(headers, rows), len(sources), "sources.csv")


def _exposure(run: Run) -> Stack:
    counts = run.summary["exposure"]
    rows = (
        [
            row["asset"],
            row["sources"],
            f"{float(row['probability_if_sources_fail']):.0%}",
            *(_figure(row[name], 1) for name in ("depth_p50_m", "depth_p90_m")),
        ]
        for row in read_rows(run.folder / "exposure.csv", min(counts["reached"], _MOST_ROWS))
    )
    shown = table(["asset", "sources", "reached", "median depth m", "90 % depth m"], rows, left=2)
    words = (
        f"{counts['reached']:,} of {counts['assets']:,} assets were reached, {counts['above_threshold']:,} of them "
        f"in over {100 * run.summary['threshold']:g} % of runs. {CONDITION}"
    )
    return Stack([Text(words), *_with_rest(shown, counts["reached"], "exposure.csv").items])


def _scenario(run: Run, dem: str | None) -> list[Panel]:
    summary, scenario = run.summary, run.summary["scenario"]
    pairs = {"Area above the threshold, m²": (scenario["base_area_m2"], summary["area_m2"])} | {
        f"{name.capitalize()}, m³ a run": (scenario["base_volumes_m3"][name], volume)
        for name, volume in summary["volumes_m3"].items()
    }
    rows = [
        [name, number(old, 0), number(new, 0), f"{new - old:+,.0f}"] for name, (old, new) in pairs.items()
    ]
    words = (
        f"Against {scenario['base']}: {scenario['gained_area_m2']:,.0f} m² is newly above the threshold, "
        f"and {scenario['spared_area_m2']:,.0f} m² is spared."
    )
    more = read_raster(run.folder / "difference.tif")
    breaks, labels = (CHANGE, 0.25), (f"by {CHANGE:.0%}", "by 25%")
    changed = [
        Layer("Less often", replace(more, values=-more.values), breaks, labels, colours=("sky", "blue")),
        Layer("More often", more, breaks, labels, colours=("orange", "red")),
    ]
    return [
        Panel("Scenario", Stack([table(["", "base", "scenario", "change"], rows), Text(words)])),
        Panel("Difference from the base", Map(dem, changed)),
    ]


def ensemble_panels(run: Run) -> list[Panel]:
    dem, sources = dem_of(run), read_rows(run.folder / "sources.csv")
    shown = [
        Panel("Frequency if the sources fail", _map(run, dem, sources)),
        Panel("Ensemble", _overview(run.summary)),
        Panel("Sources", _sources(sources)),
    ]
    if "exposure" in run.summary:
        shown.append(Panel("Exposure", _exposure(run)))
    return shown + (_scenario(run, dem) if "scenario" in run.summary else [])


def score_panels(run: Run, brief: int) -> list[Panel]:
    """The panels of `runout evaluate`, of which a command that does more prints only the first few."""
    from lapilli.charts.runout import evaluate

    return [replace(panel, brief=index < brief) for index, panel in enumerate(evaluate.panels(run))]


def panels(run: Run) -> list[Panel]:
    return ensemble_panels(run) + (score_panels(run, 2) if "global" in run.summary else [])
