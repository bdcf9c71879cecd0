"""The page that `--report` writes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from glunet.app import workers
from glunet.app.batches import Batch
from glunet.core import config
from glunet.core.errors import InputError
from glunet.core.questions import Question
from glunet.core.settings import SolverSettings
from glunet.core.solution import ARRAYS, Solution
from glunet.datagen import resolution
from glunet.io.permeability import Fields
from glunet.uq.answers.montecarlo import Statistics
from glunet.uq.answers.questions import Values, idle_problems
from glunet.uq.report import body
from glunet.uq.report.page import Page
from glunet.workflow.stages.resolution import answered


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

    def add(self, start: int, batch: Batch, values: Values) -> None:
        arrays = {name: batch[name] for name in ARRAYS if name in batch}
        self.predicted += (~batch["solved"]).sum() if "solved" in batch else 0
        self.total.add_solved(start, Solution(self.fields.problem, batch["input"][:, 0], **arrays))
        self.total.answers.add("solved", values)

    def _refinement(self) -> tuple[list[Solution], list[Values]]:
        """The first fields and their values on both grids. Only questions are worth that time."""
        if not self.asked:
            return [], []
        problem = self.fields.problem
        K = next(self.fields.batches(resolution.how_many(problem)))
        solutions = workers.solve_finer(problem, K, self.solver, idle_problems(self.asked, problem))
        return solutions, answered(self.asked, self.solver, solutions)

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
