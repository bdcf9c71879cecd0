"""GeoTIFF, through rasterio. Bands without names, or with numbered ones, are a stack."""

import warnings
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning
from rasterio.windows import Window

from glunet.core.errors import InputError
from glunet.io.readers import names
from glunet.io.readers.geometry import Axis, Geometry
from glunet.io.readers.spool import scratch, stored
from glunet.io.readers.stack import Lazy, Shape, Stack, arrange, choose, is_map, layout
from glunet.io.variables import SOFTWARE

HELD = 128 << 20  # bytes of values, and as many in GDAL's cache, whose own default is a twentieth of the memory


@dataclass(frozen=True)
class Bands(Lazy):
    window: Callable[[slice, slice], np.ndarray]  # some rows and columns of the first, without reading the others


def read(path: Path, shape: Shape | None, key: str | None, files: ExitStack) -> Stack:
    files.enter_context(rasterio.Env(GDAL_CACHEMAX=HELD))
    raster = files.enter_context(opened(str(path.absolute()), "GTiff"))
    layout(raster.shape)
    if ColorInterp.red in raster.colorinterp and raster.dtypes[0] == "uint8":
        raise InputError("this is a colour picture, not a grid of values. Export the layer's raw data.")
    bands, name = _bands(raster, key)
    values = _unpacked(raster, bands, files)
    geometry = geometry_of(raster, located=not raster.transform.is_identity)
    return replace(arrange(values, shape, "cells"), geometry=geometry, logarithm=names.logarithm(name))


def opened(name: str, driver: str) -> rasterio.DatasetReader:
    """With one driver, since others would follow a file to whatever it names."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        return rasterio.open(name, driver=driver)


def geometry_of(raster: rasterio.DatasetReader, located: bool) -> Geometry:
    """A raster that is not `located` is a picture, whose first row is at the top."""
    geometry = Geometry(north_first=True, binding=True)
    if raster.gcps[0]:
        return replace(geometry, irregular="it is placed by control points")
    if not located:
        return geometry
    t = raster.transform
    if not (np.isfinite(t).all() and t.determinant):
        raise InputError("its cells have no size, or no finite place. Export the grid again.")
    if abs(t.b) > 1e-9 * abs(t.a) or abs(t.d) > 1e-9 * abs(t.e):
        return replace(geometry, irregular="its grid is rotated")
    rows, columns = Axis.along(t.f + t.e / 2, t.e, raster.height), Axis.along(t.c + t.a / 2, t.a, raster.width)
    return replace(geometry, rows=rows, columns=columns, transposed=False, crs=raster.crs and raster.crs.to_wkt())


def _unpacked(raster: rasterio.DatasetReader, bands: list[int], files: ExitStack) -> Bands:
    """With each band's scale and offset applied, and no data masked."""
    dtype = np.dtype(raster.dtypes[0].replace("complex_int16", "complex64"))
    scales, offsets = (np.array(each)[np.array(bands) - 1, None, None] for each in (raster.scales, raster.offsets))
    masked = MaskFlags.per_dataset in raster.mask_flag_enums[0]
    no_data, packed = raster.nodata, cache(partial(_band_after_band, raster, bands, dtype, files))

    def unpack(values: np.ndarray, which: slice, part: Window | None = None) -> np.ndarray:
        missing = np.isnan(values)
        if masked:
            missing |= raster.read_masks(1, window=part) == 0
        if no_data is not None:  # which is stored as text, and so may be rounded
            missing |= np.isclose(values, np.float64(no_data), rtol=1e-6 * (dtype.kind == "f"), atol=0)
        if (scales != 1).any() or offsets.any():
            values = values * scales[which] + offsets[which]
        return np.ma.array(values, mask=missing)

    def fetch(start: int, stop: int) -> np.ndarray:
        return unpack(packed()[start:stop], slice(start, stop))

    def window(rows: slice, columns: slice) -> np.ndarray:
        part = Window.from_slices(rows, columns)
        return unpack(raster.read(bands[:1], window=part), slice(1), part)[0]

    return Bands((len(bands), *raster.shape), dtype, fetch, window)


def _band_after_band(raster: rasterio.DatasetReader, bands: list[int], dtype: np.dtype, files: ExitStack) -> Any:
    """Most files keep all bands of a pixel together, so one pass reads them all. Too many are sorted on disk."""
    (height, width), block_height = raster.shape, raster.block_shapes[0][0]
    row = width * dtype.itemsize
    step = block_height * max(1, HELD // (len(bands) * block_height * row))
    if step >= height:
        return raster.read(bands)
    file = scratch(files)
    for top in range(0, height, step):
        for i, rows in enumerate(raster.read(bands, window=((top, min(top + step, height)), (0, width)))):
            file.seek((i * height + top) * row)
            file.write(rows.data)
    return stored(file, (len(bands), height, width), dtype)


def _bands(raster: rasterio.DatasetReader, key: str | None) -> tuple[list[int], str]:
    """Their numbers, and the name of the first."""
    described = zip(raster.indexes, raster.descriptions, raster.colorinterp, strict=True)
    bands = {i: name or f"band {i}" for i, name, kind in described if kind != ColorInterp.alpha}
    labels = list(bands.values())
    if key is None and names.numbered(labels) and not is_map():
        return list(bands), labels[0]
    ours = raster.tags().get("TIFFTAG_SOFTWARE") == SOFTWARE and not is_map()
    name = choose(labels, key or ("K" if ours else None), "band")
    return [i for i in bands if bands[i] == name], name
