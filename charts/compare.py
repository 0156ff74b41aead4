"""Several runs of one workflow, side by side."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from lapilli.charts.layout import Stack
from lapilli.charts.panels import Panel
from lapilli.charts.text import UNDEFINED, printable, table
from lapilli.core.errors import InputError, listing
from lapilli.datasets.files import PART
from lapilli.datasets.runs.folders import Run

MOST_RUNS = 26
_LONGEST_LABEL = 14
_MOST_PRINTED_ROWS = 30
_LEADING_SCORES = ("csi", "mae", "auc", "caught", "alarm_share", "brier_skill")
"""What a long table is cut down to in the terminal."""
_ABSENT = "–"


def check_comparable(runs: Sequence[Run]) -> None:
    if not 2 <= len(runs) <= MOST_RUNS:
        raise InputError(f"A comparison takes from 2 to {MOST_RUNS} runs, not {len(runs)}.")
    for run in runs:
        if run.status != "done":
            Run.finished(run.folder)
    if len(workflows := dict.fromkeys(run.command.split()[0] for run in runs)) > 1:
        raise InputError(f"These runs belong to {listing(workflows)}. Compare runs of one workflow.")


def labels_of(runs: Sequence[Run]) -> list[str]:
    """The runs' names if they are short and differ, or else letters."""
    names = [run.name for run in runs]
    if len(set(names)) == len(names) and max(map(len, names)) <= _LONGEST_LABEL:
        return names
    return [chr(ord("A") + index) for index in range(len(runs))]


def as_text(value: Any) -> str:
    """
    >>> as_text(0.123456), as_text(12345.6), as_text(2024), as_text([True, None])
    ('0.1235', '12,346', '2024', 'yes, undefined')
    """
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{round(value, 10) + 0.0:.4g}"
    if isinstance(value, list):
        return listing(map(as_text, value), 4)
    return UNDEFINED if value is None else str(value)


def flattened(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Each figure of a summary under its whole name. Rows of a list are known by their first text.

    >>> dict(flattened({"best": "a", "models": [{"name": "a", "rmse": 2}]}))
    {'best': 'a', 'models.a.rmse': 2}
    """
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from flattened(item, (*path, key))
    elif isinstance(value, list) and value and all(isinstance(row, Mapping) for row in value):
        key = next((key for key, item in value[0].items() if isinstance(item, str)), None)
        is_name = key is not None and len({str(row.get(key)) for row in value}) == len(value)
        for number, row in enumerate(value, 1):
            rest = {name: item for name, item in row.items() if not (is_name and name == key)}
            yield from flattened(rest, (*path, str(row.get(key) if is_name else number)))
    else:
        yield ".".join(path), value


def shown_settings(run: Run) -> dict[str, str]:
    """Each setting in words, with an input as its file's name and the start of its hash."""
    hashes = {entry["path"]: entry["sha256"] for entry in run.record["inputs"]}

    def show(value: Any) -> str:
        if isinstance(value, list):
            return ", ".join(map(show, value)) or _ABSENT
        path, mark, part = str(value).partition(PART)
        if path in hashes:
            return f"{PurePath(path).name}{mark}{part} ({hashes[path][:8]})"
        return _ABSENT if value is None else str(value) if isinstance(value, float) else as_text(value)

    return {name: show(value) for name, value in flattened(run.record["settings"])}


def _side_by_side(columns: Sequence[Mapping[str, str]]) -> dict[str, list[str]]:
    names = dict.fromkeys(name for column in columns for name in column)
    return {name: [column.get(name, _ABSENT) for column in columns] for name in names}


def differing_settings(runs: Sequence[Run]) -> dict[str, list[str]]:
    """A setting that only one of the commands has is no difference."""
    columns = [shown_settings(run) for run in runs]
    rows = _side_by_side(columns)
    return {
        name: rows[name] for name in rows if len({column[name] for column in columns if name in column}) > 1
    }


def _rows_table(first: str, labels: Sequence[str], rows: Mapping[str, list[str]]) -> RenderableType:
    return table([first, *labels], ([name, *values] for name, values in rows.items()))


def compare_panels(runs: Sequence[Run], threshold: float | None = None) -> list[Panel]:
    """`threshold` scores every runout map anew; by default each keeps its own."""
    check_comparable(runs)
    labels = labels_of(runs)
    rows = (
        [label, run.name, run.command, run.record["started"][:16].replace("T", " ")]
        for label, run in zip(labels, runs, strict=True)
    )
    panels = [Panel("Runs", table(["", "Run", "Command", "Started (UTC)"], rows, left=4))]
    scored = {label: run for label, run in zip(labels, runs, strict=True) if _is_scored(run)}
    if scored:
        from lapilli.charts.runout.compare import score_panels

        panels += score_panels(scored, threshold)
    elif threshold is not None:
        raise InputError("None of these runs was scored against footprints. Leave it out.", "threshold")

    panels += _summary_panels(runs, labels, brief=len(scored) < len(runs))
    differing = differing_settings(runs)
    settings = _rows_table("Setting", labels, differing) if differing else Text("None.")
    return [*panels, Panel("Settings that differ", settings)]


def _summary_panels(runs: Sequence[Run], labels: Sequence[str], brief: bool) -> list[Panel]:
    """The headline figures, then a table for each group. The command prints those that are short and differ."""
    groups: dict[str, dict[str, list[str]]] = {"": {}}
    figures = [{name: as_text(value) for name, value in flattened(run.summary)} for run in runs]
    for name, values in _side_by_side(figures).items():
        group, dot, rest = name.partition(".")
        groups.setdefault(group if dot else "", {})[rest or name] = values
    if not brief:
        # The scores' own panels hold these.
        groups = {group: rows for group, rows in groups.items() if group not in ("global", "baseline")}
    headline = [_rows_table("", labels, groups.pop(""))]
    if brief and len({frozenset(entry["sha256"] for entry in run.record["inputs"]) for run in runs}) > 1:
        headline.insert(
            0, Text("These runs did not all read the same files, so their scores may not compare.")
        )
    panels = [Panel("Summaries", Stack(headline), brief)]
    for group, rows in groups.items():
        title = printable(group).replace("_", " ").capitalize()
        leading = {
            name: values for name, values in rows.items() if name.rpartition(".")[2] in _LEADING_SCORES
        }
        if len(rows) > _MOST_PRINTED_ROWS and leading:
            panels.append(
                Panel(title, _rows_table("", labels, leading), brief and _is_worth_printing(leading))
            )
            title += ", in full"
        panels.append(Panel(title, _rows_table("", labels, rows), brief and _is_worth_printing(rows)))
    return panels


def _is_worth_printing(rows: Mapping[str, list[str]]) -> bool:
    return len(rows) <= _MOST_PRINTED_ROWS and any(len(set(values)) > 1 for values in rows.values())


def _is_scored(run: Run) -> bool:
    return run.command.startswith("runout") and "global" in run.summary
