"""Data set files: `input` (n, 1, y, x) of K and `output` (n, 3, y, x) of p, ux, uy, as Zhu and Zabaras have them.

Ours add `well_pressure` (n, well). A site's, and any Monte Carlo set, add `cell_pressure`, `budget/NAME` and `dry`; the
latter also each field's `answers/NAME`. A file that mixes problems has one HDF5 group of that layout for each. Files
are read in pieces, never whole.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from glunet.core.inactive import finite_log
from glunet.core.problem import CHANNELS, Problem
from glunet.core.settings import Provenance
from glunet.core.solution import ARRAYS, Solution
from glunet.io import hdf5

SECONDS = "seconds", "question_seconds"  # attributes: the CPU time of the solves, and of the answers


@dataclass(frozen=True)
class Group:
    """The fields `rows` of one problem."""

    problem: Problem
    arrays: Mapping[str, h5py.Dataset]
    rows: Sequence[int]
    attributes: Mapping[str, Any]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice) -> "Group":
        return replace(self, rows=self.rows[part])

    def pick(self, indices: Sequence[int] | np.ndarray) -> "Group":
        return replace(self, rows=[self.rows[i] for i in indices])

    def split(self, size: int) -> Iterator["Group"]:
        return (self[start : start + size] for start in range(0, len(self), size))

    def solution(self) -> Solution:
        known = {name: self.array(name) for name in ARRAYS if name in self.arrays}
        return Solution(self.problem, self.array("input")[:, 0], **known)

    def answers(self, names: Iterable[str]) -> dict[str, np.ndarray]:
        return {name: self.array(f"answers/{link(name)}") for name in names}

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        """A network's pair: ln K (n, y, x) and the output. Both have the precision in which it must answer."""
        output = self.array("output")
        return finite_log(self.array("input")[:, 0].astype(output.dtype, copy=False)), output

    def batches(self, size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return (part.read() for part in self.split(size))

    def array(self, name: str) -> np.ndarray:
        stored = self.arrays[name]
        if name == "budget":
            return np.column_stack([self._rows(stored[link(each)]) for each in self.problem.budget_names])
        return self._rows(stored)

    def _rows(self, stored: h5py.Dataset) -> np.ndarray:
        if isinstance(self.rows, range):
            return stored[self.rows.start : self.rows.stop : self.rows.step]
        return np.array([stored[i] for i in self.rows])


@contextmanager
def open_groups(path: Path) -> Iterator[list[Group]]:
    with hdf5.read(path) as file:
        yield [_group(node) for node in ([file] if "input" in file else file.values())]


@contextmanager
def open_set(path: Path) -> Iterator[Group]:
    """A data set of one problem."""
    with hdf5.read(path) as file:
        yield _group(file)


def precision(problem: Problem) -> type[np.floating]:
    """Of a data set's output. Single precision would spend its digits on a level that all given heads share."""
    levels = problem.arrays.levels
    return np.float64 if levels.size and not levels.min() <= 0 <= levels.max() else np.float32


def arrays(solution: Solution, answers: Mapping[str, np.ndarray] | None = None) -> dict[str, np.ndarray]:
    """What a data set keeps of a solution. A Monte Carlo set has `answers`, though there may be none."""
    wide = precision(solution.problem)
    kept = {
        "input": solution.K[:, None].astype(np.float32),
        "output": solution.output.astype(wide),
        "well_pressure": solution.well_pressure,
    }
    if answers is not None or not solution.problem.simple:
        kept |= {"cell_pressure": solution.cell_pressure.astype(wide), "budget": solution.budget, "dry": solution.dry}
    for name, values in (answers or {}).items():
        kept[f"answers/{link(name)}"] = values.astype(np.float16) if values.ndim == 4 else values  # a map holds shares
    return kept


def describe(node: h5py.Group, problem: Problem) -> None:
    """Begin a data set in a file, or in a group of one."""
    hdf5.write_problem(node, problem)
    node.attrs.update(channels=CHANNELS, axes=("sample", "channel", "y", "x"))


def store(node: h5py.Group, problem: Problem, batch: Mapping[str, np.ndarray], start: int, count: int) -> None:
    """Write a batch at row `start` of a data set of `count` fields."""
    named = dict(batch)
    if "budget" in named:
        named |= zip((f"budget/{link(name)}" for name in problem.budget_names), named.pop("budget").T, strict=True)
    for name, values in named.items():
        stored = node.require_dataset(name, (count, *values.shape[1:]), values.dtype)
        stored[start : start + len(values)] = values


def link(name: str) -> str:
    """A feature's name as HDF5 can hold it: there a slash begins a group, and a point alone means this one."""
    return "%2E" if name == "." else re.sub("/|%(?=2[5EF])", lambda match: f"%{ord(match[0]):X}", name)


def write(node: h5py.Group, solution: Solution, answers: Mapping[str, np.ndarray] | None = None) -> None:
    """A whole data set at once."""
    describe(node, solution.problem)
    store(node, solution.problem, arrays(solution, answers), 0, len(solution))


def concatenate(shards: list[Path], count: int | None, output: Path, provenance: Provenance) -> None:
    """Join shards into one data set of their first `count` fields, or of all."""
    available, seconds = 0, dict.fromkeys(SECONDS, 0.0)
    for path in shards:
        with open_set(path) as shard:
            available += len(shard)
            for name in SECONDS:
                seconds[name] += shard.attributes[name]
    count, start = count or available, 0
    with hdf5.create(output, provenance) as file:
        describe(file, shard.problem)
        file.attrs.update({name: total * count / available for name, total in seconds.items()})
        for path in shards:
            with open_set(path) as shard:
                for part in shard[: count - start].split(fields_at_once(shard.problem)):
                    store(file, shard.problem, {name: part.array(name) for name in part.arrays}, start, count)
                    start += len(part)


def fields_at_once(problem: Problem) -> int:
    """How many fields to hold in memory when streaming: 32 on the paper's grid."""
    ny, nx = problem.grid.node_shape
    return min(max(1, 32 * 65 * 65 // (ny * nx)), 128)


def _group(node: h5py.Group) -> Group:
    stored = dict(node)
    stored |= {f"answers/{name}": values for name, values in stored.pop("answers", {}).items()}
    return Group(hdf5.read_problem(node), stored, range(len(node["input"])), dict(node.attrs))
