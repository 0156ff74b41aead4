"""Everything that the Results page draws for one threshold, made off the main thread."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from rich.text import Text

from lapilli.charts.compare import labels_of
from lapilli.charts.layout import Beside, Stack
from lapilli.charts.panels import Panel
from lapilli.charts.runout import scores
from lapilli.charts.runout.evaluate import Results
from lapilli.charts.text import number, printable
from lapilli.datasets.runs.folders import Run


@dataclass(frozen=True)
class Scored:
    subject: object
    about: str
    threshold: float
    stops: list[float]
    flows: list[str]
    sectors: list[str]
    headline: str
    panels: list[Panel]
    map: Panel


@lru_cache(maxsize=8)
def _results(folder: Path, started: str) -> Results:
    return Results(Run.open(folder))


def _across_analyses(runs: Sequence[Run], threshold: float) -> Panel:
    if len(runs) < 2:
        return Panel("Across analyses", Text("Mark other analyses with space to set them beside this one."))
    labels, each = labels_of(runs), [_results(run.folder, run.record["started"]) for run in runs]
    matrices = [(label, one.card.confusion(threshold)) for label, one in zip(labels, each, strict=True)]
    areas = [run.summary["global"]["auc"] for run in runs]
    key = [
        Text(printable(f"{label}: {run.name}"))
        for label, run in zip(labels, runs, strict=True)
        if label != run.name
    ]
    if len({matrix.positives for _, matrix in matrices}) > 1:
        key.append(Text("These were scored against different footprints or grids, so they may not compare."))
    both = Beside([scores.radar(matrices), scores.indicator_table(matrices, areas)], min_width=26)
    return Panel("Across analyses", Stack([both, *key]))


def scored(
    run: Run, others: Sequence[Run], threshold: float | None, flow: int | None, sector: int | None
) -> Scored:
    results = _results(run.folder, run.record["started"])
    threshold = results.threshold if threshold is None else threshold
    flow = flow if flow is not None and flow < len(results.flows) else None
    sectors = [] if flow is None else results.sectors(flow)
    sector = sector if sector is not None and sector < len(sectors) else None
    matrix = results.card.confusion(threshold, flow)
    indicators = Beside([results.radar(threshold, flow), results.table(threshold, flow)], min_width=25)
    curves = Beside([results.roc(threshold, flow), results.toc(threshold, flow)], min_width=25)
    panels = [
        Panel("Indicators", Stack([indicators, Text(scores.verdict(matrix))])),
        Panel("Sectors", results.sector_bars(threshold, flow, sector)),
        Panel("Rings", results.ring_bars(threshold, flow)),
        Panel("ROC and TOC", curves),
        Panel("Across flows", Stack([results.flows_radar(threshold), results.flows_table(threshold)])),
        _across_analyses([run, *others], threshold),
    ]
    return Scored(
        subject=(run.folder, flow),
        about=results.label(flow) + ("" if sector is None else f", {sectors[sector]}"),
        threshold=threshold,
        stops=results.thresholds,
        flows=results.flows,
        sectors=sectors,
        headline="  ".join(
            f"{name.upper()} {number(getattr(matrix, name))}" for name in ("csi", "ppv", "tpr")
        ),
        panels=panels,
        map=Panel("Map", results.map(threshold, flow, sector)),
    )
