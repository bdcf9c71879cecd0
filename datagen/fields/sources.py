"""The sources from which a case's data sets are drawn, each opened from the file that the case's first job wrote."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from glunet.core import seeds
from glunet.core.errors import InputError
from glunet.core.grid import Grid
from glunet.core.source import FieldSource
from glunet.datagen.fields import geology
from glunet.datagen.fields.prior import Prior, from_blocks
from glunet.io import hdf5

# If the case gives no count, a set takes this share of the fields that are left, and at most so many.
SHARES = {"train": (0.4, 512), "validation": (0.25, 256), "calibration": (0.45, 256), "test": (1, 500)}


class Gaussian:
    """Draws from a prior. The training set comes in Latin hypercubes."""

    def __init__(self, path: Path, seed: int) -> None:
        self.prior, self.seed = Prior.load(path), seed
        self.grid = self.prior.grid
        self._block = lru_cache(maxsize=2)(self.prior.block)  # a large grid takes a block a field or two at a time

    def draw(self, stream: str, start: int, stop: int) -> np.ndarray:
        block = partial(self._block, self.seed, stream, latin=stream == "train")
        log_K = from_blocks(block, start, stop)
        return np.exp(log_K, out=log_K)


@dataclass
class Geology:
    """Synthetic geology of mixed kinds, around a `mean` of ln K, on any grid."""

    grid: Grid
    seed: int
    mean: float

    def draw(self, stream: str, start: int, stop: int) -> np.ndarray:
        generators = (seeds.stream(self.seed, stream, i) for i in range(start, stop))
        log_K = np.array([geology.mixed(rng, self.grid.field_shape) for rng in generators])
        return np.exp(self.mean + log_K, dtype=np.float32)


@dataclass
class Realisations:
    """A user's own fields. `samples` holds the count of each set, or None for its usual share.

    Without `models`, Monte Carlo takes all fields.
    """

    path: Path
    samples: Mapping[str, int | None]
    models: bool = True

    def __post_init__(self) -> None:
        with hdf5.read(self.path) as file:
            self.grid = hdf5.read_problem(file).grid
            self.count = len(file["input"])
            self.solved = "output" in file

    def draw(self, stream: str, start: int, stop: int) -> np.ndarray:
        return self.read("input", stream, start, stop)[:, 0]

    def read(self, name: str, stream: str, start: int, stop: int) -> np.ndarray:
        rows = self.rows(stream, stop)[start:]
        with hdf5.read(self.path) as file:
            return file[name][rows.start : rows.stop]

    def rows(self, stream: str, count: int | None = None) -> range:
        """The sets follow one another. Monte Carlo takes the test set and all after it: all that no model saw."""
        shares = dict(SHARES)
        if stream == "mc":
            shares = {name: share for name, share in shares.items() if self.models and name != "test"}
            shares["mc"] = 1, self.count
        counts = {**self.samples, stream: count}
        start = 0
        for name, (share, most) in shares.items():
            left = self.count - start
            usual = min(int(share * left), most)
            size = counts.get(name) or max(usual, 2)
            if size > left:
                raise InputError(
                    f"samples.{name}: {size} fields after the {start} of the sets before it are too many, since the "
                    f"files hold {self.count}. Ask for fewer."
                )
            if name == stream:
                return range(start, start + size)
            start += size
        raise ValueError(f"Realisations have no set called {stream!r}.")


SOURCES: dict[str, Callable[..., FieldSource]] = {
    "gaussian": Gaussian,
    "geology": Geology,
    "realisations": Realisations,
}
