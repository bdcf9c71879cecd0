"""Scores of predictions against the solver, accumulated batch by batch in float64."""

import math

import numpy as np
import torch
from torch import Tensor

from glunet.core.problem import CHANNELS, Problem
from glunet.uq.errorbars.surrogate import relative_size


class Moments:
    """The running mean and variance of each entry."""

    def __init__(self) -> None:
        self.count = 0
        self.shift = self.first = self.second = torch.zeros((), dtype=torch.float64)

    def add(self, values: Tensor) -> None:
        if not self.count:  # sums about a value near the mean lose no digits
            self.shift = values.mean(dim=0)
        deviations = (values - self.shift).double()
        self.count += len(values)
        self.first, self.second = self.first + deviations.sum(dim=0), self.second + deviations.square_().sum(dim=0)

    @property
    def mean(self) -> Tensor:
        return self.shift + self.first / self.count

    @property
    def variance(self) -> Tensor:
        return ((self.second - self.first**2 / self.count) / max(self.count - 1, 1)).clamp(min=0)


class Accuracy:
    """Eqs. 21 and 22 of the paper, the velocity error, and the mass balance."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.truth = problem, Moments()
        self.squared = torch.zeros(3, dtype=torch.float64)
        self.velocity_error = self.imbalance = self.solver_imbalance = 0.0

    def add(self, prediction: Tensor, truth: Tensor) -> None:
        self.truth.add(truth)
        self.squared += (prediction - truth).double().square().sum(dim=(0, 2, 3))
        self.velocity_error += relative_size(prediction - truth, truth).sum().item()
        self.imbalance += mass_imbalance(prediction.numpy(), self.problem).sum()
        self.solver_imbalance += mass_imbalance(truth.numpy(), self.problem).sum()

    def result(self) -> dict[str, float]:
        n, mean = self.truth.count, self.truth.mean
        total = (n - 1) * self.truth.variance.sum(dim=(1, 2))
        between_pixels = n * (mean - mean.mean()).square().sum()
        return {
            "mse": self.squared.sum().item() / (n * mean.numel()),
            "r2": 1 - (self.squared.sum() / total.sum()).item(),
            **{f"r2_{name}": 1 - (self.squared[c] / total[c]).item() for c, name in enumerate(CHANNELS)},
            "r2_global_mean": 1 - (self.squared.sum() / (total.sum() + between_pixels)).item(),
            "velocity_error": self.velocity_error / n,
            "mass_imbalance": float(self.imbalance) / n,
            "solver_mass_imbalance": float(self.solver_imbalance) / n,
        }


def mass_imbalance(flow: np.ndarray, problem: Problem) -> np.ndarray:
    """For each field, the water that is gained or lost in a box from the origin to a node, as a share of the flow.

    The root mean square over all such boxes. Fluxes come from the nodal values, so even the solver's is not zero.
    """
    (hx, hy), flow = problem.grid.spacing, flow.astype(float)
    qx, qy = hy * (flow[:, 1, 1:] + flow[:, 1, :-1]) / 2, hx * (flow[:, 2, :, 1:] + flow[:, 2, :, :-1]) / 2
    excess = np.diff(qx, axis=2) + np.diff(qy, axis=1) - problem.arrays.cell_sources
    throughput = np.maximum(abs(qx).sum(axis=1).max(axis=1), abs(qy).sum(axis=2).max(axis=1))
    return np.sqrt(np.mean(excess.cumsum(axis=1).cumsum(axis=2) ** 2, axis=(1, 2))) / throughput


def moment_scores(surrogate: Moments, solver: Moments) -> dict[str, float]:
    """Table 2: R² over the pixels of each map."""
    scores = {}
    for c, name in enumerate(CHANNELS):
        for kind, ours, true in ("mean", surrogate.mean, solver.mean), ("var", surrogate.variance, solver.variance):
            scores[f"{kind}_{name}"] = 1 - ((ours[c] - true[c]).square().mean() / true[c].var(correction=0)).item()
    return scores


def nll(error: Tensor, std: Tensor) -> Tensor:
    """The negative log likelihood under a Gaussian."""
    return std.log() + (error / std) ** 2 / 2 + math.log(2 * math.pi) / 2


def crps(error: Tensor, std: Tensor) -> Tensor:
    """The continuous ranked probability score of a Gaussian, in the unit of the error."""
    z = error / std
    return std * (
        z * torch.erf(z / math.sqrt(2)) + math.sqrt(2 / math.pi) * (-(z**2) / 2).exp() - 1 / math.sqrt(math.pi)
    )
