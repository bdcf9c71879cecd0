"""What later jobs ask of a problem that only a case's first job can read. That job checks it, before any solve."""

from collections.abc import Mapping
from typing import Any

from glunet.core import questions
from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.core.settings import probes_in, typed


def check_demands(demands: Mapping[str, Any], problem: Problem) -> None:
    probes_in(problem, demands["probes"])
    questions.check(typed(demands["questions"], list[questions.Question]), problem)
    problem.grid.check_refinement(demands["refine"], "solver.refine")
    for name, smallest in demands["smallest"].items():
        if min(problem.grid.node_shape) < smallest:
            raise InputError(f"models: {name} needs {smallest} nodes a side. List the models without it.")
