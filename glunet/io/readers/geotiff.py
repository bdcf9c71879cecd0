"""GeoTIFF, through rasterio. Bands without names, or with numbered ones, are a stack."""

import warnings
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import rasterio
from rasterio.enums import ColorInterp
from rasterio.errors import NotGeoreferencedWarning

from glunet.core.errors import InputError
from glunet.io.readers import names
from glunet.io.readers.geometry import Axis, Geometry
from glunet.io.readers.stack import Lazy, Shape, Stack, arrange, choose, layout
from glunet.io.variables import SOFTWARE

CACHE = 64 << 20  # bytes; GDAL's own default is a twentieth of the memory


def read(path: Path, shape: Shape | None, key: str | None, files: ExitStack) -> Stack:
    files.enter_context(rasterio.Env(GDAL_CACHEMAX=CACHE))
    raster = files.enter_context(opened(str(path.absolute()), "GTiff"))
    layout(raster.shape)
    if ColorInterp.red in raster.colorinterp and raster.dtypes[0] == "uint8":
        raise InputError("this is a colour picture, not a grid of values. Export the layer's raw data.")
    bands, name = _bands(raster, key)
    scales, offsets = (np.array(each)[np.array(bands) - 1, None, None] for each in (raster.scales, raster.offsets))

    def fetch(start: int, stop: int) -> np.ndarray:
        values = raster.read(bands[start:stop], masked=True)
        missing = np.ma.getmaskarray(values) | np.isnan(values.data)
        return np.ma.array(values.data * scales[start:stop] + offsets[start:stop], mask=missing)

    values = Lazy((len(bands), *raster.shape), np.dtype(raster.dtypes[0].replace("complex_int16", "complex64")), fetch)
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
    rows, columns = (
        Axis(step < 0, min(corner, corner + step * count) + abs(step) / 2, abs(step))
        for corner, step, count in ((t.f, t.e, raster.height), (t.c, t.a, raster.width))
    )
    return replace(geometry, rows=rows, columns=columns, transposed=False, crs=raster.crs and raster.crs.to_wkt())


def _bands(raster: rasterio.DatasetReader, key: str | None) -> tuple[list[int], str]:
    """Their numbers, and the name of the first."""
    described = zip(raster.indexes, raster.descriptions, raster.colorinterp, strict=True)
    bands = {i: name or f"band {i}" for i, name, kind in described if kind != ColorInterp.alpha}
    labels = list(bands.values())
    if key is None and names.numbered(labels):
        return list(bands), labels[0]
    ours = raster.tags().get("TIFFTAG_SOFTWARE") == SOFTWARE
    name = choose(labels, key or ("K" if ours else None), "band")
    return [i for i in bands if bands[i] == name], name
