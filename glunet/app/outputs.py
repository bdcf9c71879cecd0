"""Where the commands' batches go. Each sink is a context that yields `write(start, batch)`, and finishes on leaving."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from glunet.app.batches import Batch
from glunet.core.errors import InputError
from glunet.io import dataset, files, hdf5, vtk
from glunet.io.permeability import Fields

Write = Callable[[int, Batch], None]
HDF5 = ".h5", ".hdf5"
PICTURES = ".png", ".pdf", ".svg"
PILOT = 16  # the first fields of a stack set the scales of its statistics


def check_paths(written: Mapping[str, Path | None], read: list[Path | None]) -> None:
    """Refuse, before any work, an output of an unknown kind or one that would destroy an input."""
    kinds = {"-o": (*HDF5, *vtk.SUFFIXES), "--plot": PICTURES, "--report": (".html",)}
    for option, path in written.items():
        if path is None:
            continue
        if path.exists() and any(other and other.exists() and path.samefile(other) for other in read):
            raise InputError(f"{option} {path} is also an input, and would be overwritten. Choose another name.")
        if path.is_dir() or path.suffix.lower() not in kinds[option]:
            raise InputError(f"{option} {path}: give a file whose name ends in {', '.join(kinds[option])}.")


def data(path: Path, fields: Fields, settings: Mapping[str, Any]) -> AbstractContextManager[Write]:
    return _hdf5(path, fields, settings) if path.suffix.lower() in HDF5 else _vtk(path, fields)


@contextmanager
def _hdf5(path: Path, fields: Fields, settings: Mapping[str, Any]) -> Iterator[Write]:
    with hdf5.create(path, settings) as file:
        dataset.describe(file, fields.problem)
        yield lambda start, batch: dataset.store(file, batch, start, len(fields))


@contextmanager
def _vtk(path: Path, fields: Fields) -> Iterator[Write]:
    with vtk.writer(path, fields.problem, len(fields)) as write_one:

        def write(start: int, batch: Batch) -> None:
            for i, K in enumerate(batch["input"][:, 0]):
                nodal = {name: values[i] for name, values in batch.items() if values.ndim > 1 and name != "input"}
                write_one(start + i, K, nodal, {name: values[i] for name, values in batch.items() if values.ndim == 1})

        yield write


@contextmanager
def plot(path: Path, fields: Fields) -> Iterator[Write]:
    """A figure of the first field."""
    from glunet.uq.report import maps

    with files.atomic(path) as scratch:

        def write(start: int, batch: Batch) -> None:
            if start == 0:
                std = batch["std"][0] if "std" in batch and not batch["solved"][0] else None
                figure = maps.flows({"": (np.log(batch["input"][0, 0]), batch["output"][0])}, fields.problem, std)
                figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=120)

        yield write


@contextmanager
def report(path: Path, fields: Fields, asked: Mapping[str, Any]) -> Iterator[Write]:
    """The statistics of a stack. `asked` has the keys of a case's `monte_carlo`."""
    if len(fields) < 2:
        raise InputError("--report gives the statistics of a stack, and this is one field. For that, use --plot.")
    import torch

    from glunet.uq.answers.montecarlo import Statistics
    from glunet.uq.report import statistics
    from glunet.uq.report.page import Page

    waiting: list[np.ndarray] = []
    total, predicted = None, 0

    def write(start: int, batch: Batch) -> None:
        nonlocal total, predicted
        predicted += (~batch["solved"]).sum() if "solved" in batch else 0
        waiting.append(batch["output"])
        if start + len(batch["output"]) >= min(PILOT, len(fields)):
            flows = torch.from_numpy(np.concatenate(waiting))
            total = total or Statistics(fields.problem, asked, flows, len(fields), extra=0)
            total.add(flows, flows)
            waiting.clear()

    yield write
    assert total
    page = Page(f"Flow statistics of {Path(fields.stack.name).name}")
    page.lead(
        f"{len(fields):,} fields of permeability, {len(fields) - predicted:,} of them solved by finite elements"
        + (f" and {predicted:,} predicted by the surrogate, whose error is not in the intervals." if predicted else ".")
    )
    page.text(f"{statistics.describe(fields.problem)} The intervals take the fields to be independent realisations.")
    statistics.add(page, fields.problem, total.maps.result(), total.summary(), len(fields))
    page.write(path)
