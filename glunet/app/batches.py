"""What `solve` and `predict` compute, as streams of batches that the command writes and the API gathers.

Both check all that they are given when they are called, and begin work when the first batch is asked for.
"""

import math
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from functools import lru_cache
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from glunet.app import workers
from glunet.core import defaults
from glunet.core.errors import InputError
from glunet.core.grid import Grid
from glunet.core.problem import Problem
from glunet.core.settings import SolverSettings
from glunet.core.solution import ARRAYS
from glunet.datagen.solvers import AUTO, METHODS
from glunet.io.dataset import fields_at_once
from glunet.io.permeability import Fields

if TYPE_CHECKING:
    from glunet.core.questions import Question
    from glunet.uq.answers.questions import Questions
    from glunet.uq.errorbars.predictor import Predictor

Batch = dict[str, Any]  # the arrays of an output file, by their names there
Batches = Generator[Batch, None, None]  # closing one ends its workers
ANSWERS = "answers"  # in a batch: a mapping of arrays, which goes into no output file
FLOWS = "output", "lower", "upper"  # of a prediction


def solved(
    fields: Fields, settings: SolverSettings, names: Sequence[str] = ARRAYS, asked: Sequence["Question"] = ()
) -> Batches:
    """The input, the solution's arrays of these names, and under ANSWERS the values of any questions."""
    settings, questions = _checked(settings, fields.problem.grid), None
    if asked:
        from glunet.uq.answers.questions import Questions

        questions = Questions(asked, fields.problem, settings)
    fields.check()
    return _solve(fields, settings, names, questions)


def predicted(fields: Fields, model: Path, tolerance: float, level: float, device: str) -> Batches:
    if not (_is_number(tolerance) and tolerance >= 0):
        raise InputError(f"The tolerance is {tolerance!r}. Give a relative error such as 0.05, or inf never to solve.")
    if not (_is_number(level) and 0 < level < 1):
        raise InputError(f"The level is {level!r}. Give a coverage between 0 and 1, such as 0.95.")
    if not isinstance(device, str):
        raise InputError(f"device: {device!r} will not do. Give the name cpu or cuda.")
    fields.check()
    predictor = load(model, device)
    if not (ignored := predictor.ignored(fields.problem)):
        return _predict(fields, predictor, tolerance, level)
    if math.isinf(tolerance):
        raise InputError(f"The network does not model {ignored}, and a tolerance of inf never solves. Leave that out.")
    return _solve_instead(fields)


def load(model: Path, device: str = "cpu") -> "Predictor":
    if not model.is_file():
        raise InputError(f"{model}: no such model file. Models are in results/CASE/models.")
    return _load(model.resolve(), model.stat().st_mtime_ns, device)


@lru_cache(maxsize=4)
def _load(path: Path, version: int, device: str) -> "Predictor":
    from glunet.uq.errorbars.predictor import Predictor

    return Predictor.load(path, device)


def _checked(settings: SolverSettings, grid: Grid) -> SolverSettings:
    """With plain integers, where a caller may have passed NumPy's."""
    method, degree, refine = settings.method, settings.degree, settings.refine
    if not (isinstance(method, str) and method in (AUTO, *METHODS)):
        raise InputError(f"method: there is no solver {method!r}. Use one of {', '.join((AUTO, *METHODS))}.")
    if not (_is_number(degree) and degree in (1, 2, 3)):
        raise InputError(f"degree: {degree!r} will not do. Give 1, 2 or 3.")
    if not (_is_number(refine) and refine >= 1 and refine % 1 == 0):
        raise InputError(f"refine: {refine!r} will not do. Give a whole number, 1 or more.")
    grid.check_refinement(refine, "refine")
    return SolverSettings(method, int(degree), int(refine))


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _solve(
    fields: Fields, settings: SolverSettings, names: Sequence[str], questions: "Questions | None" = None
) -> Batches:
    count = workers.how_many(fields.problem, settings, len(fields))
    with workers.solver(fields.problem, settings, count, questions.idle if questions else ()) as solve:
        for K in fields.batches(max(count, fields_at_once(fields.problem))):
            solution = solve(K)
            batch: Batch = {"input": K[:, None]} | {name: getattr(solution, name) for name in names}
            yield batch | ({ANSWERS: questions(solution)} if questions else {})


def _predict(fields: Fields, predictor: "Predictor", tolerance: float, level: float) -> Batches:
    problem = fields.problem
    solve = None  # started only when a field needs it
    with ExitStack() as running:
        for K in fields.batches(max(1, fields_at_once(problem) // 2)):
            batch = {"input": K[:, None], **predictor(K, problem, level)}
            if math.isfinite(tolerance):
                _impose(batch, problem)
            batch["solved"] = defaults.needs_solver(batch, tolerance)
            if batch["solved"].any():
                solve = solve or running.enter_context(workers.solver(problem, SolverSettings()))
                _replace_solved(batch, solve(K[batch["solved"]]).output)
            yield batch


def _solve_instead(fields: Fields) -> Batches:
    """The solver's arrays in the form of a prediction."""
    with closing(_solve(fields, SolverSettings(), ARRAYS)) as results:
        for batch in results:
            output, every = batch["output"], np.ones(len(batch["input"]), bool)
            flags = {"estimated_error": np.full(len(every), np.inf), "unfamiliar": every, "solved": every}
            yield batch | {"lower": output, "upper": output, "std": 0 * output} | flags


def _impose(batch: Batch, problem: Problem) -> None:
    """Make the network's pressure keep to what is known of it."""
    for name in FLOWS:
        problem.arrays.impose(batch[name][:, 0])
    fixed = ~np.isnan(problem.arrays.fixed_pressure)
    batch["std"][:, 0, fixed] = 0


def _replace_solved(batch: Batch, output: np.ndarray) -> None:
    for name in FLOWS:
        batch[name][batch["solved"]] = output
    batch["std"][batch["solved"]] = 0
