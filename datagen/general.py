"""The data sets of the general model: many problems, with a few fields of synthetic geology each."""

from pathlib import Path

import numpy as np

from glunet.core import progress, seeds
from glunet.core.grid import At
from glunet.core.problem import Problem
from glunet.core.settings import Provenance
from glunet.core.solution import Solution
from glunet.datagen import parallel
from glunet.datagen.fields import geology
from glunet.datagen.solvers.solver import Solver
from glunet.io import dataset, hdf5

FIELDS = 4  # for each problem: one training batch
# Few shapes, since each costs the convolutions a compilation. One cell less on an axis gives the same coarse grid.
GRIDS = {(24, 24): 0.12, (40, 40): 0.36, (64, 32): 0.2, (64, 64): 0.26, (96, 20): 0.04, (128, 128): 0.02}

# The test set has each of these geologies in each of these set-ups.
GEOLOGIES = (*geology.KINDS, "channels 100:1")
SETUPS: dict[str, tuple[int, At, bool]] = {  # cells a side, where K sits, and whether wells and sides are random
    "the paper's problem": (64, "nodes", False),
    "other wells and sides": (64, "nodes", True),
    "per cell": (64, "cells", True),
    "129×129": (128, "nodes", True),
}


def generate(stream: str, problems: int, seed: int, output: Path, provenance: Provenance) -> None:
    def work(index: int) -> tuple[Solution, dict[str, str]]:
        rng = seeds.stream(seed, f"general {stream}", index)
        problem, labels, log_K = _test_case(rng, index) if stream == "test" else _training_case(rng)
        return Solver(problem)(np.exp(log_K, dtype=np.float32)), labels

    if results := parallel.share(work, range(problems)):
        with hdf5.create(output, provenance) as file, progress.bar(problems, f"solve {stream}", "problem") as bar:
            for index, (solution, labels) in results:
                group = file.create_group(f"{index:06}")
                dataset.write(group, solution)
                group.attrs.update(labels)
                bar.update()


def _training_case(rng: np.random.Generator) -> tuple[Problem, dict[str, str], list[np.ndarray]]:
    nx, ny = (rng.choice(list(GRIDS), p=list(GRIDS.values())) - (rng.random(2) < 0.25)).tolist()
    problem = geology.problem(rng, (nx, ny), "nodes" if rng.random() < 0.5 else "cells")
    return problem, {}, [geology.mixed(rng, problem.grid.field_shape) for _ in range(FIELDS)]


def _test_case(rng: np.random.Generator, index: int) -> tuple[Problem, dict[str, str], list[np.ndarray]]:
    kind, setup = GEOLOGIES[index % len(GEOLOGIES)], list(SETUPS)[index // len(GEOLOGIES) % len(SETUPS)]
    n, at, varied = SETUPS[setup]
    problem = geology.problem(rng, (n, n), at) if varied else Problem(cells=(n, n), at=at)
    shape = problem.grid.field_shape
    if kind in geology.KINDS:
        g = [1.5 * geology.KINDS[kind](rng, shape) for _ in range(FIELDS)]
    else:
        g = [np.log(100) * geology.channel_mask(rng, shape) for _ in range(FIELDS)]
    return problem, {"geology": kind, "setup": setup}, g
