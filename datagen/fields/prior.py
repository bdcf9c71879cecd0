"""The distribution of ln K in a case: a Gaussian field, perhaps conditioned on measurements, and draws from it."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import ndtri

from glunet.core import seeds
from glunet.core.arrays import cell_mean_at_nodes
from glunet.core.errors import InputError
from glunet.core.grid import Grid
from glunet.core.limits import MAX_MODE_VALUES
from glunet.core.problem import Problem
from glunet.core.settings import FieldSettings, Provenance, plain, typed
from glunet.datagen.fields.circulant import Circulant, embed
from glunet.datagen.fields.covariance import Covariance, CovarianceMatrix
from glunet.datagen.fields.kle import KLE, expand
from glunet.datagen.fields.kriging import Kriging, Mean
from glunet.datagen.fields.measurements import Measurements, Padding, locate
from glunet.io import hdf5

# Latin hypercubes come in independent blocks, so sample i does not depend on the count or on who draws it.
BLOCK = 32
NORMALS_AT_ONCE = 2**20  # a large embedding takes its noise a few fields at a time

EXPANSIONS: dict[str, Any] = {"KLE": KLE, "Circulant": Circulant}


@dataclass(frozen=True)
class Prior:
    expansion: KLE | Circulant
    grid: Grid
    mean: Mean
    kriging: Kriging | None = None
    padding: Padding = Padding()
    trend: np.ndarray | None = None  # (y, x): a mean that is a map, less its average. The rest describe what is left

    @property
    def dimension(self) -> int:
        """How many standard normals make a field: the expansion's, one if the mean is uncertain, and one an error."""
        return self.expansion.dimension + bool(self.mean.error) + (len(self.kriging.noisy) if self.kriging else 0)

    def field(self, z: np.ndarray) -> np.ndarray:
        """Standard normals (n, dimension) → ln K (n, y, x). The map is affine."""
        terms = self.expansion.dimension
        log_K = self.expansion(z[:, :terms])
        if self.mean.error:
            # With a normal of its own, the mean keeps all its uncertainty however few the terms are.
            log_K += self.mean.value + self.mean.error * z[:, terms : terms + 1]
        else:
            log_K += self.mean.value
        if self.kriging:
            self.kriging.condition(log_K, z[:, terms + bool(self.mean.error) :])
        log_K = self.padding.crop(log_K, self.grid)
        if self.trend is not None:
            log_K += self.trend
        return log_K

    def draw(self, seed: int, name: str, start: int, stop: int, latin: bool = False) -> np.ndarray:
        """Samples start to stop of the stream `name`, as float32 ln K."""
        return from_blocks(partial(self.block, seed, name, latin=latin), start, stop)

    def block(self, seed: int, name: str, index: int, latin: bool = False) -> np.ndarray:
        """The BLOCK samples of a stream that start at index × BLOCK."""
        rng = seeds.stream(seed, name, index)
        strata = _strata(rng, self.dimension) if latin else None
        step = max(1, NORMALS_AT_ONCE // self.dimension)
        parts = []
        for first in range(0, BLOCK, step):
            shape = min(step, BLOCK - first), self.dimension
            if strata is None:
                z = rng.standard_normal(shape, np.float32)
            else:
                uniform = (strata[first : first + step] + rng.random(shape)) / BLOCK
                z = ndtri(uniform).astype(np.float32)
            parts.append(self.field(z))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    @classmethod
    def build(
        cls,
        field: FieldSettings,
        grid: Grid,
        rows: np.ndarray | None = None,
        errors: np.ndarray | float = 0.0,
        mean_map: np.ndarray | None = None,
    ) -> "Prior":
        """From a case's `field` settings, and measurements as rows of (x, y, K) with the standard errors of ln K.

        A `mean_map` of ln K in the cells takes the place of `field.mean`. It may be NaN where there is no aquifer.
        """
        located, padding = locate(rows, errors, grid) if rows is not None and len(rows) else (None, Padding())
        trend = None
        if mean_map is not None:
            field = replace(field, mean=float(np.nanmean(mean_map)))
            trend = _on_points(mean_map - field.mean, grid)
            if located:
                continued = np.pad(trend, np.reshape(padding, (2, 2)), "edge")
                located = located._replace(log_K=located.log_K - continued.ravel()[located.points])
        covariance = Covariance(replace(field, length=field.length_on(grid)), padding.shape(grid), grid.spacing)
        if field.terms != "all" and field.terms * covariance.size > MAX_MODE_VALUES:
            raise InputError(
                f"field.terms: out to its measurements, this grid allows at most {MAX_MODE_VALUES // covariance.size} "
                "terms. Use that, or all."
            )
        mean, kriging = Mean(field.mean or 0.0), None
        if located:
            kriging = Kriging(covariance, located)
            kriging.check_spacing()
            if field.mean is None:
                mean = kriging.estimate_mean()
            else:
                kriging.check_mean(field.mean)
            kriging.check_swing(mean.value)
        expansion = embed(covariance) if field.terms == "all" else expand(covariance, field.terms)
        return cls(expansion, grid, mean, kriging, padding, trend)

    def save(
        self, path: Path, provenance: Provenance, problem: Problem | None = None, rows: np.ndarray | None = None
    ) -> None:
        """With the `problem`, if that too was read from files; and for maps, the `rows` of the measurements."""
        with hdf5.create(path, provenance) as file:
            if rows is not None:
                file["measured"] = rows
            if problem:
                hdf5.write_problem(file, problem)
            if self.trend is not None:
                file["trend"] = self.trend
            file.attrs["grid"] = json.dumps(plain(self.grid))
            file.attrs.update(mean=self.mean.value, mean_error=self.mean.error, padding=self.padding)
            file.attrs["expansion"] = type(self.expansion).__name__
            for part in fields(self.expansion):
                file[part.name] = getattr(self.expansion, part.name)
            if self.kriging:
                file["covariance"] = self.kriging.covariance.table
                file.create_group("measurements").update(self.kriging.measurements._asdict())

    @classmethod
    def load(cls, path: Path) -> "Prior":
        with hdf5.read(path) as file:
            kind = EXPANSIONS[file.attrs["expansion"]]
            expansion = kind(*(file[part.name][:] for part in fields(kind)))
            mean, kriging = Mean(float(file.attrs["mean"]), float(file.attrs["mean_error"])), None
            if "measurements" in file:
                located = Measurements(**{name: values[:] for name, values in file["measurements"].items()})
                kriging = Kriging(CovarianceMatrix(file["covariance"][:]), located)
            grid, padding = typed(json.loads(file.attrs["grid"]), Grid), Padding(*file.attrs["padding"].tolist())
            return cls(expansion, grid, mean, kriging, padding, file["trend"][:] if "trend" in file else None)


def from_blocks(block: Callable[[int], np.ndarray], start: int, stop: int) -> np.ndarray:
    """Samples start to stop as a new array, given the function from an index to its block."""
    parts = []
    for index in range(start // BLOCK, math.ceil(stop / BLOCK)):
        first = index * BLOCK
        parts.append(block(index)[max(start - first, 0) : stop - first])
    return np.concatenate(parts)


def _on_points(cells: np.ndarray, grid: Grid) -> np.ndarray:
    """Values of cells at the points of a field, in float32: at a node, their mean. Where there are none, zero."""
    values = np.nan_to_num(cells)
    if grid.at == "nodes":
        values = cell_mean_at_nodes(values, ~np.isnan(cells))
    return values.astype(np.float32)


def _strata(rng: np.random.Generator, dimension: int) -> np.ndarray:
    """(BLOCK, dimension): a Latin hypercube's strata, each of which comes once in every column."""
    in_order = np.tile(np.arange(BLOCK, dtype=np.int8), (dimension, 1))
    return rng.permuted(in_order, axis=1).T
