"""Monte Carlo answers: maps that are accumulated as the fields come, and the samples of each quantity."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from glunet.core import progress
from glunet.core.inactive import finite_log
from glunet.core.problem import Problem
from glunet.core.settings import MonteCarloSettings
from glunet.core.solution import ForwardModel, Solution
from glunet.core.source import FieldSource
from glunet.io.dataset import Group, fields_at_once
from glunet.uq.answers.estimates import Estimate, Sample, WithDry, chance
from glunet.uq.answers.margins import FEWEST
from glunet.uq.answers.moments import Maps, Moments
from glunet.uq.answers.quantities import QUANTITIES, measure
from glunet.uq.answers.resolution import Change

ROUNDING = 1e-12  # a relative spread below this is the solver's own, and the quantity is constant


class Statistics:
    """Of `solves` fields from the solver, and `extra` further ones from a surrogate. With none, plain Monte Carlo."""

    def __init__(self, problem: Problem, asked: MonteCarloSettings, solves: int, extra: int = 0) -> None:
        self.problem, self.asked, self.maps = problem, asked, Maps(extra / (solves + extra))
        self.quantities = [quantity(problem, asked) for quantity in QUANTITIES]
        self.names = [name for quantity in self.quantities for name in quantity.names]
        self.kinds = [kind for quantity in self.quantities for kind in quantity.kinds]
        self.log_K = Moments()
        # (name, field)
        self.solved = np.empty((len(self.names), solves))
        self.predicted = np.empty((len(self.names), solves if extra else 0))
        self.extra = np.empty((len(self.names), extra))
        self.dry, self.budget = np.zeros(solves, bool), Moments()

    def add_solved(self, start: int, solved: Solution, predicted: Solution | None = None) -> None:
        fields = slice(start, start + len(solved))
        self.solved[:, fields] = measure(self.quantities, solved)
        self.dry[fields] = solved.dry
        if not self.problem.simple:
            self.budget.add(solved.budget)
        if predicted is not None:
            self.predicted[:, fields] = measure(self.quantities, predicted)
        self.log_K.add(finite_log(solved.K).reshape(len(solved), -1))
        self.maps.add_solved(solved.output, None if predicted is None else predicted.output)

    def add_extra(self, start: int, predicted: Solution) -> None:
        self.extra[:, start : start + len(predicted)] = measure(self.quantities, predicted)
        self.maps.add_extra(predicted.output)

    def summary(self, refinement: Sequence[Solution] = ()) -> dict[str, Any]:
        """Each quantity's estimates. `refinement` holds a few fields as they were solved, and twice as finely."""
        summary: dict[str, Any] = {}
        log_K_variance = float(self.log_K.variance().mean())
        pairs = np.array([measure(self.quantities, solution) for solution in refinement])
        for i, name in enumerate(self.names):
            solved = self.solved[i][~np.isnan(self.solved[i])]  # a field may be dry, or impermeable at a probe
            summary[name] = {"fields": len(solved), "resolution": None}
            if len(solved) < 2:
                continue
            if np.ptp(solved) < ROUNDING * abs(solved[0]):
                solved = np.full_like(solved, np.median(solved))
            thresholds = self.asked.thresholds.get(self.kinds[i]) or _upper_tail(solved)
            predicted, extra = (self.predicted[i], self.extra[i]) if self.extra.size else (None, None)
            dry = int(self.dry.sum()) if self.kinds[i] == "p" else 0  # they lie below any head, and have no velocity
            sample = WithDry(solved, dry, log_K_variance) if dry else Sample(solved, predicted, extra, log_K_variance)
            summary[name] |= _tabulate(sample, self.asked.quantiles, thresholds, _interval)
            if refinement and (change := Change.of(solved, pairs[0, i], pairs[1, i], dry)):
                summary[name]["resolution"] = _tabulate(change, self.asked.quantiles, thresholds, float)
        return summary

    def of_site(self, refinement: Sequence[Solution] = ()) -> dict[str, Any]:
        """The chance of running dry, and the mean and standard deviation of each inflow over the wet fields."""
        dry, wet = int(self.dry.sum()), int((~self.dry).sum())
        estimate = chance(dry, dry + wet) if self.problem.arrays.unconfined.any() else Estimate(0, 0, 0)
        budget = {}
        if not self.problem.simple and wet > 1:
            moments = zip(self.problem.budget_names, self.budget.mean(), self.budget.variance(), strict=True)
            budget = {name: {"mean": mean, "std": math.sqrt(variance)} for name, mean, variance in moments}
        finer = [int(solution.dry.sum()) for solution in refinement]  # as they were solved, and twice as finely
        return {"dry": _interval(estimate), "dry_fields": dry, "finer_dry_fields": finer, "budget": budget}


def estimate(
    solved: Group, asked: MonteCarloSettings, surrogate: ForwardModel | None, fresh: FieldSource | None
) -> Statistics:
    """Without a source of `fresh` fields, the surrogate is of no use."""
    extra = asked.surrogate_samples if fresh and asked.surrogate_samples >= FEWEST else 0
    statistics, size = Statistics(solved.problem, asked, len(solved), extra), fields_at_once(solved.problem)
    with progress.bar(len(solved) + extra, "Monte Carlo") as bar:
        for start in range(0, len(solved), size):
            truth = solved[start : start + size].solution()
            statistics.add_solved(start, truth, surrogate(truth.K) if surrogate and extra else None)
            bar.update(len(truth))
        for start in range(0, extra, size):
            assert fresh and surrogate
            K = fresh.draw("surrogate", start, min(start + size, extra))
            statistics.add_extra(start, surrogate(K))
            bar.update(len(K))
    return statistics


def _tabulate(
    sample: Sample | WithDry | Change, levels: Sequence[float], thresholds: Sequence[float], entry: Callable[[Any], Any]
) -> dict[str, Any]:
    return {
        "mean": entry(sample.mean()),
        "variance": entry(sample.variance()),
        "quantiles": {f"{level:g}": entry(sample.quantile(level)) for level in levels},
        "exceedance": {f"{threshold:.12g}": entry(sample.chance_above(threshold)) for threshold in thresholds},
    }


def _interval(estimate: Estimate) -> dict[str, float | None]:
    """For JSON, which has null for an open end."""
    return {key: float(x) if math.isfinite(x) else None for key, x in asdict(estimate).items()}


def _upper_tail(values: np.ndarray) -> list[float]:
    """Round numbers about one and two standard deviations above the mean."""
    if not np.ptp(values):
        return [float(values[0])]
    mean, std = float(values.mean()), float(values.std())
    digits = 1 - math.floor(math.log10(std))
    return [round(mean + k * std, digits) for k in (1, 2)]
