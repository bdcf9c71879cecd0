"""What each kind of question makes of a field's solution. NaN means that the field has no such value."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from glunet.core.grid import Point
from glunet.core.problem import Problem
from glunet.core.questions import Question, check
from glunet.core.settings import SolverSettings
from glunet.core.solution import ForwardModel, Solution
from glunet.uq.answers.own_function import OwnFunction

if TYPE_CHECKING:
    from glunet.uq.answers.particles import Tracker

Values = dict[str, np.ndarray]  # by the name of the question, with the fields on the first axis
Measure = Callable[[Solution], np.ndarray]


def pressure(question: Question, problem: Problem, solver: SolverSettings) -> Measure:
    """(n,), and −∞ in a dry field."""
    subject = question.subject

    def measure(solution: Solution) -> np.ndarray:
        if isinstance(subject, str):
            head = solution.well_pressure[:, problem.well_names.index(subject)]
        else:
            head = solution.at([subject])[:, 0, 0]
        return np.where(solution.dry, -math.inf, head)

    return measure


def drawdown(question: Question, problem: Problem, solver: SolverSettings) -> Measure:
    """(n,): the head with some wells off, less that with all on. It is +∞ in a dry field."""
    idle, head = question.idle(problem), pressure(question, problem, solver)

    def measure(solution: Solution) -> np.ndarray:
        on, solved = head(solution), {each.problem: each for each in solution.idle}
        off = idle.arrays.datum if idle.at_rest else head(solved[idle])
        return np.where(on == -math.inf, 0, off) - on

    return measure


def inflow(question: Question, problem: Problem, solver: SolverSettings) -> Measure:
    """(n,): the net inflow to the aquifer."""
    column = problem.budget_names.index(str(question.subject))
    return lambda solution: solution.budget[:, column]


def travel_time(question: Question, problem: Problem, solver: SolverSettings) -> Measure:
    """(n, 2): the time to the well, which is +∞ if that takes nothing, and the share that it takes."""
    assert not isinstance(question.subject, str)
    tracker, (x, y) = _tracker(question.wells(problem, "to"), problem, solver), question.subject
    start: Point = problem.grid.to_local(0, x), problem.grid.to_local(1, y)
    return lambda solution: tracker.arrivals(solution, [start])[:, 0]


def capture(question: Question, problem: Problem, solver: SolverSettings) -> Measure:
    """(n, time, cell y, cell x): the share of each cell that the well draws on within each time, and last in any."""
    tracker = _tracker(question.wells(problem), problem, solver)
    return lambda solution: tracker.capture(solution, question.within)


def function(question: Question, problem: Problem, solver: SolverSettings) -> Measure:
    """(n,): the user's own number."""
    return OwnFunction(question)


MEASURES = {each.__name__: each for each in (pressure, drawdown, inflow, travel_time, capture, function)}
TRACKED = "travel_time", "capture"  # a surrogate's fluxes lose water, so particles need the solver's


class Questions:
    """Checked, and set up for one problem. `idle` lists the problems of the `Solution.idle` that they need."""

    def __init__(self, asked: Sequence[Question], problem: Problem, solver: SolverSettings = SolverSettings()) -> None:
        check(asked, problem)
        self.measures = {question.name: MEASURES[question.kind](question, problem, solver) for question in asked}
        self.idle = list(dict.fromkeys(each for question in asked for each in _idle(question, problem)))

    def __call__(self, solution: Solution) -> Values:
        return {name: measure(solution) for name, measure in self.measures.items()}


def within_reach(asked: Sequence[Question], surrogate: ForwardModel) -> list[Question]:
    """Those that a surrogate can answer."""
    untracked = (question for question in asked if question.kind not in TRACKED)
    return [each for each in untracked if all(map(surrogate.supports, _idle(each, surrogate.problem)))]


def _idle(question: Question, problem: Problem) -> list[Problem]:
    problems = [question.idle(problem)] if question.kind == "drawdown" else []
    return [idle for idle in problems if not idle.at_rest]


def _tracker(wells: Sequence[int], problem: Problem, solver: SolverSettings) -> "Tracker":
    from glunet.uq.answers.particles import Tracker  # Numba is slow to load

    return Tracker(problem, wells, 0 if solver.uses_elements(problem) else solver.refine)
