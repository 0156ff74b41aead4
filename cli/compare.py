"""`runs compare`."""

import math
from typing import Annotated, Any

import typer
from rich.console import Group
from rich.text import Text

from lapilli.charts.compare import check_comparable, compare_panels, differing_settings, labels_of
from lapilli.cli.console import print_json, results
from lapilli.core.errors import InputError
from lapilli.datasets.project import Project
from lapilli.datasets.runs.folders import Run, find_run, reading


def compare(
    references: Annotated[
        list[str], typer.Argument(metavar="RUN...", help="Two or more runs of one workflow.")
    ],
    threshold: Annotated[
        float | None, typer.Option(metavar="T", help="Score every runout map at this threshold, not its own.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the comparison as JSON.")] = False,
) -> None:
    """Set runs side by side: scores, curves and the settings that differ."""
    if threshold is not None and not math.fabs(threshold) < 1e30:
        raise InputError(f"{threshold} is not allowed. Give a value that the maps can hold.", "threshold")
    project = Project.find()
    runs = [find_run(reference, project) for reference in references]
    with reading(*runs):
        _print_comparison(runs, threshold, as_json)


def _print_comparison(runs: list[Run], threshold: float | None, as_json: bool) -> None:
    check_comparable(runs)
    if as_json:
        records = [_record(run, label, threshold) for run, label in zip(runs, labels_of(runs), strict=True)]
        print_json({"runs": records, "differing_settings": differing_settings(runs)})
        return
    console = results()
    for panel in compare_panels(runs, threshold):
        if panel.brief:
            console.print(Group(Text(panel.title, "bold underline"), panel.renderable, Text()))


def _record(run: Run, label: str, threshold: float | None) -> dict[str, Any]:
    record = {"label": label, "folder": run.folder, "command": run.command, "summary": run.summary}
    if threshold is not None and "global" in run.summary:
        from lapilli.charts.runout.evaluate import Results

        record["rescored"] = {"threshold": threshold, **Results(run).card.confusion(threshold).scores()}
    return record
