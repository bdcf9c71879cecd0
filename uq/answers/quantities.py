"""The numbers that get a distribution. Each is a function of a solution, whichever forward model gave that."""

from collections import Counter
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from glunet.core.problem import CHANNELS, Problem
from glunet.core.settings import MonteCarloSettings, probes_in
from glunet.core.solution import Solution


class Quantity(Protocol):
    """A few numbers for each field. Each has a name, and a kind under which `thresholds` lists its own."""

    names: list[str]
    kinds: list[str]

    def __init__(self, problem: Problem, asked: MonteCarloSettings) -> None: ...

    def __call__(self, solution: Solution) -> np.ndarray:
        """(n, name), with NaN where a field has no such number."""


class Probes:
    """Each channel at each probe."""

    def __init__(self, problem: Problem, asked: MonteCarloSettings) -> None:
        self.points = tuple(dict.fromkeys(probes_in(problem, asked.probes)))
        self.kinds = [channel for channel in CHANNELS for _ in self.points]
        self.names = [f"{channel} at ({x:.10g}, {y:.10g})" for channel in CHANNELS for x, y in self.points]

    def __call__(self, solution: Solution) -> np.ndarray:
        return solution.at(self.points).reshape(len(solution), -1)


class Drop:
    """The rate-weighted mean pressure in the wells that inject, less that in the wells that pump.

    Where there is only one kind, the mean pressure of the fixed sides stands in for the other. A site has many
    levels to measure from, and gets the head in each well instead.
    """

    def __init__(self, problem: Problem, asked: MonteCarloSettings) -> None:
        rates = np.array([well.rate for well in problem.wells])
        self.running, self.datum = np.flatnonzero(rates), problem.arrays.datum
        rates = rates[self.running]
        self.weights = rates / np.where(rates > 0, rates[rates > 0].sum(), -rates[rates < 0].sum())
        self.names, self.kinds = (["pressure drop"], ["drop"]) if len(rates) and problem.simple else ([], [])

    def __call__(self, solution: Solution) -> np.ndarray:
        drop = (solution.well_pressure[:, self.running] - self.datum) @ self.weights
        return drop[:, None][:, : len(self.names)]


class WellHeads:
    """On a site, the pressure in each well."""

    def __init__(self, problem: Problem, asked: MonteCarloSettings) -> None:
        names = [] if problem.simple else problem.well_names
        shared = {name for name, count in Counter(names).items() if count > 1}  # as a MODFLOW model's may be
        places = (f" at {problem.grid.place(*well.centre)}" for well in problem.wells)
        self.names = [f"p in {name}{place * (name in shared)}" for name, place in zip(names, places, strict=False)]
        self.kinds = ["p"] * len(names)

    def __call__(self, solution: Solution) -> np.ndarray:
        return solution.well_pressure[:, : len(self.names)]


QUANTITIES: tuple[type[Quantity], ...] = Probes, Drop, WellHeads


def measure(quantities: Sequence[Quantity], solution: Solution) -> np.ndarray:
    """(name, n): the numbers of all quantities, in order. A dry field has none."""
    return np.where(solution.dry, np.nan, np.hstack([quantity(solution) for quantity in quantities]).T)
