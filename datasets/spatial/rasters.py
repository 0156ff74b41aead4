"""Reading rasters: any format GDAL knows, as north-up float32 with NaN for no data."""

import math
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio import warp
from rasterio.enums import MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.transform import Affine
from rasterio.windows import Window

from lapilli.core.errors import InputError, listing
from lapilli.core.grid import Grid, Raster
from lapilli.datasets.files import require_decoded, split_part
from lapilli.datasets.limits import MOST_CELLS, require_memory
from lapilli.datasets.spatial.crs import LONGITUDE_LATITUDE, ground_scale, looks_like_degrees, same_crs
from lapilli.datasets.spatial.formats import RASTER_SUFFIXES, VECTOR_SUFFIXES, zipped
from lapilli.datasets.spatial.warping import north_up_view, resample, whole_cell_shift
from lapilli.datasets.tables.names import unit_symbol

Values = NDArray[np.float32]

# Values that programs write for "no data", often without saying so in the file.
_NO_DATA_MARKS = np.array([-9999, -32767, -32768, -99999, -999999], np.float32)
_HUGE = 1e30
_STRIP_CELLS = 4_000_000


def gdal_settings() -> rasterio.Env:
    """GDAL would otherwise keep a twentieth of the machine's memory as a cache of blocks read once."""
    return rasterio.Env(GDAL_CACHEMAX=64 * 2**20, PROJ_NETWORK="OFF", GDAL_VRT_ENABLE_PYTHON="NO")


