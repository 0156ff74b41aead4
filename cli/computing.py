"""Turning a settings model into a typer command that makes a run folder."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic.fields import FieldInfo

from lapilli.cli.console import messages, print_json, print_panels
from lapilli.cli.supervise import open_runner, supervise
from lapilli.datasets.project import Project
from lapilli.datasets.runs.folders import Run, new_run_folder
from lapilli.datasets.runs.inputs import resolve
from lapilli.datasets.runs.recording import Recording
from lapilli.settings.base import Input, Positional, Settings, Unit, choices, flag, is_list, mark
from lapilli.settings.commands import WORKFLOWS, settings_class

Out = Annotated[Path | None, typer.Option(metavar="DIR", help="A new run folder. [default: runs/<id>]")]
Workers = Annotated[
    int | None, typer.Option(min=1, max=1024, metavar="N", help="Threads. [default: all cores]")
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Compute on this Dask cluster.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")]


def start(
    command: str, settings: Settings, folder: Path, workers: int | None = None, scheduler: str | None = None
) -> Run:
    """Compute a new run in a folder."""
    with open_runner(workers, scheduler) as runner:
        return supervise(Recording.create(folder, command, settings), settings, runner)


def present(run: Run, as_json: bool) -> None:
    if as_json:
        print_json(run.summary)
    else:
        print_panels(run)
    messages().print(f"Saved in {run.folder}", soft_wrap=True)


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    """Every value is taken as text, so that the settings model alone decides what is valid."""
    unit = mark(field, Unit)
    text = field.description or ""
    if not field.is_required() and (default := field.get_default(call_default_factory=True)) not in (
        None,
        [],
    ):
        text += f" [default: {','.join(map(str, default)) if isinstance(default, list) else default}]"
    metavar = "|".join(choices(field)) or (
        unit.symbol if unit else "F" if mark(field, Input) else name.upper()
    )
    kind: Any = list[str] | None if is_list(field) else str | None
    if mark(field, Positional):
        info = typer.Argument(help=text, metavar=name.upper(), show_default=False)
    elif field.annotation is bool:
        kind = bool | None
        info = typer.Option(f"{flag(name)}/{flag('no_' + name)}", help=text, show_default=False)
    else:
        info = typer.Option(flag(name), help=text, metavar=metavar, show_default=False)
    # A dataset's roles may supply a required flag, so only arguments are demanded here.
    default = inspect.Parameter.empty if mark(field, Positional) is not None and field.is_required() else None
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, info]
    )


def _command(command: str) -> Callable[..., None]:
    model = settings_class(command)

    def callback(
        *,
        out: Out = None,
        workers: Workers = None,
        scheduler: Scheduler = None,
        as_json: AsJson = False,
        **typed: Any,
    ) -> None:
        project = Project.find()
        settings = resolve(
            model, {name: value for name, value in typed.items() if value not in (None, [])}, project
        )
        present(
            start(command, settings, out or new_run_folder(project, command), workers, scheduler), as_json
        )

    *common, _ = inspect.signature(callback).parameters.values()
    parameters = [*(_parameter(name, field) for name, field in model.fields().items()), *common]
    callback.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    callback.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    callback.__doc__ = model.__doc__
    return callback


def add_workflow(group: typer.Typer, workflow: str) -> None:
    for action in WORKFLOWS[workflow]:
        group.command(action)(_command(f"{workflow} {action}"))
