"""The distribution of ln K in a case: a Gaussian field, perhaps conditioned on measurements, and draws from it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import scipy.linalg
from scipy.special import ndtri

from glunet.core import seeds
from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.core.settings import FieldSettings
from glunet.datagen.fields.circulant import Circulant, embed
from glunet.datagen.fields.covariance import Covariance
from glunet.datagen.fields.kle import KLE, expand
from glunet.io import hdf5

# Latin hypercubes come in independent blocks, so sample i does not depend on the count or on who draws it.
BLOCK = 32


@dataclass(frozen=True)
class Prior:
    expansion: KLE | Circulant
    problem: Problem
    mean: float
    points: np.ndarray  # (measurement,): flat indices
    measured: np.ndarray  # (measurement,): ln K
    kriging: np.ndarray  # (measurement, point): simple-kriging weights

    def field(self, z: np.ndarray) -> np.ndarray:
        """Standard normal coefficients (n, dimension) → ln K (n, y, x)."""
        g = self.expansion(z)
        g += self.mean
        if len(self.points):
            g += (self.measured - g[:, self.points]) @ self.kriging
        return g.reshape(-1, *self.problem.grid.field_shape)

    def draw(self, seed: int, name: str, start: int, stop: int, latin: bool = False) -> np.ndarray:
        """Samples start to stop of the stream `name`, as float32 ln K."""
        blocks = [self._block(seeds.stream(seed, name, b), latin) for b in range(start // BLOCK, -(-stop // BLOCK))]
        return np.concatenate(blocks)[start % BLOCK :][: stop - start]

    def _block(self, rng: np.random.Generator, latin: bool) -> np.ndarray:
        dimension = self.expansion.dimension
        if latin:
            strata = rng.permuted(np.tile(np.arange(BLOCK, dtype=np.int8), (dimension, 1)), axis=1).T
        rows = max(1, 2**20 // dimension)  # a large embedding takes its noise a few fields at a time
        parts = []
        for first in range(0, BLOCK, rows):
            shape = min(rows, BLOCK - first), dimension
            if latin:
                z = ndtri((strata[first : first + rows] + rng.random(shape)) / BLOCK).astype(np.float32)
            else:
                z = rng.standard_normal(shape, np.float32)
            parts.append(self.field(z))
        return np.concatenate(parts)

    @classmethod
    def build(cls, field: FieldSettings, problem: Problem, measurements: np.ndarray | None = None) -> "Prior":
        """From a case's `field` settings, and rows of (x, y, K)."""
        covariance = Covariance(field, problem.grid.field_shape, problem.grid.spacing)
        everywhere = np.arange(np.prod(problem.grid.field_shape))
        points, measured = _locate(np.empty((0, 3)) if measurements is None else measurements, problem)
        # The jitter keeps a smooth kernel solvable where measurements crowd together.
        gram = covariance.between(points, points) + 1e-10 * field.variance * np.eye(len(points))
        kriging = scipy.linalg.solve(gram, covariance.between(points, everywhere), assume_a="pos")
        if len(points) and abs(kriging).max() > 100:
            raise InputError(
                "field.measurements lie too close together for so smooth a covariance, and kriging would swing wildly "
                "between them. Merge close measurements, shorten field.length, or choose a rougher field.covariance."
            )
        expansion = embed(covariance) if field.terms == "all" else expand(covariance, field.terms)
        return cls(expansion, problem, field.mean or 0.0, points, measured, kriging.astype(np.float32))

    def save(self, path: Path, settings: Mapping[str, Any]) -> None:
        with hdf5.create(path, settings) as file:
            file.attrs.update(mean=self.mean, expansion=type(self.expansion).__name__)
            hdf5.write_problem(file, self.problem)
            file.update(points=self.points, measured=self.measured, kriging=self.kriging)
            file.update({part.name: getattr(self.expansion, part.name) for part in fields(self.expansion)})

    @classmethod
    def load(cls, path: Path) -> "Prior":
        with hdf5.read(path) as file:
            kind: Any = {"KLE": KLE, "Circulant": Circulant}[file.attrs["expansion"]]
            expansion = kind(*(file[part.name][:] for part in fields(kind)))
            conditioning = (file[name][:] for name in ("points", "measured", "kriging"))
            return cls(expansion, hdf5.read_problem(file), float(file.attrs["mean"]), *conditioning)


def _locate(measurements: np.ndarray, problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """The flat index of the nearest node, or of the cell, of each measurement, and its ln K."""
    found: dict[int, tuple[float, float, float]] = {}
    ny, nx = problem.grid.field_shape
    for x, y, K in measurements:
        if not (0 <= x <= problem.grid.size[0] and 0 <= y <= problem.grid.size[1]):
            raise InputError(
                f"field.measurements: the point ({x:g}, {y:g}) lies outside the domain, which starts at (0, 0) and "
                f"ends at ({problem.grid.size[0]:g}, {problem.grid.size[1]:g}). Shift the coordinates or set domain.size."
            )
        if problem.grid.at == "nodes":
            row, column = round(y / problem.grid.spacing[1]), round(x / problem.grid.spacing[0])
        else:
            row, column = min(int(y / problem.grid.spacing[1]), ny - 1), min(int(x / problem.grid.spacing[0]), nx - 1)
        x0, y0, K0 = found.setdefault(row * nx + column, (x, y, K))
        if K0 != K:
            raise InputError(
                f"field.measurements: ({x0:g}, {y0:g}) and ({x:g}, {y:g}) fall on one grid point but differ in K. "
                "Merge them or refine the grid."
            )
    return np.array(list(found), int), np.log([K for _, _, K in found.values()]).astype(np.float32)
