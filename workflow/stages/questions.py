"""The solves that answer a case's questions. Only they have the fluxes through the faces, which no data set keeps."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from glunet.core.problem import Problem
from glunet.core.questions import Question
from glunet.core.settings import Provenance, SolverSettings
from glunet.datagen import resolution, shards
from glunet.io import dataset, hdf5
from glunet.uq.answers.questions import Questions


def solve_shard(
    source: Path,
    kind: str,
    options: Mapping[str, Any],
    stream: str,
    start: int,
    stop: int | None,
    solver: SolverSettings,
    questions: list[Question],
    output: Path,
    provenance: Provenance,
    problem: Problem | None = None,
) -> None:
    questions_for = partial(Questions, questions, solver=solver)
    shards.solve_shard(source, kind, options, stream, start, stop, solver, output, provenance, problem, questions_for)


def solve_finer(
    mc: Path, solver: SolverSettings, questions: list[Question], output: Path, provenance: Provenance
) -> None:
    """Write the first fields of a data set as the groups `coarse` and `fine`, or nothing if no grid is finer."""
    with dataset.open_set(mc) as fields:
        problem, K = fields.problem, fields[: resolution.how_many(fields.problem)].array("input")[:, 0]
    solutions = resolution.solve_finer(problem, K, solver, Questions(questions, problem, solver).idle)
    with hdf5.create(output, provenance) as file:
        for name, solution in zip(("coarse", "fine"), solutions, strict=False):
            dataset.write(file.create_group(name), solution, Questions(questions, solution.problem, solver)(solution))
