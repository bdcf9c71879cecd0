"""A user's own realisations, solved or not, as the source of a case's data sets."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import permutations
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from glunet.core import progress
from glunet.core.errors import InputError
from glunet.core.problem import CHANNELS, Problem
from glunet.core.settings import Provenance, RealisationSettings
from glunet.io import dataset, hdf5
from glunet.io.permeability import Fields, open_fields


def collect(
    files: list[Path],
    realisations: RealisationSettings,
    problem: Mapping[str, Any],
    output: Path,
    provenance: Provenance,
) -> None:
    """Check the files, and copy them in order into one. `problem` is a config, since the files give its grid."""
    config, channels = problem, realisations.channels

    def open_file(path: Path) -> Any:
        return open_fields(path, config, realisations.log, shape=realisations.shape, key=realisations.key)

    with open_file(files[0]) as fields:
        first = fields.problem
    with hdf5.create(output, provenance) as file, progress.bar(len(files), "read realisations", "file") as bar:
        hdf5.write_problem(file, first)
        for path in files:
            with ExitStack() as opened:
                fields = opened.enter_context(open_file(path))
                if fields.problem != first:
                    raise InputError(f"{path} has another grid than {files[0]}. All realisations must share one.")
                flows = opened.enter_context(_open_solved(path, fields))["output"] if channels else None
                start = 0
                for K in fields.batches(dataset.fields_at_once(first)):
                    _append(file, "input", K[:, None].astype(np.float32))
                    if flows is not None and channels:
                        flow = _reorder(flows[start : start + len(K)], K, channels, fields)
                        _append(file, "output", flow.astype(dataset.precision(first)))
                    start += len(K)
            bar.update()


def darcy_misfit(K: np.ndarray, flow: np.ndarray, problem: Problem) -> float:
    """1 − the cosine between u and −K∇p at the cell centres: near 0 for a solution, and near 1 or 2 for a mix-up."""

    def centres(values: np.ndarray) -> np.ndarray:
        return (values[..., 1:, 1:] + values[..., 1:, :-1] + values[..., :-1, 1:] + values[..., :-1, :-1]) / 4

    K = np.exp(centres(np.log(K))) if problem.grid.at == "nodes" else K
    dp_dy, dp_dx = np.gradient(centres(flow[:, 0].astype(float)), *problem.grid.spacing[::-1], axis=(1, 2))
    # Weighted by √K and 1/√K, as in the dissipated energy, no facies outweighs another.
    drive, u = -np.stack([dp_dx, dp_dy], 1) * np.sqrt(K)[:, None], centres(flow[:, 1:]) / np.sqrt(K)[:, None]
    return 1 - np.vdot(drive, u) / (np.linalg.norm(drive) * np.linalg.norm(u) or 1)


def _open_solved(path: Path, fields: Fields) -> h5py.File:
    shape = len(fields), 3, *fields.problem.grid.node_shape
    if h5py.is_hdf5(path):
        file = h5py.File(path)
        if getattr(file.get("output"), "shape", None) == shape:
            return file
        file.close()
    raise InputError(f"{path}: realisations.channels means solved data, so this must be HDF5 with `output` {shape}.")


def _reorder(flow: np.ndarray, K: np.ndarray, channels: Sequence[str], fields: Fields) -> np.ndarray:
    """The flow as (p, ux, uy), if Darcy's law bears out that its channels are `channels`."""
    if not np.isfinite(flow).all():
        raise InputError(f"{fields.stack.name}: `output` holds NaN or infinite values. Remove those samples.")

    def misfit(order: Sequence[str]) -> float:
        return darcy_misfit(K[:4], flow[:4, [order.index(channel) for channel in CHANNELS]], fields.problem)

    best = min(permutations(CHANNELS), key=misfit)
    if misfit(best) > 0.5:
        raise InputError(f"{fields.stack.name}: no order of the channels satisfies Darcy's law. Are the axes (y, x)?")
    if list(best) != list(channels):
        raise InputError(
            f"realisations.channels: [{', '.join(channels)}] breaks Darcy's law in {fields.stack.name}. "
            f"The order that satisfies it is [{', '.join(best)}]."
        )
    return flow[:, [channels.index(channel) for channel in CHANNELS]]


def _append(file: h5py.File, name: str, values: np.ndarray) -> None:
    shape = values.shape[1:]
    if name not in file:
        file.create_dataset(name, (0, *shape), values.dtype, maxshape=(None, *shape), chunks=(1, *shape))
    stored = file[name]
    stored.resize(len(stored) + len(values), axis=0)
    stored[-len(values) :] = values
