"""A user's own realisations, solved or not, as the source of a case's data sets."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import permutations
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from glunet.core import progress
from glunet.core.errors import InputError
from glunet.core.inactive import Aquifer, active_cells
from glunet.core.problem import CHANNELS, Problem
from glunet.core.settings import Provenance, RealisationSettings
from glunet.io import dataset, hdf5
from glunet.io.permeability import Fields, open_fields

MAX_MISFIT = 0.5
FIELDS_TO_CHECK = 4  # of each batch, against Darcy's law


def collect(
    files: list[Path],
    realisations: RealisationSettings,
    problem: Mapping[str, Any],
    output: Path,
    provenance: Provenance,
    check: Callable[[Problem], None] = lambda problem: None,
) -> None:
    """Check the files, and copy them in order into one. `problem` is a config, since the files give its grid."""
    channels, shared = realisations.channels, None
    with hdf5.create(output, provenance) as file, progress.bar(len(files), "read realisations", "file") as bar:
        for path in files:
            with open_fields(path, problem, realisations) as fields:
                if shared is None:
                    print(fields.describe(), flush=True)
                    check(shared := fields.problem)
                    if channels and not shared.simple:
                        raise InputError("realisations.channels: solved data may have only wells and fixed sides.")
                    hdf5.write_problem(file, shared)
                if fields.problem.to_config() != shared.to_config():
                    raise InputError(f"{path} has another grid than {files[0]}. All realisations must share one.")
                batches = _solved(path, fields, channels) if channels else _unsolved(fields)
                for batch in batches:
                    _append(file, batch)
            bar.update()


def darcy_misfit(K: np.ndarray, flow: np.ndarray, problem: Problem) -> float:
    """1 − the mean cosine between u and −∇p in the active cells: near 0 for a solution, and up to 2 for a mix-up.

    Only directions count, or the few cells at a well or a jump in K would outweigh all the rest.
    """
    dx, dy = problem.grid.spacing
    active = active_cells(K, problem.grid)
    south_west, south_east, north_west, north_east = (p[active] for p in _corners(flow[:, 0].astype(float)))
    dp_dx = (south_east - south_west + north_east - north_west) / (2 * dx)
    dp_dy = (north_west - south_west + north_east - south_east) / (2 * dy)
    ux, uy = (np.mean(_corners(flow[:, channel]), axis=0, dtype=float)[active] for channel in (1, 2))

    lengths = np.hypot(ux, uy) * np.hypot(dp_dx, dp_dy)
    flowing = lengths > 0  # false too in a sealed pocket, whose pressure is NaN
    if not flowing.any():
        return 1.0
    products = -(ux * dp_dx + uy * dp_dy)
    return float(1 - np.mean(products[flowing] / lengths[flowing]))


def _unsolved(fields: Fields) -> Iterator[dict[str, np.ndarray]]:
    for K in fields.batches(dataset.fields_at_once(fields.problem)):
        yield {"input": K[:, None].astype(np.float32)}


def _solved(path: Path, fields: Fields, channels: Sequence[str]) -> Iterator[dict[str, np.ndarray]]:
    problem, start = fields.problem, 0
    with _open_solved(path, fields) as file:
        for batch in _unsolved(fields):
            K = batch["input"][:, 0]
            flow = file["output"][start : start + len(K)].astype(dataset.precision(problem))
            outside = ~_aquifer_nodes(K, problem)
            _check_finite(flow, outside, start, path)
            _check_channels(K[:FIELDS_TO_CHECK], flow[:FIELDS_TO_CHECK], channels, problem, path)
            flow = _reorder(flow, channels)
            # Programs mark inactive rock in many ways. As in our own solves, it gets no pressure and no flow.
            for channel, value in enumerate([np.nan, 0, 0]):
                flow[:, channel][outside] = value
            yield batch | {"output": flow}
            start += len(K)


def _open_solved(path: Path, fields: Fields) -> h5py.File:
    shape = len(fields), len(CHANNELS), *fields.problem.grid.node_shape
    if h5py.is_hdf5(path):
        file = h5py.File(path)
        if getattr(file.get("output"), "shape", None) == shape:
            return file
        file.close()
    raise InputError(f"{path}: realisations.channels means solved data, so this must be HDF5 with `output` {shape}.")


def _aquifer_nodes(K: np.ndarray, problem: Problem) -> np.ndarray:
    """A mask (n, y, x) of the nodes that have a pressure."""
    cells = np.array([Aquifer.of(field, problem).active for field in K])
    nodes = np.zeros((len(K), *problem.grid.node_shape), bool)
    for corner in _corners(nodes):
        corner |= cells
    return nodes


def _check_finite(flow: np.ndarray, outside: np.ndarray, start: int, path: Path) -> None:
    gaps = ~np.isfinite(flow).all(axis=1) & ~outside
    if gaps.any():
        field, row, column = np.argwhere(gaps)[0]
        raise InputError(
            f"{path}: `output` of field {start + field} is NaN or infinite at row {row}, column {column} (counted "
            "from 0), which lies in the aquifer. Remove that sample."
        )


def _check_channels(K: np.ndarray, flow: np.ndarray, channels: Sequence[str], problem: Problem, path: Path) -> None:
    """Refuse an order of the channels that Darcy's law does not bear out."""
    misfits = {order: darcy_misfit(K, _reorder(flow, order), problem) for order in permutations(CHANNELS)}
    best = min(misfits, key=lambda order: misfits[order])
    if misfits[best] > MAX_MISFIT:
        raise InputError(f"{path}: no order of the channels satisfies Darcy's law. Are the axes (y, x)?")
    if best != tuple(channels):
        raise InputError(
            f"realisations.channels: [{', '.join(channels)}] breaks Darcy's law in {path}. "
            f"The order that satisfies it is [{', '.join(best)}]."
        )


def _reorder(flow: np.ndarray, channels: Sequence[str]) -> np.ndarray:
    """From the order `channels` to (p, ux, uy)."""
    return flow[:, [channels.index(channel) for channel in CHANNELS]]


def _corners(nodes: np.ndarray) -> list[np.ndarray]:
    """Views of values (…, y, x) at the south-west, south-east, north-west and north-east corner of each cell."""
    return [nodes[..., :-1, :-1], nodes[..., :-1, 1:], nodes[..., 1:, :-1], nodes[..., 1:, 1:]]


def _append(file: h5py.File, batch: Mapping[str, np.ndarray]) -> None:
    for name, values in batch.items():
        shape = values.shape[1:]
        if name not in file:
            file.create_dataset(name, (0, *shape), values.dtype, maxshape=(None, *shape), chunks=(1, *shape))
        stored = file[name]
        stored.resize(len(stored) + len(values), axis=0)
        stored[-len(values) :] = values
