"""What each kind of question makes of a field's solution. NaN means that the field has no such value."""

import math
from collections.abc import Callable, Mapping, Sequence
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

Solutions = Mapping[Problem, Solution]  # of the same fields: in the case's own problem, and with wells off
Values = dict[str, np.ndarray]  # by the name of the question, with the fields on the first axis
Measure = Callable[[Solutions], np.ndarray]


def pressure(question: Question, problem: Problem, solver: SolverSettings) -> Measure:
    """(n,), and −∞ in a dry field."""
    subject = question.subject

    def measure(solutions: Solutions) -> np.ndarray:
        solution = solutions[problem]
        if isinstance(subject, str):
            head = solution.well_pressure[:, problem.well_names.index(subject)]
        else:
            head = solution.at([subject])[:, 0, 0]
        return np.where(solution.dry, -math.inf, head)

    return measure


def drawdown(question: Question, problem: Problem, solver: SolverSettings) -> Measure:
    """(n,): the head with some wells off, less that with all on. It is +∞ in a dry field."""
    idle = question.idle(problem)
    head_on, head_off = (pressure(question, each, solver) for each in (problem, idle))

    def measure(solutions: Solutions) -> np.ndarray:
        on, off = head_on(solutions), idle.arrays.datum if idle.at_rest else head_off(solutions)
        return np.where(on == -math.inf, 0, off) - on

    return measure


def inflow(question: Question, problem: Problem, solver: SolverSettings) -> Measure:
    """(n,): the net inflow to the aquifer."""
    column = problem.budget_names.index(str(question.subject))
    return lambda solutions: solutions[problem].budget[:, column]


def travel_time(question: Question, problem: Problem, solver: SolverSettings) -> Measure:
    """(n, 2): the time to the well, which is +∞ if that takes nothing, and the share that it takes."""
    assert not isinstance(question.subject, str)
    tracker, (x, y) = _tracker(question.wells(problem, "to"), problem, solver), question.subject
    start: Point = problem.grid.to_local(0, x), problem.grid.to_local(1, y)
    return lambda solutions: tracker.arrivals(solutions[problem], [start])[:, 0]


def capture(question: Question, problem: Problem, solver: SolverSettings) -> Measure:
    """(n, time, cell y, cell x): the share of each cell that the well draws on within each time, and last in any."""
    tracker = _tracker(question.wells(problem), problem, solver)
    return lambda solutions: tracker.capture(solutions[problem], question.within)


def function(question: Question, problem: Problem, solver: SolverSettings) -> Measure:
    """(n,): the user's own number."""
    own = OwnFunction(question)
    return lambda solutions: own(solutions[problem])


MEASURES = {each.__name__: each for each in (pressure, drawdown, inflow, travel_time, capture, function)}
TRACKED = "travel_time", "capture"  # a surrogate's fluxes lose water, so particles need the solver's


class Questions:
    """Checked, and set up for one problem. `idle` lists the other problems that they need solved on the same fields."""

    def __init__(self, asked: Sequence[Question], problem: Problem, solver: SolverSettings = SolverSettings()) -> None:
        check(asked, problem)
        self.measures = {question.name: MEASURES[question.kind](question, problem, solver) for question in asked}
        self.idle = list(dict.fromkeys(each for question in asked for each in _idle(question, problem)))

    def __call__(self, *solutions: Solution) -> Values:
        """From the solutions of the problem and of each of `idle`."""
        by_problem = {solution.problem: solution for solution in solutions}
        return {name: measure(by_problem) for name, measure in self.measures.items()}

    def solved_by(self, model_for: Callable[[Problem], Callable[[np.ndarray], Solution]]) -> Callable[..., Values]:
        """A function of the problem's solution alone."""
        models = [model_for(problem) for problem in self.idle]
        return lambda solution: self(solution, *(model(solution.K) for model in models))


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
