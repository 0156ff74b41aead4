"""A run's record in words: its headline, its settings and where it came from."""

import os
import shlex
import subprocess
from collections.abc import Sequence

from pydantic.fields import FieldInfo
from rich.table import Table

from lapilli.charts.text import number, table
from lapilli.core.errors import InputError
from lapilli.datasets.runs.folders import Run, reading
from lapilli.datasets.runs.inputs import recorded_settings
from lapilli.settings.base import Unit, mark


def unit_of(field: FieldInfo) -> str:
    """A setting's unit as it is written after a value."""
    unit = mark(field, Unit)
    if unit is None or unit.symbol.lower() == "fraction":
        return ""
    return unit.symbol.lower() if unit.symbol.isupper() else unit.symbol


def shell_line(words: Sequence[str]) -> str:
    """A command to paste, in which users' names stay text."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def command_of(run: Run) -> str:
    """The command line that repeats a run."""
    try:
        arguments = recorded_settings(run, verify=False).arguments()
    except InputError:
        return f"lapilli {run.command}"
    return shell_line(["lapilli", *run.command.split(), *arguments])


def headline(run: Run) -> str:
    """A few words on a run's result, or on why it has none."""
    try:
        with reading(run):
            return _headline(run)
    except InputError:
        return "Its summary is damaged."


def _headline(run: Run) -> str:
    summary = run.summary
    if run.status == "running":
        progress = run.progress()
        share = f" {progress['done'] / progress['total']:.0%}" if progress.get("total") else ""
        return progress.get("stage", "Starting") + share
    if run.status != "done":
        return run.record.get("error") or ""
    if "global" in summary:
        return f"CSI {number(summary['global']['csi'], 3)}"
    if "area_m2" in summary:
        return f"{summary['area_m2'] / 1e4:,.1f} ha reached"
    if "mae" in summary:
        return f"MAE {number(summary['mae'])} {summary['unit']}"
    if "volume_m3" in summary:
        return f"{summary['volume_m3'] / 1e6:,.2f} million m3 of cover"
    if "onset_auc" in summary:
        return f"onset AUC {number(summary['onset_auc'])}"
    if "probability" in summary:
        return f"probability {number(summary['probability'], 3)} on {summary['date']}"
    return f"H {number(summary['h'])}" if "h" in summary else ""


def record_table(run: Run) -> Table:
    record = run.record
    rows = [
        ("Run", run.folder),
        ("Status", run.status),
        ("Command", command_of(run)),
        ("Started", record["started"]),
    ]
    if run.status != "done":
        rows.append(("Progress" if run.status == "running" else "Reason", headline(run)))
    if "seconds" in record:
        rows.append(("Took", f"{record['seconds']:,.1f} s"))
    rows += [
        (entry["setting"], f"{entry['path']} (sha256 {entry['sha256'][:12]})") for entry in record["inputs"]
    ]
    rows += [("Note", note) for note in record.get("notes", [])]
    rows.append(("Files", ", ".join(name for name in record.get("files", []) if not name.endswith(".qml"))))
    return table(["", ""], rows, left=2)
