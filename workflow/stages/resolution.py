"""The first fields of the Monte Carlo set and their answers, on the case's grid and on one twice as fine."""

from collections.abc import Sequence
from pathlib import Path

from glunet.core.questions import Question
from glunet.core.settings import Provenance, SolverSettings
from glunet.core.solution import Solution
from glunet.datagen import resolution
from glunet.io import dataset, hdf5
from glunet.uq.answers.questions import Questions, Values, idle_problems


def solve_finer(
    mc: Path, solver: SolverSettings, questions: list[Question], output: Path, provenance: Provenance
) -> None:
    """Write them as the groups `coarse` and `fine`, or nothing if no grid is finer."""
    with dataset.open_set(mc) as fields:
        problem, K = fields.problem, fields[: resolution.how_many(fields.problem)].array("input")[:, 0]
    solutions = resolution.solve_finer(problem, K, solver, idle_problems(questions, problem))
    values = answered(questions, solver, solutions)
    with hdf5.create(output, provenance) as file:
        for name, solution, answers in zip(("coarse", "fine"), solutions, values, strict=False):
            dataset.write(file.create_group(name), solution, answers)


def answered(asked: Sequence[Question], solver: SolverSettings, solutions: Sequence[Solution]) -> list[Values]:
    """The values on both grids. A user's function may index its arrays, so it gets both with the case's own shapes."""
    if not solutions:
        return []
    coarse, fine = solutions
    functions = Questions([each for each in asked if each.file], coarse.problem, solver)
    others = Questions([each for each in asked if not each.file], fine.problem, solver)
    finer = others(fine) | functions(resolution.on_own_grid(fine, coarse))
    return [Questions(asked, coarse.problem, solver)(coarse), finer]