@dataclass(frozen=True)
class RasterFile:
    """One band of an open raster. It serves one thread at a time."""

    path: Path
    grid: Grid
    unit: str | None
    dataset: Any
    band: int
    scale: float
    offset: float
    setting: str | None
    rotated: Any = None
    """The dataset as stored, if its rows run askew. `dataset` then gives the nearest of its cells."""

    def read(self, rows: slice = slice(None), columns: slice = slice(None)) -> Values:
        """The values of `grid.window(rows, columns)`."""
        top, bottom, _ = rows.indices(self.grid.rows)
        left, right, _ = columns.indices(self.grid.columns)
        height, width = bottom - top, right - left
        what = f"{self.path.name}, of {height:,} x {width:,} cells,"
        remedy = "Clip it to the area of interest, or resample it."
        if height * width > MOST_CELLS:
            size = f"{4 * height * width / 1e9:,.0f} GB"
            raise InputError(
                f"{what} is over the limit of {MOST_CELLS:,} and needs {size}. {remedy}", self.setting
            )
        require_memory(4 * height * width, what, remedy, self.setting)
        values = np.empty((height, width), np.float32)
        block = self.dataset.block_shapes[self.band - 1][0]
        strip = block * max(1, _STRIP_CELLS // (block * max(width, 1)))
        for start in range(0, height, strip):
            part = values[start : start + strip]
            self._read_into(part, Window(left, top + start, width, len(part)))
        return values

    def read_stored(self) -> Values:
        """Every cell once, in the rows and columns of a rotated file, or else north-up."""
        stored = replace(self, dataset=self.rotated, grid=Grid(*self.rotated.shape)) if self.rotated else self
        return stored.read()

    def north_up(self, stored: Values) -> Values:
        """The result of `read_stored`, interpolated onto `grid` if it is not on it."""
        if not self.rotated:
            return stored
        return resample(stored, self.rotated.transform, self.grid.crs, self.grid, "bilinear")

    def read_reduced(
        self, shape: tuple[int, int], rows: slice = slice(None), columns: slice = slice(None)
    ) -> Values:
        """A window sampled at the centres of a coarser or finer array, for display."""
        values = np.empty(shape, np.float32)
        self._read_into(values, Window.from_slices(rows, columns, *self.grid.shape))
        return values

    def _read_into(self, values: Values, window: Window) -> None:
        try:
            self.dataset.read(self.band, out=values, window=window)
            if MaskFlags.all_valid not in self.dataset.mask_flag_enums[self.band - 1]:
                mask = self.dataset.read_masks(self.band, window=window, out_shape=values.shape)
                values[mask == 0] = np.nan
        except RasterioError as error:
            cause = error.__cause__ or error
            raise InputError(
                f"{self.path} is damaged or cut short: {cause}. Copy it again.", self.setting
            ) from None
        if (odd := (values <= _NO_DATA_MARKS[0]) | (values >= _HUGE)).any():
            found = values[odd]
            values[odd] = np.where(np.isin(found, _NO_DATA_MARKS) | (np.abs(found) >= _HUGE), np.nan, found)
        if (self.scale, self.offset) != (1, 0):
            values[:] = values * np.float64(self.scale) + self.offset

    def read_on(self, grid: Grid, resampling: str = "nearest") -> Values:
        """The values on another grid, with NaN where this raster does not reach."""
        if self.rotated:
            return resample(self.read_stored(), self.rotated.transform, self.grid.crs, grid, resampling)
        if (shift := whole_cell_shift(self.grid, grid)) is not None:
            return self._read_shifted(shift, grid.shape)
        bounds = grid.bounds
        if not same_crs(self.grid.crs, grid.crs):
            bounds = warp.transform_bounds(grid.crs, self.grid.crs, *bounds)
        if not (window := self._covering(bounds)):
            return np.full(grid.shape, np.nan, np.float32)
        transform = Affine(*self.grid.window(*window).transform)
        return resample(self.read(*window), transform, self.grid.crs, grid, resampling)

    def _read_shifted(self, shift: tuple[int, int], shape: tuple[int, int]) -> Values:
        values = np.full(shape, np.nan, np.float32)
        top, left = np.maximum(shift, 0).tolist()
        bottom, right = np.minimum(np.add(shift, shape), self.grid.shape).tolist()
        if top < bottom and left < right:
            target = np.s_[top - shift[0] : bottom - shift[0], left - shift[1] : right - shift[1]]
            values[target] = self.read(slice(top, bottom), slice(left, right))
        return values

    def _covering(self, bounds: tuple[float, ...], margin: int = 4) -> tuple[slice, slice] | None:
        if not np.isfinite(bounds).all():
            return None
        west, south, east, north = bounds
        rows, columns = (
            slice(max(math.floor(ends.min()) - margin, 0), min(math.ceil(ends.max()) + margin, size))
            for ends, size in zip(
                self.grid.position([west, east], [north, south]), self.grid.shape, strict=True
            )
        )
        return (rows, columns) if rows.start < rows.stop and columns.start < columns.stop else None


def _band(dataset: Any, part: str | None, path: Path, setting: str | None) -> int:
    names = [str(name or "").casefold() for name in dataset.descriptions]
    if part is None:
        return 1
    if part.isdigit() and 1 <= int(part) <= dataset.count:
        return int(part)
    if part.casefold() in names:
        return names.index(part.casefold()) + 1
    raise InputError(f"{path} has no band '{part}'. Give a number from 1 to {dataset.count}.", setting)


def _grid(dataset: Any, crs: str | None) -> Grid:
    matrix = dataset.transform
    west, south, east, north = dataset.bounds
    # Nobody maps a volcano in cells of under a centimetre: with no CRS, these are degrees.
    unmarked_degrees = crs is None and matrix.a < 0.01 and looks_like_degrees(west, south, east, north)
    scale = ground_scale(
        LONGITUDE_LATITUDE if unmarked_degrees else crs, (west + east) / 2, (south + north) / 2
    )
    return Grid(dataset.height, dataset.width, west, north, matrix.a, -matrix.e, crs, *scale)


def _source(path: Path) -> Path | str:
    """The file, or the one raster in a zip, as portals deliver them."""
    inside = zipped(path, RASTER_SUFFIXES)
    return inside[0] if len(inside) == 1 else path


def _open(path: Path, setting: str | None) -> Any:
    require_decoded(path, setting)
    try:
        with warnings.catch_warnings(category=NotGeoreferencedWarning, action="ignore"):
            return rasterio.open(_source(path))
    except RasterioError:
        raise InputError(
            f"{path} is not a raster that can be read. Give a GeoTIFF, an ASCII grid or another GDAL format.",
            setting,
        ) from None


@contextmanager
def open_raster(reference: str | Path, setting: str | None = None) -> Iterator[RasterFile]:
    """Open `FILE`, or `FILE::BAND` with the band's number or name."""
    path, part = split_part(reference)
    with gdal_settings(), ExitStack() as stack:
        dataset = stack.enter_context(_open(path, setting))
        if not dataset.count:
            names = [name.rpartition(":")[2] for name in dataset.subdatasets]
            if part not in names:
                raise InputError(f"{path} holds {listing(names)}. Choose one as {path.name}::NAME.", setting)
            dataset = stack.enter_context(rasterio.open(dataset.subdatasets[names.index(part)]))
            part = None
        matrix = dataset.transform
        if matrix.is_identity or matrix.is_degenerate:
            raise InputError(f"{path} has no position or cell size. Georeference it first.", setting)
        band = _band(dataset, part, path, setting)
        crs = dataset.crs.to_wkt() if dataset.crs else None
        unit, scale, offset = (
            values[band - 1] for values in (dataset.units, dataset.scales, dataset.offsets)
        )
        rotated = None if matrix.is_rectilinear else dataset
        if matrix.b or matrix.d or matrix.a < 0 or matrix.e > 0:
            dataset = stack.enter_context(north_up_view(dataset))
        unit = unit_symbol(unit) if unit else None
        yield RasterFile(path, _grid(dataset, crs), unit, dataset, band, scale, offset, setting, rotated)


def is_raster(reference: str | Path) -> bool:
    """Whether a file that may be a raster, a vector file or a table is a raster."""
    path, _ = split_part(reference)
    # GDAL would read a table of regularly spaced points as a grid.
    if path.suffix.lower() in (".csv", ".tsv", ".kml", ".kmz"):
        return False
    try:
        # Beside features, a raster in a zip is their background.
        if zipped(path, VECTOR_SUFFIXES):
            return False
        with gdal_settings(), _open(path, None) as dataset:
            return bool(dataset.count or dataset.subdatasets) and (
                dataset.driver != "XYZ" or path.suffix.lower() == ".xyz"
            )
    except InputError:
        return False


def read_grid(reference: str | Path, setting: str | None = None) -> Grid:
    with open_raster(reference, setting) as file:
        return file.grid


def read_raster(reference: str | Path, setting: str | None = None) -> Raster:
    with open_raster(reference, setting) as file:
        return Raster(file.read(), file.grid)


def read_on_grid(
    reference: str | Path, grid: Grid, resampling: str = "nearest", setting: str | None = None
) -> Values:
    """A raster's values on a grid that it must overlap. `resampling` is a rasterio name, such as `bilinear`."""
    with open_raster(reference, setting) as file:
        values = file.read_on(grid, resampling)
    if np.isnan(values).all():
        raise InputError(
            f"{file.path} has no data in the area being mapped. Check its CRS and extent.", setting
        )
    return values
