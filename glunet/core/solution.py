"""What a forward model gives for a stack of fields, and what a forward model is."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from glunet.core import interpolation
from glunet.core.arrays import cell_mean_at_nodes
from glunet.core.budget import budget
from glunet.core.inactive import Aquifer
from glunet.core.problem import Problem

# The arrays of a solution, by their names in files.
ARRAYS = "output", "cell_pressure", "flux_x", "flux_y", "well_pressure", "budget", "dry"


def in_cells(nodes: np.ndarray) -> np.ndarray:
    """The mean of values (…, y, x) at each cell's corners."""
    return (nodes[..., :-1, :-1] + nodes[..., :-1, 1:] + nodes[..., 1:, :-1] + nodes[..., 1:, 1:]) / 4


class Solution:
    """The flow through K (n, y, x). Pressures are NaN where there is no aquifer, and all is NaN in a dry field.

    `output` (n, 3, y, x) holds p, ux and uy at the nodes. A solver passes its own values of the other ARRAYS too.
    A network or a stored data set may not have them, and they are then estimated from the nodes.
    """

    idle: Sequence["Solution"] = ()  # of the same fields with wells off, which drawdowns are measured from

    def __init__(self, problem: Problem, K: np.ndarray, output: np.ndarray, **known: np.ndarray) -> None:
        self.problem, self.K, self.output = problem, K, output
        self.__dict__.update(known)

    @classmethod
    def joined(cls, parts: Sequence["Solution"]) -> "Solution":
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in ("K", *ARRAYS)}
        return cls(parts[0].problem, **arrays).with_idle(map(cls.joined, zip(*(p.idle for p in parts), strict=True)))

    def with_idle(self, idle: Iterable["Solution"]) -> "Solution":
        self.idle = tuple(idle)
        return self

    def __len__(self) -> int:
        return len(self.K)

    @cached_property
    def cell_pressure(self) -> np.ndarray:
        """(n, cells y, cells x): the mean over each cell."""
        return in_cells(self.output[:, 0])

    @cached_property
    def flux_x(self) -> np.ndarray:
        """(n, cells y, cells x + 1): volume per time through each face, along +x."""
        ux = self.output[:, 1] * self._thickness
        return self.problem.grid.spacing[1] * (ux[:, :-1] + ux[:, 1:]) / 2

    @cached_property
    def flux_y(self) -> np.ndarray:
        """(n, cells y + 1, cells x): the same along +y."""
        uy = self.output[:, 2] * self._thickness
        return self.problem.grid.spacing[0] * (uy[:, :, :-1] + uy[:, :, 1:]) / 2

    @cached_property
    def _thickness(self) -> np.ndarray | float:
        """At the nodes."""
        arrays = self.problem.arrays
        if not arrays.has_thickness:
            return 1.0
        cells = np.nan_to_num(np.where(arrays.active, arrays.thickness(self.cell_pressure), 0), posinf=0)
        return cell_mean_at_nodes(cells, arrays.active)

    @cached_property
    def well_pressure(self) -> np.ndarray:
        """(n, well): the mean over each well."""
        return interpolation.in_wells(self.problem, self.K, self.output[:, 0])

    @cached_property
    def budget(self) -> np.ndarray:
        """(n, name): the net inflow from each of the problem's `budget_names`."""
        return budget(Aquifer.of_problem(self.problem), self.flux_x, self.flux_y, np.empty((len(self), 0)))

    @cached_property
    def dry(self) -> np.ndarray:
        """(n,): the water table fell to the bottom, so there is no steady flow at these rates."""
        return np.zeros(len(self), bool)

    def at(self, points: Sequence[tuple[float, float]]) -> np.ndarray:
        """(n, 3, point): p, ux and uy at points in map coordinates, which need not be nodes."""
        grid = self.problem.grid
        local = tuple((grid.to_local(0, x), grid.to_local(1, y)) for x, y in points)
        return interpolation.at_points(self.problem, self.K, self.output, local)


@dataclass(frozen=True)
class Simulation:
    """The solver's arrays for one field. For a stack, each has an axis more in front."""

    output: np.ndarray  # (3, y, x): p, ux, uy at the nodes
    cell_pressure: np.ndarray  # (cells y, cells x): the mean over each cell
    flux_x: np.ndarray  # (cells y, cells x + 1): volume per time through each face, along +x
    flux_y: np.ndarray  # (cells y + 1, cells x): the same along +y
    well_pressure: np.ndarray  # (well,)
    budget: dict[str, np.ndarray]  # the net inflow from each side, well, river, drain and fixed head, and recharge
    dry: np.ndarray  # the water table fell to the bottom, and all of the above are NaN

    @classmethod
    def of(cls, problem: Problem, arrays: Mapping[str, Any]) -> "Simulation":
        return cls(**{**arrays, "budget": dict(zip(problem.budget_names, arrays["budget"].T, strict=True))})


class ForwardModel(Protocol):
    """A solver, finite volumes or a network, set up for one problem. It refuses one that it does not support."""

    problem: Problem

    def supports(self, problem: Problem) -> bool:
        """Whether this kind of model heeds every condition of a problem."""

    def __call__(self, K: np.ndarray) -> Solution: ...


class Surrogate(ForwardModel, Protocol):
    def on(self, problem: Problem) -> ForwardModel:
        """The same network, for another problem that it supports."""
