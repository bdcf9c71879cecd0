"""Data set files: `input` (n, 1, y, x) of K and `output` (n, 3, y, x) of p, ux, uy, as Zhu and Zabaras have them.

A file that mixes problems has one HDF5 group of that layout for each. Files are read in pieces, never whole.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from glunet import hdf5
from glunet.problem import CHANNELS, Problem


@dataclass(frozen=True)
class Group:
    """The fields `rows` of one problem."""

    problem: Problem
    input: Any
    output: Any
    rows: Sequence[int]
    attributes: Mapping[str, Any]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice) -> "Group":
        return replace(self, rows=self.rows[part])

    def pick(self, indices: Sequence[int] | np.ndarray) -> "Group":
        return replace(self, rows=[self.rows[i] for i in indices])

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        """ln K (n, y, x) and the output."""
        if isinstance(self.rows, range):
            part = slice(self.rows.start, self.rows.stop, self.rows.step)
            return np.log(self.input[part][:, 0]), self.output[part]
        return np.log([self.input[i][0] for i in self.rows]), np.array([self.output[i] for i in self.rows])

    def batches(self, size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return (self[start : start + size].read() for start in range(0, len(self), size))


def allocate(node: h5py.Group, problem: Problem, count: int, dtype: type = np.float32) -> None:
    """Lay out an empty data set in a file, or in a group of one."""
    hdf5.write_problem(node, problem)
    node.attrs.update(channels=CHANNELS, axes=("sample", "channel", "y", "x"))
    node.create_dataset("input", (count, 1, *problem.field_shape), dtype)
    node.create_dataset("output", (count, 3, *problem.node_shape), dtype)


@contextmanager
def open_groups(path: Path) -> Iterator[list[Group]]:
    with hdf5.read(path) as file:
        yield [_group(node) for node in ([file] if "input" in file else file.values())]


@contextmanager
def open_set(path: Path) -> Iterator[Group]:
    """A data set of one problem."""
    with hdf5.read(path) as file:
        yield _group(file)


def concatenate(settings: Mapping[str, Any], shards: list[Path], output: Path) -> None:
    """Join shards into one data set of their first `settings["count"]` fields, or of all."""
    sizes, seconds = [], 0.0
    for path in shards:
        with open_set(path) as shard:
            problem, seconds = shard.problem, seconds + shard.attributes["seconds"]
            sizes.append(len(shard))
    count, step = settings["count"] or sum(sizes), fields_at_once(problem)
    with hdf5.create(output, settings) as file:
        allocate(file, problem, count)
        file.attrs["seconds"] = seconds * count / sum(sizes)
        for path, size, offset in zip(shards, sizes, np.cumsum([0, *sizes]), strict=False):
            with open_set(path) as shard:
                for start in range(0, min(size, count - offset), step):
                    stop = min(start + step, size, count - offset)
                    file["input"][offset + start : offset + stop] = shard.input[start:stop]
                    file["output"][offset + start : offset + stop] = shard.output[start:stop]


def fields_at_once(problem: Problem) -> int:
    """How many fields to hold in memory when streaming: 32 on the paper's grid."""
    ny, nx = problem.node_shape
    return min(max(1, 32 * 65 * 65 // (ny * nx)), 128)


def _group(node: h5py.Group) -> Group:
    return Group(hdf5.read_problem(node), node["input"], node["output"], range(len(node["input"])), dict(node.attrs))
