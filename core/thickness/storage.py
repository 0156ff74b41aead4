"""A model as named plain arrays, and back. The classes built come from type hints, never from the arrays."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from lapilli.core.thickness.model import Model
from lapilli.core.thickness.sites import Sites

Arrays = dict[str, NDArray[Any]]


def to_arrays(value: Any, key: str = "model") -> Arrays:
    if value is None:
        return {}
    if is_dataclass(value):
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
        arrays = {key: np.array(True)}
    elif isinstance(value, dict):
        # Users' names are values, since keys become file names in an archive.
        parts = {str(index): item for index, item in enumerate(value.values())}
        arrays = {key: np.array(list(value), str)}
    else:
        return {key: np.array(value, str) if isinstance(value, tuple) else np.asarray(value)}
    for name, part in parts.items():
        arrays |= to_arrays(part, f"{key}.{name}")
    return arrays


def _build(kind: Any, arrays: Mapping[str, NDArray[Any]], key: str) -> Any:
    if get_origin(kind) in (Union, UnionType):
        (kind,) = set(get_args(kind)) - {NoneType}
        if key not in arrays:
            return None
    stored = arrays[key]
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(**{name: _build(hint, arrays, f"{key}.{name}") for name, hint in hints.items()})
    if get_origin(kind) is dict:
        return {str(name): _build(get_args(kind)[1], arrays, f"{key}.{i}") for i, name in enumerate(stored)}
    if get_origin(kind) is tuple:
        return tuple(map(str, stored))
    if kind is not str and not np.isfinite(stored).all():
        raise ValueError(f"{key} is not finite")
    if kind in (str, int, float, bool):
        return kind(stored.item())
    # NDArray[T] has the argument T in newer NumPy, and ends in dtype[T] in older.
    wanted = get_args(kind)[-1]
    wanted = get_args(wanted)[0] if get_origin(wanted) is np.dtype else wanted
    return stored.astype(wanted, order="C", casting="safe", copy=False)


def from_arrays(arrays: Mapping[str, NDArray[Any]]) -> Model:
    """The model, which has made a trial prediction. Arrays that form none raise ValueError."""
    try:
        model: Model = _build(Model, arrays, "model")
        position = None if model.position is None else model.position[:1]
        sites = Sites({name: limits[:1] for name, limits in model.ranges.items()}, position)
        for name in (model.chosen, *model.names):
            model.choosing(name).predict(sites)
    except (KeyError, IndexError, TypeError, ArithmeticError, StopIteration) as error:
        raise ValueError(repr(error)) from None
    return model
