"""A user's own realisations, solved or not, as the source of a case's data sets."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import permutations
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from glunet import dataset, hdf5, progress
from glunet.errors import InputError
from glunet.permeability import Fields, open_fields
from glunet.problem import CHANNELS, Problem

# If the case gives no count, a set takes this share of the fields that are left, and at most so many.
SHARES = {"train": (0.4, 512), "validation": (0.25, 256), "calibration": (0.45, 256), "test": (1, 500)}


def rows(name: str, samples: Mapping[str, int | None], count: int) -> range:
    """The sets follow one another. Monte Carlo takes the test set and all after it: every field that no model saw."""
    start = 0
    for key, (share, most) in SHARES.items():
        if key == "test" and name == "mc":
            key, most = name, count
        size = samples[key] or max(2, min(int(share * (count - start)), most))
        if start + size > count:
            raise InputError(
                f"samples.{key}: {size} fields after the {start} of the sets before it are too many, since the files "
                f"hold {count}. Ask for fewer."
            )
        if key == name:
            break
        start += size
    return range(start, start + size)


def collect(settings: Mapping[str, Any], files: list[Path], output: Path) -> None:
    """Check the files, and copy them in order into one."""
    source = settings["realisations"]
    shape = tuple(source["shape"]) if "shape" in source else None

    def open_file(path: Path) -> Any:
        return open_fields(path, settings["problem"], source.get("log", False), shape=shape, key=source.get("key"))

    with open_file(files[0]) as fields:
        problem = fields.problem
    with hdf5.create(output, settings) as file, progress.bar(len(files), "read realisations", "file") as bar:
        hdf5.write_problem(file, problem)
        for path in files:
            with ExitStack() as opened:
                fields = opened.enter_context(open_file(path))
                if fields.problem != problem:
                    raise InputError(f"{path} has another grid than {files[0]}. All realisations must share one.")
                flows = opened.enter_context(_open_solved(path, fields))["output"] if "channels" in source else None
                start = 0
                for K in fields.batches(dataset.fields_at_once(problem)):
                    _append(file, "input", K[:, None])
                    if flows is not None:
                        _append(file, "output", _reorder(flows[start : start + len(K)], K, source["channels"], fields))
                    start += len(K)
            bar.update()


def darcy_misfit(K: np.ndarray, flow: np.ndarray, problem: Problem) -> float:
    """1 − the cosine between u and −K∇p at the cell centres: near 0 for a solution, and near 1 or 2 for a mix-up."""

    def centres(values: np.ndarray) -> np.ndarray:
        return (values[..., 1:, 1:] + values[..., 1:, :-1] + values[..., :-1, 1:] + values[..., :-1, :-1]) / 4

    K = np.exp(centres(np.log(K))) if problem.at == "nodes" else K
    dp_dy, dp_dx = np.gradient(centres(flow[:, 0].astype(float)), *problem.spacing[::-1], axis=(1, 2))
    # Weighted by √K and 1/√K, as in the dissipated energy, no facies outweighs another.
    drive, u = -np.stack([dp_dx, dp_dy], 1) * np.sqrt(K)[:, None], centres(flow[:, 1:]) / np.sqrt(K)[:, None]
    return 1 - np.vdot(drive, u) / (np.linalg.norm(drive) * np.linalg.norm(u) or 1)


def check_problem(given: np.ndarray, solved: np.ndarray) -> None:
    """Solved data must answer the case's problem, since the multiscale network and the solver both assume it."""
    for name, part in ("velocity", np.s_[1:]), ("pressure", np.s_[:1]):
        error = np.linalg.norm(given[part] - solved[part]) / np.linalg.norm(solved[part] - solved[part].mean())
        if error > 0.5:
            raise InputError(
                f"realisations: the {name} in the files differs by {error:.0%} from a solve of this case's problem. "
                "Set domain, wells and boundaries to those that made the data."
            )


def _open_solved(path: Path, fields: Fields) -> h5py.File:
    shape = len(fields), 3, *fields.problem.node_shape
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
        file.create_dataset(name, (0, *shape), np.float32, maxshape=(None, *shape), chunks=(1, *shape))
    stored = file[name]
    stored.resize(len(stored) + len(values), axis=0)
    stored[-len(values) :] = values
