"""Monte Carlo answers: maps that are accumulated as the fields come, and the samples of each quantity."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glunet.core import progress
from glunet.core.inactive import finite_log
from glunet.core.problem import Problem
from glunet.core.questions import Question
from glunet.core.settings import MonteCarloSettings
from glunet.core.solution import Solution, Surrogate, in_cells
from glunet.core.source import FieldSource
from glunet.io.dataset import Group, fields_at_once
from glunet.uq.answers.answers import Answers
from glunet.uq.answers.estimates import Estimate, Sample, WithInfinite, chance, is_constant, sample_of
from glunet.uq.answers.findings import Findings
from glunet.uq.answers.margins import FEWEST
from glunet.uq.answers.moments import Maps, Moments
from glunet.uq.answers.quantities import QUANTITIES, measure
from glunet.uq.answers.questions import Questions, Values, by_surrogate
from glunet.uq.answers.resolution import Change


class Statistics:
    """Of `solves` fields from the solver, and `extra` further ones from a surrogate. With none, plain Monte Carlo."""

    def __init__(
        self,
        problem: Problem,
        asked: MonteCarloSettings,
        solves: int,
        extra: int = 0,
        questions: Sequence[Question] = (),
    ) -> None:
        self.problem, self.asked, self.maps = problem, asked, Maps(extra / (solves + extra))
        self.answers = Answers(questions, problem, asked.quantiles)
        self.quantities = [quantity(problem, asked) for quantity in QUANTITIES]
        self.names = [name for quantity in self.quantities for name in quantity.names]
        self.kinds = [kind for quantity in self.quantities for kind in quantity.kinds]
        self.log_K, self.cells = Moments(), Moments()
        # (name, field)
        self.solved = np.empty((len(self.names), solves))
        self.predicted = np.empty((len(self.names), solves if extra else 0))
        self.extra = np.empty((len(self.names), extra))
        self.dry, self.budget = np.zeros(solves, bool), Moments()

    def add_solved(self, start: int, solved: Solution, predicted: Solution | None = None) -> None:
        fields = slice(start, start + len(solved))
        self.solved[:, fields] = measure(self.quantities, solved)
        self.dry[fields] = solved.dry
        self.budget.add(solved.budget)
        if predicted is not None:
            self.predicted[:, fields] = measure(self.quantities, predicted)
        self.log_K.add(log_K := finite_log(solved.K))
        log_K = in_cells(log_K) if self.problem.grid.at == "nodes" else log_K
        self.cells.add(solved.cell_pressure, np.where(np.isnan(solved.cell_pressure), np.nan, log_K))
        self.maps.add_solved(solved.output, None if predicted is None else predicted.output)

    def add_extra(self, start: int, predicted: Solution) -> None:
        self.extra[:, start : start + len(predicted)] = measure(self.quantities, predicted)
        self.maps.add_extra(predicted.output)

    def summary(self, refinement: Sequence[Solution] = ()) -> dict[str, Any]:
        """Each quantity's estimates. `refinement` holds a few fields as they were solved, and twice as finely."""
        summary: dict[str, Any] = {}
        log_K_variance = self._log_K_variance
        pairs = np.array([measure(self.quantities, solution) for solution in refinement])
        for i, (name, kind) in enumerate(zip(self.names, self.kinds, strict=True)):
            known = self.solved[i][~np.isnan(self.solved[i])]  # a field may be dry, or impermeable at a probe
            summary[name] = {"kind": kind, "fields": len(known), "resolution": None}
            solved = np.where(self.dry & (kind == "p"), -np.inf, self.solved[i])  # dry lies below any head
            sample = sample_of(solved, self.predicted[i], self.extra[i], log_K_variance=log_K_variance)
            if not sample or len(known) < 2:
                continue
            thresholds = self.asked.thresholds.get(kind) or _upper_tail(known)
            summary[name] |= _tabulate(sample, self.asked.quantiles, thresholds, Estimate.written)
            if refinement and (change := Change.of(solved, pairs[0, i], pairs[1, i])):
                summary[name]["resolution"] = _tabulate(change, self.asked.quantiles, thresholds, float)
        return summary

    def of_site(self, refinement: Sequence[Solution] = ()) -> dict[str, Any]:
        """The chance of running dry, and the mean and standard deviation of each inflow over the wet fields."""
        dry, wet = int(self.dry.sum()), int((~self.dry).sum())
        estimate = chance(dry, dry + wet) if self.problem.arrays.unconfined.any() else Estimate(0, 0, 0)
        budget = {}
        if wet > 1 and (self.answers.asked or not self.problem.simple):
            moments = zip(self.problem.budget_names, self.budget.mean(), self.budget.variance(), strict=True)
            budget = {name: {"mean": mean, "std": math.sqrt(variance)} for name, mean, variance in moments}
        finer = [int(solution.dry.sum()) for solution in refinement]  # as they were solved, and twice as finely
        return {"dry": estimate.written(), "dry_fields": dry, "finer_dry_fields": finer, "budget": budget}

    def findings(self, refinement: Sequence[Solution] = (), finer_answers: Sequence[Values] = ()) -> Findings:
        summary = {
            "solves": len(self.dry),
            "surrogate_samples": self.extra.shape[1],
            "finer_solves": len(refinement[0]) if refinement else 0,
            "quantities": self.summary(refinement),
            "answers": self.answers.summary(self.dry, self._log_K_variance, finer_answers),
            **self.of_site(refinement),
        }
        pressure, log_K = (np.array([self.cells.mean(i), np.sqrt(self.cells.variance(i))]) for i in (0, 1))
        return Findings(
            self.problem,
            self.answers.asked,
            summary,
            nodes=self.maps.result(),
            cells={"pressure": pressure, "log_K": log_K},
            values={question.name: self.answers.numbers(question.name) for question in self.answers.asked},
            zones=self.answers.chances(int((~self.dry).sum()), ~np.isnan(pressure[0])),
        )

    @property
    def _log_K_variance(self) -> float:
        return float(self.log_K.variance().mean())


