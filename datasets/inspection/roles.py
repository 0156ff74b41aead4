"""A dataset's roles: settings that it supplies to commands, and first guesses at them."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import create_model
from pydantic.fields import FieldInfo

from lapilli.core.errors import InputError
from lapilli.core.thickness.units import METRES_PER_UNIT
from lapilli.datasets.tables import columns, names
from lapilli.datasets.tables.reader import Table
from lapilli.settings.base import Checked, choices
from lapilli.settings.commands import COMMANDS, settings_class

ROLES_OF_KIND = {
    "dem": ("height_unit",),
    "sources": ("source_size", "source_depth"),
    "survey": ("target", "unit", "x", "y", "crs", "lower_bound", "upper_bound", "z0", "slope", "vent"),
    "series": ("time", "date_order", "state", "step", "stamps"),
    "eruptions": ("date_order", "types"),
    "table": ("x", "y", "crs"),
}
"""The roles that forms offer. Any other setting may be a role too."""

NUMBER_COLUMN_ROLES = ("target", "x", "y", "z0", "slope", "profile_curvature")
COLUMN_ROLES = (*NUMBER_COLUMN_ROLES, "time", "state")

_BOUND_MARKS = {
    "lower_bound": ("parziale", "partial", "(gt)", "gt", ">", "minimum", "lower bound", "base not reached"),
    "upper_bound": ("(lt)", "lt", "<", "maximum", "upper bound"),
}


def _fields() -> dict[str, FieldInfo]:
    """Every setting, as the first command that has it defines it."""
    models = [settings_class(command) for command in reversed(COMMANDS)]
    return {name: field for model in models for name, field in model.model_fields.items()}


ROLE_HELP = {name: field.description or "" for name, field in _fields().items()}


def check_roles(roles: Mapping[str, Any]) -> dict[str, Any]:
    """The roles with their values typed as the settings want them. Empty ones are left out."""
    fields, given = _fields(), {role: value for role, value in roles.items() if value not in (None, "", [])}
    for role in given.keys() - fields.keys():
        raise InputError(f"'{role}' is no role. Use the name of a command's setting, such as target or unit.")
    definitions: dict[str, Any] = {
        role: (Annotated[fields[role].annotation, None, *fields[role].metadata], ...) for role in given
    }
    model = create_model("Roles", __base__=Checked, **definitions)
    typed = model.parse(given).model_dump(mode="json")
    if "crs" in typed:
        from lapilli.datasets.spatial.crs import parse_crs

        parse_crs(typed["crs"], "crs")
    # A list of one reads better as it was typed.
    return {role: given[role] if isinstance(value, list) else value for role, value in typed.items()}


def column_in_role(table: Table, role: object) -> str | None:
    """The column that a role names. A target may list the names that it has in several files."""
    return table.find(str(role), *str(role).split(",")) if role else None


def check_against_table(roles: Mapping[str, Any], table: Table) -> None:
    """Refuse a role that names no column of the table. z0 is left out, since it may be a file."""
    for role in [role for role in COLUMN_ROLES if role in roles and role != "z0"]:
        if not column_in_role(table, roles[role]):
            table.column(str(roles[role]), role)


def role_choices(kind: str, table: Table | None, positioned: bool) -> dict[str, list[str]]:
    """The values that each of a kind's roles may take; none for free text."""
    fields = _fields()
    offered = [role for role in ROLES_OF_KIND.get(kind, ()) if role in fields]
    found = {role: list(choices(fields[role])) for role in offered if not (positioned and role in ("x", "y"))}
    if table is not None:
        numeric = [name for name in table.names if table.kind(name) == "number"]
        for role in found.keys() & COLUMN_ROLES:
            found[role] = numeric if role in NUMBER_COLUMN_ROLES else table.names
    return found


def usual_bounds(table: Table) -> dict[str, str]:
    """Conditions such as note=partial, where a column of remarks holds a usual mark."""
    return {
        role: f"{name}={remark}"
        for name in table.names
        if table.kind(name) == "text"
        for remark in sorted(set(table.text(name)))
        for role, marks in _BOUND_MARKS.items()
        if remark.lower() in marks
    }


def _only_measurement(table: Table, taken: set[str]) -> str | None:
    others = [name for name in table.names if name not in taken and table.kind(name) == "number"]
    others = [name for name in others if not set(names.words(name)) & set(names.NOT_THICKNESS)]
    return others[0] if len(others) == 1 else None


def guess_roles(kind: str, table: Table, positioned: bool = False) -> dict[str, Any]:
    """Only what the file itself states: a unit or a datum is never assumed. `positioned` rows are points."""
    roles: dict[str, Any] = {}
    if kind in ("survey", "table") and not positioned and (pair := columns.coordinate_columns(table)):
        roles["x"], roles["y"] = pair
    if kind == "survey":
        target = columns.thickness_column(table) or _only_measurement(table, set(roles.values()))
        unit = table.unit(target) if target else None
        roles = (
            {"target": target, "unit": unit if unit in METRES_PER_UNIT else None}
            | roles
            | usual_bounds(table)
        )
    return {role: value for role, value in roles.items() if value}
