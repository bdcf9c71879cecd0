"""The solves that answer a case's questions. Only they have the fluxes through the faces, which no data set keeps."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from glunet.core.problem import Problem
from glunet.core.questions import Question
from glunet.core.settings import Provenance, SolverSettings
from glunet.datagen import resolution, shards
from glunet.datagen.solvers import solver_for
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
    def answer_for(problem: Problem) -> shards.Answer:
        return Questions(questions, problem, solver).solved_by(partial(solver_for, settings=solver))

    shards.solve_shard(source, kind, options, stream, start, stop, solver, output, provenance, problem, answer_for)


def solve_finer(
    mc: Path, solver: SolverSettings, questions: list[Question], output: Path, provenance: Provenance
) -> None:
    """Write the first fields of a data set as the groups `coarse` and `fine`, or nothing if no grid is finer."""
    with dataset.open_set(mc) as fields:
        problem, K = fields.problem, fields[: resolution.how_many(fields.problem)].array("input")[:, 0]
    grids = resolution.solve_finer([problem, *Questions(questions, problem, solver).idle], K, solver)
    with hdf5.create(output, provenance) as file:
        for name, solutions in zip(("coarse", "fine"), grids, strict=False):
            answers = Questions(questions, solutions[0].problem, solver)(*solutions)
            dataset.write(file.create_group(name), solutions[0], answers)
