"""The page that `--report` writes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from glunet.app import answers
from glunet.app.batches import Batch, solution_of
from glunet.core import config, questions
from glunet.core.errors import InputError
from glunet.core.settings import SolverSettings
from glunet.core.solution import ARRAYS, Solution
from glunet.datagen import resolution
from glunet.io.permeability import Fields
from glunet.io.variables import Write
from glunet.uq.answers.montecarlo import Statistics
from glunet.uq.report import findings as body
from glunet.uq.report.page import Page


class Report:
    """The statistics of a stack. Without a `solver`, the fields are predicted and no question is answered."""

    def __init__(self, path: Path, fields: Fields, case: Mapping[str, Any], solver: SolverSettings | None) -> None:
        if len(fields) < 2:
            raise InputError("--report gives the statistics of a stack, and this is one field. For that, use --plot.")
        self.path, self.fields, self.case, self.solver = path, fields, case, solver or SolverSettings()
        self.asked, problem = questions.read(case) if solver else [], fields.problem
        self.total = Statistics(problem, config.monte_carlo(case, problem), len(fields), questions=self.asked)
        self.page = Page(f"Flow statistics of {Path(fields.name).name}")
        self.predicted = 0
        self.first: dict[str, list[np.ndarray]] = {name: [] for name in ("input", *ARRAYS)}
        # Only questions are worth the time of a finer grid.
        refinable = self.asked and 2 * self.solver.refine <= problem.grid.max_refinement
        self.again = resolution.how_many(problem) if refinable else 0

    @contextmanager
    def writer(self) -> Iterator[Write]:
        with answers.answerer(self.asked, self.fields.problem, self.solver, len(self.fields)) as answer:

            def write(start: int, batch: Batch) -> None:
                self.predicted += (~batch["solved"]).sum() if "solved" in batch else 0
                solution = solution_of(batch, self.fields.problem)
                self.total.add_solved(start, solution)
                self.total.answers.add("solved", answer(solution))
                for name, kept in self.first.items() if start < self.again else ():
                    kept.append(batch[name][: self.again - start])

            yield write
        self._write()

    def _refinement(self) -> tuple[list[Solution], list[Any]]:
        """The first fields and their answers: as they were solved, and twice as finely."""
        if not self.again:
            return [], []
        problem = self.fields.problem
        coarse = solution_of({name: np.concatenate(kept) for name, kept in self.first.items()}, problem)
        fine, fine_values = answers.on_finer_grid(self.asked, problem, self.solver, coarse.K)
        coarse_values = {each.name: self.total.answers.numbers(each.name)[: len(coarse)] for each in self.asked}
        return [coarse, fine], [coarse_values, fine_values]

    def _write(self) -> None:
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
