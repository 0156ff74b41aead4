"""The `runs` commands."""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

from lapilli.charts.record import headline, record_table
from lapilli.charts.text import printable, table
from lapilli.cli.compare import compare
from lapilli.cli.computing import AsJson, Out, Scheduler, Workers, present, start
from lapilli.cli.console import messages, print_json, print_panels, results
from lapilli.cli.report import report
from lapilli.cli.supervise import open_runner, supervise
from lapilli.core.errors import InputError, LapilliError
from lapilli.datasets.project import Project
from lapilli.datasets.runs.folders import Run, find_run, list_runs, new_run_folder
from lapilli.datasets.runs.inputs import recorded_settings, recorded_values, resolve
from lapilli.datasets.runs.recording import Recording, package_versions, refuse_if_done
from lapilli.settings.base import is_list
from lapilli.settings.commands import settings_class

Reference = Annotated[
    str, typer.Argument(metavar="RUN", help="A run's folder, a unique part of its name, or `last`.")
]
_CANCEL_SECONDS = 10


def list_(
    folder: Annotated[Path | None, typer.Argument(metavar="PROJECT", help="[default: this folder's]")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the list as JSON.")] = False,
) -> None:
    """List the project's runs, newest first."""
    if folder and not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Give a project's folder.")
    project = Project.find(folder)
    runs, faults = list_runs(project)
    for fault in faults:
        messages().print(f"Skipped: {printable(fault)}", soft_wrap=True)
    if as_json:
        fields = ("command", "status", "started", "ended", "error")
        listed = [
            {"name": run.name, "folder": run.folder} | {key: run.record.get(key) for key in fields}
            for run in runs
        ]
        print_json(listed)
    elif runs:
        rows = ([run.name, run.status, headline(run)] for run in runs)
        results().print(table(["run", "status", "result"], rows, left=3))
    else:
        messages().print(
            f"There are no runs in {project.runs_folder}. `lapilli demo` makes some.", soft_wrap=True
        )


def show(
    reference: Reference,
    as_json: Annotated[bool, typer.Option("--json", help="Print the record as JSON.")] = False,
) -> None:
    """Show a run's record and all its results."""
    run = find_run(reference, Project.find())
    if as_json:
        print_json(run.record)
        return
    results().print(record_table(run), "")
    if run.status == "done":
        print_panels(run, everything=True)


def cancel(reference: Reference) -> None:
    """Stop a running job. It can be resumed."""
    run = find_run(reference, Project.find())
    if run.status != "running":
        raise InputError(f"{run.name} is not running: its status is {run.status}.")
    run.request_cancel()
    deadline = time.monotonic() + _CANCEL_SECONDS
    while (run := Run.open(run.folder)).status == "running":
        if time.monotonic() > deadline:
            raise LapilliError(f"{run.name} has not stopped yet. It will when its process next gets to run.")
        time.sleep(0.05)
    messages().print(f"{run.name} is {run.status}.")


def resume(
    reference: Reference, workers: Workers = None, scheduler: Scheduler = None, as_json: AsJson = False
) -> None:
    """Finish a cancelled or failed run, with the result it would have had."""
    run = find_run(reference, Project.find())
    refuse_if_done(run)
    settings = recorded_settings(run)
    with open_runner(workers, scheduler) as runner:
        present(supervise(Recording.reopen(run, settings), settings, runner), as_json)


def rerun(
    reference: Reference,
    changes: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="Change a setting; NAME= clears it. Repeat it for more."
        ),
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Another seed.")] = None,
    out: Out = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Repeat a run in a new folder, exactly or with changes."""
    project = Project.find()
    run = find_run(reference, project)
    changed = _changes(run, changes or []) | ({} if seed is None else {"seed": seed})
    given = {name: value for name, value in changed.items() if value not in ("", [""])}
    settings = resolve(settings_class(run.command), given, project, recorded_values(run, leave_out=changed))
    before = run.record.get("versions", {})
    if newer := [f"{name} {now}" for name, now in package_versions().items() if before.get(name) != now]:
        messages().print(f"Note: other versions may give other results. Now installed: {', '.join(newer)}.")
    present(
        start(run.command, settings, out or new_run_folder(project, run.command), workers, scheduler), as_json
    )


def _changes(run: Run, texts: list[str]) -> dict[str, Any]:
    fields = settings_class(run.command).model_fields
    changes: dict[str, Any] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        name = name.strip().lstrip("-").replace("-", "_")
        if not equals or name not in fields:
            raise InputError(f"'{text}' is not NAME=VALUE for one of {', '.join(fields)}.", "set")
        changes[name] = [*changes.get(name, []), value] if is_list(fields[name]) else value
    return changes


def add_commands(group: typer.Typer) -> None:
    group.command("list")(list_)
    for command in (show, compare, cancel, resume, rerun, report):
        group.command()(command)
