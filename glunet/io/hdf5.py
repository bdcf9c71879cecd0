"""HDF5 files that appear whole or not at all, and that carry their format version and settings."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from glunet.core.problem import Problem
from glunet.io import files


@contextmanager
def create(path: Path, settings: Mapping[str, Any]) -> Iterator[h5py.File]:
    # Through a Python file, a full disk is an ordinary OSError, and no HDF5 lock troubles a network file system.
    with files.atomic(path) as scratch, scratch.open("w+b") as raw, h5py.File(raw, "w") as file:
        file.attrs.update(format_version=files.FORMAT_VERSION, settings=json.dumps(settings))
        yield file


@contextmanager
def read(path: Path) -> Iterator[h5py.File]:
    try:
        file = h5py.File(path, locking=False)
    except FileNotFoundError:
        raise
    except OSError as error:
        raise files.damaged(path, error) from error
    with file:
        files.check_version(path, file.attrs["format_version"])
        yield file


def settings_of(path: Path) -> dict[str, Any]:
    """What glunet made a file with. There is nothing for a file that is damaged, or that another program wrote."""
    try:
        with read(path) as file:
            settings = json.loads(file.attrs["settings"])
    except (OSError, KeyError, TypeError, ValueError):
        return {}
    return settings if isinstance(settings, dict) else {}


def write_problem(node: h5py.Group, problem: Problem) -> None:
    """Whole as JSON, and its place and units once more as plain attributes, for other programs."""
    grid = problem.grid
    node.attrs.update(problem=json.dumps(problem.to_config()), origin=grid.origin, spacing=grid.spacing)
    node.attrs.update({f"{name}_unit": unit for name, unit in grid.units.given().items()})
    if grid.crs:
        node.attrs["crs"] = grid.crs


def read_problem(node: h5py.Group) -> Problem:
    return Problem.from_config(json.loads(node.attrs["problem"]))