def estimate(
    solved: Group,
    asked: MonteCarloSettings,
    surrogate: Surrogate | None,
    fresh: FieldSource | None,
    questions: Sequence[Question] = (),
) -> Statistics:
    """Without a source of `fresh` fields, the surrogate is of no use."""
    extra = asked.surrogate_samples if fresh and asked.surrogate_samples >= FEWEST else 0
    statistics, size = Statistics(solved.problem, asked, len(solved), extra, questions), fields_at_once(solved.problem)
    if extra:
        assert surrogate
        answer = Questions(by_surrogate(questions, surrogate), solved.problem)
        own, others = surrogate, [surrogate.on(problem) for problem in answer.idle]

    def predict(K: np.ndarray) -> Solution:
        return own(K).with_idle(model(K) for model in others)

    with progress.bar(len(solved) + extra, "Monte Carlo") as bar:
        for start in range(0, len(solved), size):
            part = solved[start : start + size]
            truth = part.solution()
            predicted = predict(truth.K) if extra else None
            statistics.add_solved(start, truth, predicted)
            statistics.answers.add("solved", part.answers(question.name for question in questions))
            statistics.answers.add("predicted", answer(predicted) if predicted else {})
            bar.update(len(truth))
        for start in range(0, extra, size):
            assert fresh
            predicted = predict(fresh.draw("surrogate", start, min(start + size, extra)))
            statistics.add_extra(start, predicted)
            statistics.answers.add("extra", answer(predicted))
            bar.update(len(predicted))
    return statistics


def _tabulate(
    sample: Sample | WithInfinite | Change,
    levels: Sequence[float],
    thresholds: Sequence[float],
    entry: Callable[[Any], Any],
) -> dict[str, Any]:
    return {
        "mean": entry(sample.mean()),
        "variance": entry(sample.variance()),
        "std": entry(sample.std()),
        "quantiles": {f"{level:g}": entry(sample.quantile(level)) for level in levels},
        "exceedance": {f"{threshold:.12g}": entry(sample.chance_above(threshold)) for threshold in thresholds},
    }


def _upper_tail(values: np.ndarray) -> list[float]:
    """Round numbers about one and two standard deviations above the mean."""
    if is_constant(values):
        return [float(np.median(values))]
    mean, std = float(values.mean()), float(values.std())
    digits = 1 - math.floor(math.log10(std))
    return [round(mean + k * std, digits) for k in (1, 2)]
