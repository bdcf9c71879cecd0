"""The sources from which a case's data sets are drawn, each opened from the file that the case's first job wrote."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from glunet.core import seeds
from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.datagen.fields import geology
from glunet.datagen.fields.prior import BLOCK, Prior
from glunet.io import hdf5

# If the case gives no count, a set takes this share of the fields that are left, and at most so many.
SHARES = {"train": (0.4, 512), "validation": (0.25, 256), "calibration": (0.45, 256), "test": (1, 500)}


class Gaussian:
    """Draws from a prior. The training set comes in Latin hypercubes."""

    def __init__(self, path: Path, seed: int) -> None:
        self.prior, self.seed = Prior.load(path), seed
        self.problem = self.prior.problem
        self._block = lru_cache(maxsize=2)(self._draw_block)  # a large grid takes a block a field or two at a time

    def draw(self, stream: str, start: int, stop: int) -> np.ndarray:
        return np.exp([self._block(stream, i // BLOCK)[i % BLOCK] for i in range(start, stop)])

    def _draw_block(self, stream: str, index: int) -> np.ndarray:
        return self.prior.draw(self.seed, stream, index * BLOCK, (index + 1) * BLOCK, latin=stream == "train")


@dataclass
class Geology:
    """Synthetic geology of mixed kinds, around a `mean` of ln K."""

    path: Path
    seed: int
    mean: float

    def __post_init__(self) -> None:
        self.problem = _problem(self.path)

    def draw(self, stream: str, start: int, stop: int) -> np.ndarray:
        generators = (seeds.stream(self.seed, stream, i) for i in range(start, stop))
        log_K = np.array([geology.mixed(rng, self.problem.grid.field_shape) for rng in generators])
        return np.exp(self.mean + log_K, dtype=np.float32)


@dataclass
class Realisations:
    """A user's own fields. `samples` holds the count of each set, or None for its usual share."""

    path: Path
    samples: Mapping[str, int | None]

    def __post_init__(self) -> None:
        self.problem = _problem(self.path)
        with hdf5.read(self.path) as file:
            self.count, self.solved = len(file["input"]), "output" in file

    def draw(self, stream: str, start: int, stop: int) -> np.ndarray:
        return self.read("input", stream, start, stop)[:, 0]

    def read(self, name: str, stream: str, start: int, stop: int) -> np.ndarray:
        rows = self.rows(stream, stop)[start:]
        with hdf5.read(self.path) as file:
            return file[name][rows.start : rows.stop]

    def rows(self, stream: str, count: int | None = None) -> range:
        """The sets follow one another. Monte Carlo takes the test set and all after it: all that no model saw."""
        samples, start = {**self.samples, stream: count}, 0
        for key, (share, most) in SHARES.items():
            if key == "test" and stream == "mc":
                key, most = stream, self.count
            size = samples.get(key) or max(2, min(int(share * (self.count - start)), most))
            if start + size > self.count:
                raise InputError(
                    f"samples.{key}: {size} fields after the {start} of the sets before it are too many, since the "
                    f"files hold {self.count}. Ask for fewer."
                )
            if key == stream:
                break
            start += size
        return range(start, start + size)


SOURCES = {"gaussian": Gaussian, "geology": Geology, "realisations": Realisations}


def _problem(path: Path) -> Problem:
    with hdf5.read(path) as file:
        return hdf5.read_problem(file)
