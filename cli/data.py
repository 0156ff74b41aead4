"""`lapilli data`: datasets by name, and the public cases. Each command imports only what it needs."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lapilli.charts.text import printable, table
from lapilli.cli.console import messages, print_json, results
from lapilli.core.errors import InputError
from lapilli.datasets.files import split_part
from lapilli.datasets.project import KINDS, Dataset, Project, roles_text, suggest_name

if TYPE_CHECKING:
    from lapilli.datasets.inspection.preview import Inspection

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def _say(text: str) -> None:
    messages().out(printable(text))


def _print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    results().print(table(headers, rows, left=len(headers)))


def _print_datasets(project: Project, datasets: Iterable[Dataset], as_json: bool) -> None:
    found = [(dataset, split_part(project.locate(dataset.name) or "")[0].exists()) for dataset in datasets]
    if as_json:
        print_json([asdict(dataset) | {"exists": exists} for dataset, exists in found])
    elif found:
        rows = (
            (
                dataset.name,
                dataset.kind,
                dataset.path + " (missing)" * (not exists),
                roles_text(dataset.roles),
            )
            for dataset, exists in found
        )
        _print_table(["Name", "Kind", "File", "Roles"], rows)
    else:
        _say("No datasets yet. Add one with `lapilli data add FILE`, or see `lapilli data fetch`.")


def _present(inspection: "Inspection", name: str | None, as_json: bool, titles: Sequence[str] = ()) -> None:
    """Print the panels with these titles, or else all."""
    if as_json:
        report = {
            "name": name,
            "path": inspection.reference,
            "kind": inspection.kind,
            "roles": inspection.roles,
        }
        columns = [asdict(column) for column in inspection.found.columns]
        print_json(report | {"facts": inspection.facts, "columns": columns, "problems": inspection.problems})
        return
    from lapilli.charts.dataset import panels

    console = results()
    for panel in panels(inspection):
        if not titles or panel.title in titles:
            console.print(panel.title, style="bold underline")
            console.print(panel.renderable, "")


def _typed_roles(assignments: Sequence[str]) -> dict[str, Any]:
    """A role that is given several times becomes a list."""
    roles: dict[str, list[str]] = {}
    for assignment in assignments:
        role, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"'{assignment}' must be ROLE=VALUE, such as unit=cm.", "role")
        roles.setdefault(role.strip().lstrip("-").replace("-", "_").lower(), []).append(value.strip())
    return {role: values if len(values) > 1 else values[0] for role, values in roles.items()}


def add(
    file: Annotated[str, typer.Argument(metavar="FILE", help="FILE, FILE::PART, or a dataset to change.")],
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="[default: from the file's name]")] = None,
    kind: Annotated[
        str | None, typer.Option(metavar="TEXT", help=f"{', '.join(KINDS)}. [default: guessed]")
    ] = None,
    role: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=VALUE", help="A default for a setting, such as unit=cm. ROLE= drops one."),
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Take the name from another file.")] = False,
    as_json: AsJson = False,
) -> None:
    """Keep a file under a name, with its kind and the roles of its columns."""
    from lapilli.datasets.inspection.preview import inspect
    from lapilli.datasets.inspection.roles import check_against_table, check_roles

    project, given = Project.find(), _typed_roles(role or [])
    inspection = inspect(project.locate(file) or file, kind and kind.lower())
    name = name or (file if file in project.datasets else suggest_name(inspection.reference))
    kept = inspection.roles
    if earlier := project.datasets.get(file) or project.same_dataset(name, inspection.reference):
        inspection.kind = inspection.kind if kind else earlier.kind
        kept = earlier.roles if earlier.kind == inspection.kind else kept
    try:
        roles = check_roles(kept | given)
        if inspection.table is not None:
            check_against_table(roles, inspection.table)
    except InputError as error:
        raise InputError(f"{error.setting}: {error}" if error.setting else str(error), "role") from None
    if earlier or given:
        inspection = inspect(inspection.reference, inspection.kind, roles)
    project.add(name, inspection.reference, inspection.kind, roles, replace)
    _present(inspection, name, as_json, ["About"])
    _say(f"Kept as '{name}' in {project.file}")


def list_datasets(as_json: AsJson = False) -> None:
    """List the project's datasets."""
    project = Project.find()
    _print_datasets(project, project.datasets.values(), as_json)


def show(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A dataset, or any file.")],
    as_json: AsJson = False,
) -> None:
    """Describe a dataset and preview it: CRS, units, gaps and problems."""
    from lapilli.datasets.inspection.preview import inspect

    project = Project.find()
    if located := project.locate(name):
        dataset = project.dataset(name.partition("::")[0])
        _present(inspect(located, dataset.kind, dataset.roles), dataset.name, as_json)
    elif split_part(name)[0].expanduser().exists():
        _present(inspect(name), None, as_json)
    else:
        raise InputError(f"No file or dataset is named '{name}'. See `lapilli data list`.")


def remove(name: Annotated[str, typer.Argument(metavar="NAME")], as_json: AsJson = False) -> None:
    """Forget a dataset. Its file is left where it is."""
    project = Project.find()
    dataset = project.dataset(name)
    project.remove(name)
    if as_json:
        print_json(asdict(dataset))
    _say(f"Removed '{name}'. {dataset.path} is untouched.")


def fetch(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Leave out to list the cases.")] = None,
    folder: Annotated[
        Path | None, typer.Option("--from", metavar="DIR", help="Take the files from here, with no network.")
    ] = None,
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="A server that has the files under the same paths.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Download a public case into the project, check it and name its datasets."""
    from lapilli.datasets.public import fetching
    from lapilli.datasets.public.cases import CASES, find_case

    if name is None:
        listed = [
            {key: getattr(case, key) for key in ("name", "about", "licence", "credit", "source")}
            for case in CASES.values()
        ]
        if as_json:
            print_json(listed)
        else:
            _print_table(["Name", "Content", "Licence"], (list(case.values())[:3] for case in listed))
        return
    if folder and mirror:
        raise InputError("Give either --from or --mirror.")
    case, project = find_case(name), Project.find()
    for line in fetching.credit_lines(case):
        _say(line)
    _print_datasets(project, fetching.fetch(case, project, folder or mirror, _say), as_json)


def add_commands(group: typer.Typer) -> None:
    commands = {"add": add, "list": list_datasets, "show": show, "remove": remove, "fetch": fetch}
    for name, command in commands.items():
        group.command(name)(command)  # type: ignore[type-var]
