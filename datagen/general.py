"""The data sets of the general model: many problems, with a few fields of synthetic geology each."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from glunet import dataset, hdf5, progress, seeds
from glunet.datagen import geology, parallel
from glunet.datagen.solvers import solver
from glunet.problem import At, Problem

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


def generate(settings: Mapping[str, Any], output: Path) -> None:
    name, seed = settings["set"], settings["seed"]

    def work(index: int) -> tuple[Problem, dict[str, str], np.ndarray, np.ndarray]:
        rng = seeds.stream(seed, f"general {name}", index)
        problem, labels, g = _test_case(rng, index) if name == "test" else _training_case(rng)
        K = np.exp(g, dtype=np.float32)
        return problem, labels, K, solver(problem)(K).astype(np.float32)

    if results := parallel.share(work, range(settings["problems"])):
        with (
            hdf5.create(output, settings) as file,
            progress.bar(settings["problems"], f"solve {name}", "problem") as bar,
        ):
            for index, (problem, labels, K, flow) in results:
                group = file.create_group(f"{index:06}")
                dataset.allocate(group, problem, len(K))
                group["input"][:, 0], group["output"][:] = K, flow
                group.attrs.update(labels)
                bar.update()


def _training_case(rng: np.random.Generator) -> tuple[Problem, dict[str, str], list[np.ndarray]]:
    nx, ny = (rng.choice(list(GRIDS), p=list(GRIDS.values())) - (rng.random(2) < 0.25)).tolist()
    problem = geology.problem(rng, (nx, ny), "nodes" if rng.random() < 0.5 else "cells")
    return problem, {}, [geology.mixed(rng, problem.field_shape) for _ in range(FIELDS)]


def _test_case(rng: np.random.Generator, index: int) -> tuple[Problem, dict[str, str], list[np.ndarray]]:
    kind, setup = GEOLOGIES[index % len(GEOLOGIES)], list(SETUPS)[index // len(GEOLOGIES) % len(SETUPS)]
    n, at, varied = SETUPS[setup]
    problem = geology.problem(rng, (n, n), at) if varied else replace(Problem(), cells=(n, n), at=at)
    shape = problem.field_shape
    if kind in geology.KINDS:
        g = [1.5 * geology.KINDS[kind](rng, shape) for _ in range(FIELDS)]
    else:
        g = [np.log(100) * geology.channel_mask(rng, shape) for _ in range(FIELDS)]
    return problem, {"geology": kind, "setup": setup}, g
