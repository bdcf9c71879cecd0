"""What each kind of question makes of a field's solution. NaN means that the field has no such value."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from glunet.core.grid import Point
from glunet.core.inactive import Aquifer
from glunet.core.problem import Problem
from glunet.core.questions import Question, check
from glunet.core.settings import SolverSettings, touches
from glunet.core.solution import ForwardModel, Solution
from glunet.uq.answers.own_function import OwnFunction

if TYPE_CHECKING:
    from glunet.uq.answers.particles import Tracker

Values = dict[str, np.ndarray]  # by the name of the question, with the fields on the first axis
Measure = Callable[[Solution], np.ndarray]

BUDGET_DIGITS = 11  # of all flows together, that a solve gets right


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
    grid, point = problem.grid, question.subject
    if isinstance(point, str):
        x, y = problem.wells[problem.well_names.index(point)].centre
        point = grid.to_map(0, x), grid.to_map(1, y)

    def measure(solution: Solution) -> np.ndarray:
        on, solved = head(solution), {each.problem: each for each in solution.idle}
        off = np.full(len(on), idle.arrays.datum) if idle.at_rest else head(solved[idle])
        # The heads of a closed part have a mean of zero, and so are zero once its wells are off.
        for i in np.flatnonzero(np.isnan(off) | (idle.at_rest and not idle.arrays.closed)):
            aquifer = Aquifer.of(solution.K[i], problem)
            if aquifer.closed and touches(np.isin(aquifer.regions, aquifer.closed), grid, point):
                off[i] = 0
        return np.where(on == -math.inf, 0, off) - on

    return measure


def inflow(question: Question, problem: Problem, solver: SolverSettings) -> Measure:
    """(n,): the net inflow to the aquifer."""
    column = problem.budget_names.index(str(question.subject))

    def measure(solution: Solution) -> np.ndarray:
        # Rounding error must not decide on which side of a threshold an exact flow lies, such as none.
        gross = abs(solution.budget).sum(axis=1)
        scale = 10 ** (BUDGET_DIGITS - np.ceil(np.log10(np.where(gross > 0, gross, 1))))
        return np.round(solution.budget[:, column] * scale) / scale

    return measure


def travel_time(question: Question, problem: Problem, solver: SolverSettings) -> Measure:
    """(n, arrival, 2): each time at which the well takes a share of the particle, and that share."""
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
        self.idle = idle_problems(asked, problem)

    def __call__(self, solution: Solution) -> Values:
        return {name: measure(solution) for name, measure in self.measures.items()}


def by_surrogate(asked: Sequence[Question], surrogate: ForwardModel) -> list[Question]:
    """Those that a surrogate can answer."""
    untracked = (question for question in asked if question.kind not in TRACKED)
    return [each for each in untracked if all(map(surrogate.supports, idle_problems([each], surrogate.problem)))]


def idle_problems(asked: Sequence[Question], problem: Problem) -> list[Problem]:
    """Those that drawdowns are measured from, unless they need no solve."""
    problems = dict.fromkeys(question.idle(problem) for question in asked if question.kind == "drawdown")
    return [idle for idle in problems if not idle.at_rest]


def _tracker(wells: Sequence[int], problem: Problem, solver: SolverSettings) -> "Tracker":
    from glunet.uq.answers.particles import Tracker  # Numba is slow to load

    return Tracker(problem, wells, solver)
