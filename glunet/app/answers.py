"""Questions for the command and the API: the further solves that they need, beside those of the stack."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np

from glunet.app import workers
from glunet.core.problem import Problem
from glunet.core.questions import Question
from glunet.core.settings import SolverSettings
from glunet.core.solution import Solution
from glunet.datagen.solvers.medium import Medium
from glunet.uq.answers.questions import Questions, Values


@contextmanager
def answerer(
    asked: Sequence[Question], problem: Problem, settings: SolverSettings, fields: int
) -> Iterator[Callable[[Solution], Values]]:
    """From a solution to each question's values, for a stack of so many `fields`. It checks the questions first."""
    questions = Questions(asked, problem, settings)
    # Each problem with wells off has workers of its own, which all stay in memory.
    count = max(1, workers.how_many(problem, settings, fields) // max(len(questions.idle), 1))
    with ExitStack() as running:
        yield questions.solved_by(lambda idle: running.enter_context(workers.solver(idle, settings, count)))


def on_finer_grid(
    asked: Sequence[Question], problem: Problem, settings: SolverSettings, K: np.ndarray
) -> tuple[Solution, Values]:
    """The same fields on a grid twice as fine."""
    fine = Problem.from_config(problem.refined(2).to_config())  # as a worker would read it
    fine_K = np.array([Medium.of(field, problem).refined(2).permeability() for field in K])
    with workers.solver(fine, settings) as solve:
        solution = solve(fine_K)
    with answerer(asked, fine, settings, len(K)) as answer:
        return solution, answer(solution)
