"""Scores of predictions against the solver, accumulated batch by batch in float64."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from glunet.core.problem import CHANNELS, Problem
from glunet.core.solution import Solution
from glunet.uq.answers.moments import Moments
from glunet.uq.errorbars.surrogate import relative_size


class Accuracy:
    """Eqs. 21 and 22 of the paper, the velocity error, and the mass balance."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.truth = problem, Moments()
        self.squared = np.zeros(3)
        self.per_field: dict[str, list[float]] = {}

    def add(self, prediction: np.ndarray, truth: Solution) -> None:
        error = prediction - truth.output
        self.truth.add(truth.output)
        self.squared += np.nansum(np.square(error, dtype=float), axis=(0, 2, 3))
        per_field: dict[str, Any] = {
            "log_K": [np.log(K[K > 0], dtype=float).mean() for K in truth.K],
            "velocity_error": relative_size(torch.from_numpy(error), torch.from_numpy(truth.output)).tolist(),
            "mass_imbalance": mass_imbalance(Solution(self.problem, truth.K, prediction)),
            "solver_mass_imbalance": mass_imbalance(Solution(self.problem, truth.K, truth.output)),
        }
        for name, values in per_field.items():
            self.per_field.setdefault(name, []).extend(values)

    def result(self) -> dict[str, float]:
        means = {name: float(np.nanmean(values)) for name, values in self.per_field.items()}
        # Eq. 22 adds pressures to velocities. Times K over length they are alike in any units, and the paper's are 1.
        weights = np.array([np.exp(means.pop("log_K")) / math.sqrt(math.prod(self.problem.grid.size)), 1, 1])
        count = np.broadcast_to(self.truth.count, self.truth.mean().shape)
        within_nodes = np.nansum((count - 1) * self.truth.variance(), axis=(1, 2))
        levels = self.truth.mean()
        levels[0] -= self.problem.arrays.datum
        levels *= weights[:, None, None]
        between_nodes = np.nansum(count * (levels - np.nanmean(levels)) ** 2)
        size = np.nansum(count * levels**2)
        unexplained, total = weights**2 @ self.squared, weights**2 @ within_nodes
        return {
            "mse": float(self.squared.sum() / count.sum()),
            "r2": _r2(unexplained, total, size),
            **{
                f"r2_{name}": _r2(self.squared[c], within_nodes[c], size / weights[c] ** 2)
                for c, name in enumerate(CHANNELS)
            },
            "r2_global_mean": _r2(unexplained, total + between_nodes, size),
            **means,
        }


def _r2(unexplained: Any, total: Any, size: float) -> float:
    """NaN if there is nothing to explain: the truth varies only by the rounding of a flow of that squared `size`."""
    return float(1 - unexplained / total) if total > 1e-13 * size else math.nan


def mass_imbalance(solution: Solution) -> np.ndarray:
    """For each field, the water that is gained or lost in a box from the origin to a node, as a share of the flow.

    The root mean square over all such boxes. With fluxes from nodal values, even the solver's is not zero.
    """
    flux_x, flux_y = solution.flux_x.astype(float), solution.flux_y.astype(float)
    excess = np.diff(flux_x, axis=2) + np.diff(flux_y, axis=1) - solution.problem.arrays.cell_sources
    in_boxes = excess.cumsum(axis=1).cumsum(axis=2)
    throughput = np.maximum(abs(flux_x).sum(axis=1).max(axis=1), abs(flux_y).sum(axis=2).max(axis=1))
    return np.sqrt(np.mean(in_boxes**2, axis=(1, 2))) / throughput


def moment_scores(surrogate: Moments, solver: Moments) -> dict[str, float]:
    """Table 2: R² over the pixels of each map."""
    maps = {"mean": (surrogate.mean(), solver.mean()), "var": (surrogate.variance(), solver.variance())}
    return {
        f"{kind}_{name}": _r2(np.nanmean((ours[c] - true[c]) ** 2), np.nanvar(true[c]), 0.0)
        for c, name in enumerate(CHANNELS)
        for kind, (ours, true) in maps.items()
    }


def nll(error: Tensor, std: Tensor) -> Tensor:
    """The negative log likelihood under a Gaussian."""
    return std.log() + (error / std) ** 2 / 2 + math.log(2 * math.pi) / 2


def crps(error: Tensor, std: Tensor) -> Tensor:
    """The continuous ranked probability score of a Gaussian, in the unit of the error."""
    z = error / std
    return std * (
        z * torch.erf(z / math.sqrt(2)) + math.sqrt(2 / math.pi) * (-(z**2) / 2).exp() - 1 / math.sqrt(math.pi)
    )
