"""A few fields solved again on a grid twice as fine, to show how much the grid matters."""

import math
from pathlib import Path

import numpy as np

from glunet.core.settings import Provenance, SolverSettings
from glunet.datagen.solvers import solver_for
from glunet.datagen.solvers.flows import stacked
from glunet.datagen.solvers.medium import Medium
from glunet.io import dataset, hdf5

FEWEST, MOST, NODES = 4, 32, 32 * 65 * 65  # fields: as many as have that many nodes in all


def solve_finer(mc: Path, solver: SolverSettings, output: Path, provenance: Provenance) -> None:
    """Write the first fields of a data set as the groups `coarse` and `fine`, or nothing if no grid is finer."""
    with dataset.open_set(mc) as fields:
        problem = fields.problem
        count = np.clip(NODES // math.prod(problem.grid.node_shape), FEWEST, MOST)
        K = fields[:count].array("input")[:, 0]
    solve, limit = solver_for(problem, solver), problem.grid.max_refinement
    kept, coarse, fine_K, fine = [], [], [], []
    for i, field in enumerate(K if 2 * solver.refine <= limit else ()):
        medium = Medium.of(field, problem)
        if flows := solve.with_finer(medium):
            kept.append(i)
            coarse.append(flows[0])
            fine.append(flows[1])
            fine_K.append(medium.refined(2).permeability())
    with hdf5.create(output, provenance) as file:
        if len(kept) > 1:
            dataset.write(file.create_group("coarse"), stacked(problem, K[kept], coarse))
            dataset.write(file.create_group("fine"), stacked(problem.refined(2), np.array(fine_K), fine))
