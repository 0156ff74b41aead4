"""Finding the layer that is meant in a vector file, and reading it as it is stored."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import pyogrio.raw
from numpy.typing import NDArray
from pyogrio.errors import DataLayerError, DataSourceError

from lapilli.core.errors import InputError, listing
from lapilli.datasets.files import require_decoded
from lapilli.datasets.limits import require_memory, unpacked_size
from lapilli.datasets.spatial.formats import VECTOR_SUFFIXES, zipped

_LAYER_TYPES = ("Point", "LineString", "Polygon")
MOST_BYTES = 2_000_000_000
_MEMORY_PER_BYTE = 5


def _layers(path: Path) -> list[tuple[str, str, str]]:
    """The source, name and geometry type of each spatial layer."""
    sources = zipped(path, (".shp",)) or zipped(path, VECTOR_SUFFIXES) or [str(path)]
    return [(source, name, kind) for source in sources for name, kind in pyogrio.list_layers(source) if kind]


def layer_names(path: Path) -> list[str]:
    with _reading(path, None):
        return [name for _, name, _ in _layers(path)]


@contextmanager
def _reading(path: Path, setting: str | None) -> Iterator[None]:
    require_decoded(path, setting)
    try:
        # GDAL warns of what is mended afterwards: open rings, and Z or M values.
        with warnings.catch_warnings(action="ignore"):
            yield
    except UnicodeDecodeError:
        raise InputError(
            f"{path} has names or text that are not in its stated encoding. Correct or remove its .cpg file, "
            "or export it as a GeoPackage.",
            setting,
        ) from None
    except (DataSourceError, DataLayerError) as error:
        raise InputError(
            f"{path} is not a vector file that can be read ({str(error).partition(';')[0].rstrip('.')}). "
            "Give a GeoPackage, GeoJSON, KML, or a shapefile with its .shx and .dbf.",
            setting,
        ) from None


def _choose_layer(
    path: Path, part: str | None, shapes: Sequence[int], setting: str | None
) -> tuple[str, str]:
    layers = _layers(path)
    if not layers:
        raise InputError(f"{path} holds no points, lines or polygons. Give a vector file.", setting)
    if part:
        fitting = [layer for layer in layers if layer[1].casefold() == part.casefold()]
    else:
        wanted = ("Unknown", "Geometry", *(_LAYER_TYPES[shape] for shape in shapes))
        fitting = [layer for layer in layers if any(kind in layer[2] for kind in wanted)] or layers
    if len(fitting) != 1:
        names = listing((name for _, name, _ in layers), 20)
        raise InputError(f"{path} has the layers {names}. Choose one as {path.name}::LAYER.", setting)
    return fitting[0][:2]


def _require_size(path: Path, setting: str | None) -> None:
    files = [path, path.with_suffix(".dbf")] if path.suffix == ".shp" else [path]
    size = sum(unpacked_size(file) for file in files if file.is_file())
    remedy = "Export only the layer and the area that you need."
    if size > MOST_BYTES:
        raise InputError(
            f"{path.name} holds {size / 1e9:,.1f} GB and would need about {_MEMORY_PER_BYTE * size / 1e9:,.0f} GB "
            f"of memory. Vector files may hold up to {MOST_BYTES / 1e9:g} GB. {remedy}",
            setting,
        )
    require_memory(_MEMORY_PER_BYTE * size, path.name, remedy, setting)


def _require_whole(path: Path, setting: str | None) -> None:
    """GDAL gives the features of a shapefile that was cut short no geometry. Its header states its length."""
    if path.suffix.lower() == ".shp" and path.is_file():
        with path.open("rb") as file:
            stated = 2 * int.from_bytes(file.read(28)[24:], "big")
        if (size := path.stat().st_size) < stated:
            raise InputError(f"{path} is cut short, at {size:,} of {stated:,} bytes. Copy it again.", setting)


def read_layer(
    path: Path, part: str | None, shapes: Sequence[int], setting: str | None
) -> tuple[str | None, NDArray[np.object_], dict[str, NDArray[Any]]]:
    """The CRS, well-known binary and attributes of the layer named, or else of the one with these shapes."""
    _require_size(path, setting)
    _require_whole(path, setting)
    with _reading(path, setting):
        source, layer = _choose_layer(path, part, shapes, setting)
        meta, _, wkb, columns = pyogrio.raw.read(source, layer, force_2d=True, datetime_as_string=True)
    return meta["crs"], wkb, dict(zip(meta["fields"], columns, strict=True))
