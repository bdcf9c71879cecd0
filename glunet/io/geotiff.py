"""One field and its flow as a GeoTIFF, with a pixel for each cell."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.errors import RasterioIOError
from rasterio.io import MemoryFile
from rasterio.transform import Affine

from glunet.core.errors import InputError
from glunet.core.grid import Grid
from glunet.core.inactive import active_cells
from glunet.core.problem import Problem
from glunet.core.solution import in_cells
from glunet.io import crs, files, overwriting, variables
from glunet.io.readers.geotiff import opened

SIDECARS = ".aux.xml", ".ovr"  # in which a GIS keeps statistics and overviews


@contextmanager
def writer(path: Path, problem: Problem, count: int, settings: Mapping[str, Any]) -> Iterator[variables.Write]:
    if count > 1:
        raise InputError(f"-o {path}: a GeoTIFF holds one field, not {count:,}. Pick one with --fields, or write .nc.")
    if overwriting.holds_something(path) and not _is_ours(path):
        raise overwriting.in_the_way(path)
    tags = {"settings": json.dumps(settings), "problem": json.dumps(problem.to_config())}
    with files.atomic(path) as scratch:

        def write(start: int, batch: Mapping[str, np.ndarray]) -> None:
            arrays = {name: values[0] for name, values in variables.of(batch, problem.grid).items()}
            scalars = {name: float(values) for name, values in arrays.items() if not values.ndim}
            if "budget" in arrays:
                budget = zip(problem.budget_names, arrays["budget"].tolist(), strict=True)
                tags["budget"] = json.dumps({name: None if arrays["dry"] else inflow for name, inflow in budget})
            bands = _bands(arrays, problem)
            units = [variables.unit(name, problem) for name in bands]
            scratch.write_bytes(encode(bands, units, problem.grid, tags | scalars))

        yield write
    remove_sidecars(path)


def remove_sidecars(path: Path) -> None:
    """Of a raster that has just been replaced or removed, which they no longer describe."""
    for ending in SIDECARS:
        path.with_name(path.name + ending).unlink(missing_ok=True)


def _bands(arrays: Mapping[str, np.ndarray], problem: Problem) -> dict[str, np.ndarray]:
    """What is given on nodes becomes the mean of each cell's corners."""
    K, pressure, grid = arrays["K"], arrays["cell_pressure"], problem.grid
    active = active_cells(K, grid) & problem.arrays.active
    bands = {"cell_pressure": pressure, "K": K if grid.at == "cells" else np.exp(in_cells(np.log(K + (K == 0))))}
    for name, values in arrays.items():
        if values.shape == grid.node_shape and name not in ("K", "p"):
            bands[name] = in_cells(values)
    if "flux_x" in arrays:  # which, unlike the nodes, keep to the right side of a jump in K
        (hx, hy), along_x, along_y = grid.spacing, arrays["flux_x"], arrays["flux_y"]
        thickness = problem.arrays.thickness(pressure)
        bands["ux"] = (along_x[:, :-1] + along_x[:, 1:]) / (2 * hy * thickness)
        bands["uy"] = (along_y[:-1] + along_y[1:]) / (2 * hx * thickness)
    return {name: np.where(active, values, np.nan) for name, values in bands.items()}


def encode(bands: Mapping[str, np.ndarray], units: Sequence[str], grid: Grid, tags: Mapping[str, Any]) -> bytes:
    """In memory, so that a full disk is an ordinary OSError."""
    (nx, ny), (hx, hy), (west, _), (_, north) = grid.cells, grid.spacing, grid.span(0), grid.span(1)
    place = {"crs": grid.crs and crs.parse(grid.crs).to_wkt(), "transform": Affine(hx, 0, west, 0, -hy, north)}
    with MemoryFile() as memory:
        with memory.open("GTiff", nx, ny, len(bands), dtype="float64", nodata=np.nan, **place) as raster:
            raster.write(np.array(list(bands.values()))[:, ::-1])
            raster.descriptions = tuple(bands)
            raster.units = tuple(units)
            raster.update_tags(TIFFTAG_SOFTWARE=variables.SOFTWARE, format_version=files.FORMAT_VERSION, **tags)
        return bytes(memory.read())


def _is_ours(path: Path) -> bool:
    """GDAL copies tags into what a user derives from our file, but that has other bands."""
    try:
        with opened(str(path.absolute()), "GTiff") as raster:
            signed = raster.tags().get("TIFFTAG_SOFTWARE") == variables.SOFTWARE
            return signed and raster.descriptions[:2] == ("cell_pressure", "K")
    except RasterioIOError:
        return False
