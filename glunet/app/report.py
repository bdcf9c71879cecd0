"""The page that `--report` writes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from glunet.app import workers
from glunet.app.batches import Batch
from glunet.core import config
from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.core.questions import Question
from glunet.core.settings import SolverSettings
from glunet.core.solution import ARRAYS, Solution
from glunet.datagen import resolution
from glunet.datagen.solvers.medium import Medium
from glunet.io.permeability import Fields
from glunet.uq.answers.montecarlo import Statistics
from glunet.uq.answers.questions import Questions, Values
from glunet.uq.report import findings as body
from glunet.uq.report.page import Page


class Report:
    """The statistics of a stack, and the answers to the questions that were `asked` of its solves."""

    def __init__(
        self, path: Path, fields: Fields, case: Mapping[str, Any], asked: Sequence[Question], solver: SolverSettings
    ) -> None:
        if len(fields) < 2:
            raise InputError("--report gives the statistics of a stack, and this is one field. For that, use --plot.")
        self.path, self.fields, self.case, self.asked, self.solver = path, fields, case, asked, solver
        problem = fields.problem
        self.total = Statistics(problem, config.monte_carlo(case, problem), len(fields), questions=asked)
        self.page = Page(f"Flow statistics of {Path(fields.name).name}")
        self.predicted = 0
        # Only questions are worth the time of solving the first fields again.
        refinable = asked and 2 * solver.refine <= problem.grid.max_refinement
        self.again = resolution.how_many(problem) if refinable else 0
        self.first: list[Solution] = []

    def add(self, start: int, batch: Batch, values: Values) -> None:
        def solution(count: int | None = None) -> Solution:
            arrays = {name: batch[name][:count] for name in ARRAYS if name in batch}
            return Solution(self.fields.problem, batch["input"][:count, 0], **arrays)

        self.predicted += (~batch["solved"]).sum() if "solved" in batch else 0
        self.total.add_solved(start, solution())
        self.total.answers.add("solved", values)
        if start < self.again:
            self.first.append(solution(self.again - start))

    def _refinement(self) -> tuple[list[Solution], list[Values]]:
        """The first fields and their values: as they were solved, and twice as finely."""
        if not self.first:
            return [], []
        coarse = Solution.joined(self.first)
        values = {each.name: self.total.answers.numbers(each.name)[: len(coarse)] for each in self.asked}
        problem = Problem.from_config(coarse.problem.refined(2).to_config())  # as a worker would read it
        K = np.array([Medium.of(field, coarse.problem).refined(2).permeability() for field in coarse.K])
        questions = Questions(self.asked, problem, self.solver)
        count = workers.how_many(problem, self.solver, len(K))
        with workers.solver(problem, self.solver, count, questions.idle) as solve:
            fine = solve(K)
        return [coarse, fine], [values, questions(fine)]

    def write(self) -> None:
        page, count, findings = self.page, len(self.fields), self.total.findings(*self._refinement())
        given = self.case.get("monte_carlo", {})
        body.lead(page, findings, given.get("thresholds", {}))
        predicted = f" and {self.predicted:,} predicted by the surrogate, whose error is not in the intervals"
        page.text(
            f"{count:,} fields of permeability, {count - self.predicted:,} of them solved"
            f"{predicted * bool(self.predicted)}. They are taken to be independent realisations. "
            + body.on_the_intervals(findings)
        )
        body.add(page, findings, given.get("thresholds", {}), "probes" in given)
        page.write(self.path)
