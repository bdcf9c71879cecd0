"""Where the commands' batches go. Each sink is a context that yields `write(start, batch)`, and finishes on leaving."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from glunet.app.batches import Batch
from glunet.core.errors import InputError
from glunet.io import dataset, files, hdf5, overwriting, vtk
from glunet.io.permeability import Fields
from glunet.io.variables import NODAL, Write

HDF5, NETCDF, GEOTIFF = (".h5", ".hdf5"), (".nc",), (".tif", ".tiff")
PICTURES = ".png", ".pdf", ".svg"
CELLWISE = ("cell_pressure",)


def check_paths(written: Mapping[str, Path | None], read: list[Path | None]) -> None:
    """Refuse, before any work, an output of an unknown kind or one that would destroy an input."""
    kinds = {"-o": (*HDF5, *NETCDF, *GEOTIFF, *vtk.SUFFIXES), "--plot": PICTURES, "--report": (".html",)}
    for option, path in written.items():
        if path is None:
            continue
        if path.exists() and any(other and other.exists() and path.samefile(other) for other in read):
            raise InputError(f"{option} {path} is also an input, and would be overwritten. Choose another name.")
        if (path.exists() and not path.is_file()) or path.suffix.lower() not in kinds[option]:
            raise InputError(f"{option} {path}: give a file whose name ends in {', '.join(kinds[option])}.")


def data(path: Path, fields: Fields, settings: Mapping[str, Any]) -> AbstractContextManager[Write]:
    """The file of `-o`. Entering refuses to overwrite what is not an earlier output."""
    suffix = path.suffix.lower()
    if suffix in GEOTIFF:
        from glunet.io import geotiff

        return geotiff.writer(path, fields.problem, len(fields), settings)
    if suffix in NETCDF:
        from glunet.io import netcdf

        return netcdf.writer(path, fields.problem, fields.source.numbers, settings)
    return _hdf5(path, fields, settings) if suffix in HDF5 else _vtk(path, fields)


@contextmanager
def _hdf5(path: Path, fields: Fields, settings: Mapping[str, Any]) -> Iterator[Write]:
    # Of our own files too, only a command's output is replaced: a case's data sets and results cost more to remake.
    if overwriting.holds_something(path) and hdf5.settings_of(path).get("command") not in ("solve", "predict"):
        raise overwriting.in_the_way(path)
    with hdf5.create(path, settings) as file:
        dataset.describe(file, fields.problem)
        yield lambda start, batch: dataset.store(file, fields.problem, batch, start, len(fields))


@contextmanager
def _vtk(path: Path, fields: Fields) -> Iterator[Write]:
    with vtk.writer(path, fields.problem, len(fields)) as write_one:

        def write(start: int, batch: Batch) -> None:
            for i, K in enumerate(batch["input"][:, 0]):
                nodal = {name: batch[name][i] for name in NODAL if name in batch}
                scalars = {name: values[i] for name, values in batch.items() if values.ndim == 1}
                cellwise = {name: batch[name][i] for name in CELLWISE if name in batch}
                write_one(start + i, K, nodal, scalars, cellwise)

        yield write


@contextmanager
def plot(path: Path, fields: Fields) -> Iterator[Write]:
    """A figure of the first field."""
    from glunet.uq.report import maps

    with files.atomic(path) as scratch:

        def write(start: int, batch: Batch) -> None:
            if start > 0:
                return
            predicted = "solved" in batch and not batch["solved"][0]
            std = batch["std"][0] if predicted else None
            figure = maps.flows({"": (batch["input"][0, 0], batch["output"][0])}, fields.problem, std)
            figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=120)

        yield write
