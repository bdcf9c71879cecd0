"""The answers to a case's questions, from their values in each field."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from glunet.core.problem import Problem
from glunet.core.questions import Question
from glunet.uq.answers.arrivals import Arrivals
from glunet.uq.answers.estimates import UNKNOWN, Estimate, Sample, WithInfinite, chance, sample_of
from glunet.uq.answers.questions import Values
from glunet.uq.answers.resolution import ArrivalChange, Change

Answer = dict[str, Any]  # as in metrics.json


class Answers:
    """Keeps a few numbers for each field, and sums the maps of capture zones as they come."""

    def __init__(self, asked: Sequence[Question], problem: Problem, levels: Sequence[float]) -> None:
        self.asked, self.problem, self.levels = asked, problem, levels
        self.batches: dict[tuple[str, str], list[np.ndarray]] = defaultdict(list)
        self.zones: dict[str, np.ndarray] = {}

    def add(self, kind: str, values: Values) -> None:
        """The next fields' values, of the `kind` solved, predicted or extra: see `Sample`."""
        for name, each in values.items():
            self.batches[kind, name].append(_numbers(each, self.problem))
            if each.ndim == 4:
                self.zones[name] = self.zones.get(name, 0) + np.nansum(each, axis=0, dtype=float)

    def numbers(self, name: str, kind: str = "solved") -> np.ndarray:
        return np.concatenate(self.batches[kind, name] or [np.empty(0)])

    def summary(self, dry: np.ndarray, log_K_variance: float, refinement: Sequence[Values] = ()) -> dict[str, Answer]:
        """`refinement` holds the values of a few fields as they were solved, and twice as finely."""
        answers = {}
        for question in self.asked:
            name, solved = question.name, self.numbers(question.name)
            pairs = [_numbers(each[name], self.problem.refined(1 + i)) for i, each in enumerate(refinement)]
            if question.kind == "travel_time":
                answer = self._of_arrivals(question, solved, pairs, log_K_variance)
            elif question.kind == "capture":
                by_band = [question.quantity] * len(question.within) + [question]  # a threshold is the whole zone's
                *bands, answer = (
                    self._of_number(each, solved[:, i], [pair[:, i] for pair in pairs], dry, log_K_variance)
                    for i, each in enumerate(by_band)
                )
                answer["within"] = {f"{time:.12g}": band for time, band in zip(question.within, bands, strict=True)}
            else:
                answer = self._of_number(question, solved, pairs, dry, log_K_variance)
            answers[name] = answer
        return answers

    def _of_number(
        self, question: Question, solved: np.ndarray, pairs: list[np.ndarray], dry: np.ndarray, log_K_variance: float
    ) -> Answer:
        control = (self.numbers(question.name, kind) for kind in ("predicted", "extra"))
        sample = sample_of(solved, *control, log_K_variance=log_K_variance)
        answer = {"fields": int((~np.isnan(solved)).sum()), "surrogate_samples": sample.extra if sample else 0}
        estimates = self._estimates(question, sample) | {"std": (sample.std() if sample else UNKNOWN).written()}
        if sample and sample.exact and (value := estimates.get("chance", {}).get("value")) is not None:
            # Fields that agree do not prove that all would: a drain may be dry in each.
            estimates["chance"] = chance(round(value * answer["fields"]), answer["fields"]).written()
        if np.isinf(solved[~dry]).any():  # a mean is over the wet fields, and these have none
            estimates |= {"mean": UNKNOWN.written(), "std": UNKNOWN.written()}
        change = Change.of(solved, *pairs) if pairs else None
        return answer | estimates | {"resolution": change and self._changes(question, change) | {"std": change.std()}}

    def _of_arrivals(
        self, question: Question, solved: np.ndarray, pairs: list[np.ndarray], log_K_variance: float
    ) -> Answer:
        known = solved[~np.isnan(solved[:, 0, 1])]
        sample = Arrivals(known, log_K_variance) if len(known) > 1 else None
        answer: Answer = {"fields": len(known), "surrogate_samples": 0, "resolution": None}
        answer |= self._estimates(question, sample)
        answer["arrives"] = (sample.arrives() if sample else UNKNOWN).written()
        answer["mean_on_arrival"] = (sample.mean_on_arrival() if sample else UNKNOWN).written()
        if sample and pairs and (change := ArrivalChange.of(sample, *pairs)):
            answer["resolution"] = self._changes(question, change) | {"arrives": change.arrives()}
        return answer

    def _estimates(self, question: Question, sample: Sample | WithInfinite | Arrivals | None) -> Answer:
        """Fewer than two fields give none."""
        answer: Answer = {
            "mean": (sample.mean() if sample else UNKNOWN).written(),
            "quantiles": {f"{q:g}": (sample.quantile(q) if sample else UNKNOWN).written() for q in self.levels},
        }
        if (threshold := _threshold(question)) is not None:
            above = sample.chance_above(threshold) if sample else UNKNOWN
            below = Estimate(1 - above.value, 1 - above.high, 1 - above.low)
            answer["chance"] = (above if question.below is None else below).written()
        return answer

    def _changes(self, question: Question, change: Change | ArrivalChange) -> Answer:
        changes = {"mean": change.mean(), "quantiles": {f"{q:g}": change.quantile(q) for q in self.levels}}
        if (threshold := _threshold(question)) is not None:
            changes["chance"] = change.chance_above(threshold) * (1 if question.below is None else -1)
        return changes

    def chances(self, wet: int, aquifer: np.ndarray) -> Mapping[str, np.ndarray]:
        """Of capture, as (time, y, x), in the cells of a mask."""
        return {name: np.where(aquifer, total / max(wet, 1), np.nan) for name, total in self.zones.items()}


def _threshold(question: Question) -> float | None:
    """A value is below a threshold unless it is above the number just under that."""
    return question.above if question.below is None else math.nextafter(question.below, -math.inf)


def _numbers(values: np.ndarray, problem: Problem) -> np.ndarray:
    """Of capture zones (n, time, y, x), their areas."""
    if values.ndim < 4:
        return values
    cells = np.nansum(values, axis=(2, 3), dtype=float)
    return np.where(np.isnan(values).all(axis=(2, 3)), np.nan, cells * math.prod(problem.grid.spacing))
