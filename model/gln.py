"""Gaussian gated linear networks (Section 3.2 and Appendix A of the paper; Budden et al., arXiv 2006.05964).

A neuron multiplies its input Gaussians, each raised to a weight. Which weights it uses depends on the side of a few
fixed hyperplanes on which a context lies. Every neuron predicts the target, and learns from its own convex loss.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

MAX_WEIGHT, MIN_WEIGHT_SUM = 1000.0, 1e-3  # b and ε of Eq. 12


class Gaussians(NamedTuple):
    mean: Tensor
    variance: Tensor


def product(weights: Tensor, inputs: Gaussians) -> Gaussians:
    """Eqs. 10 and 11. Weights (n, neuron, input) and Gaussians (n, input) give Gaussians (n, neuron)."""
    eta = weights / inputs.variance[:, None]
    variance = 1 / eta.sum(dim=2)
    return Gaussians(variance * (eta * inputs.mean[:, None]).sum(dim=2), variance)


def loss(output: Gaussians, y: Tensor) -> Tensor:
    """Eq. 17, as (n, neuron)."""
    return output.variance.log() + (y[:, None] - output.mean) ** 2 / output.variance


def gradient(inputs: Gaussians, output: Gaussians, y: Tensor) -> Tensor:
    """∂loss/∂wᵢ = [(y − μ)(y + μ − 2μᵢ) − σ²] / σᵢ², as (n, neuron, input). The paper's Eq. 24 misplaces a bracket."""
    y, mean, variance = y[:, None, None], output.mean[..., None], output.variance[..., None]
    return ((y - mean) * (y + mean - 2 * inputs.mean[:, None]) - variance) / inputs.variance[:, None]


def project(weights: Tensor) -> Tensor:
    """Into the set of Eq. 12: each weight in [0, b], and their sum at least ε."""
    weights = weights.clamp(0, MAX_WEIGHT)
    return weights + (MIN_WEIGHT_SUM - weights.sum(dim=-1, keepdim=True)).clamp(min=0) / weights.shape[-1]


class Layer(nn.Module):
    """Neurons with half-space gating (Eq. 19). Contexts should have mean zero and variance one."""

    normals: Tensor
    offsets: Tensor

    def __init__(self, inputs: int, neurons: int, context: int, hyperplanes: int = 4) -> None:
        super().__init__()
        # With unit normals, an offset is a distance in standard deviations, whatever the context's dimension.
        self.register_buffer("normals", nn.functional.normalize(torch.randn(context, neurons, hyperplanes), dim=0))
        self.register_buffer("offsets", torch.randn(neurons, hyperplanes))
        self.weight = nn.Parameter(torch.full((neurons * 2**hyperplanes, inputs), 1 / inputs))

    def gate(self, context: Tensor) -> Tensor:
        """The row of `weight` that each neuron uses, as (n, neuron)."""
        neurons, hyperplanes = self.offsets.shape
        sides = torch.addmm(-self.offsets.ravel(), context.detach(), self.normals.flatten(1)).ge_(0)
        bits = torch.block_diag(*[2.0 ** torch.arange(hyperplanes)[:, None]] * neurons).to(sides)
        return torch.addmm(torch.arange(neurons).to(sides) * 2**hyperplanes, sides, bits).long()

    def forward(self, inputs: Gaussians, context: Tensor) -> Gaussians:
        return product(project(self.weight)[self.gate(context)], inputs)

    @torch.no_grad()
    def update(self, inputs: Gaussians, context: Tensor, y: Tensor, rate: float) -> Gaussians:
        """One projected gradient step for each neuron (Eq. 25). Returns what they predicted before it."""
        rows = self.gate(context)
        output = product(self.weight[rows], inputs)
        # Near a tiny variance the gradient has no bound, so one outlier could throw the weights anywhere.
        step = gradient(inputs, output, y).renorm(2, 0, self.offsets.shape[0] ** 0.5).flatten(0, 1)
        visits = torch.bincount(rows.ravel(), minlength=len(self.weight)).clamp(min=1)
        total = torch.zeros_like(self.weight).index_add_(0, rows.ravel(), step)
        self.weight.copy_(project(self.weight - rate * total / visits[:, None].sqrt()))
        return output


class GGLN:
    """A G-GLN for tabular regression. Each feature is both a base Gaussian and a part of the context.

    `layers` counts the neurons before the single output neuron. With `bias`, every layer also sees three fixed
    Gaussians, without which it could not predict outside the range of its inputs' means.
    """

    def __init__(
        self,
        layers: tuple[int, ...] = (16, 16),
        hyperplanes: int = 4,
        rate: float = 0.05,
        base_variance: float = 1.0,
        bias: float | None = 3.0,
        seed: int = 0,
    ) -> None:
        self.sizes, self.hyperplanes, self.rate = (*layers, 1), hyperplanes, rate
        self.base_variance, self.seed = base_variance, seed
        self.bias_means = torch.tensor([] if bias is None else [-bias, 0.0, bias])
        self.layers: list[Layer] = []

    def fit(self, X: ArrayLike, y: ArrayLike, epochs: int = 40, batch: int = 8) -> "GGLN":
        """Start afresh, and pass over the data `epochs` times in random order with a falling rate."""
        features, targets = _table(X), _table(y)[:, 0]
        self._start(features, targets)
        generator = torch.Generator().manual_seed(self.seed)
        for epoch in range(epochs):
            for rows in torch.randperm(len(targets), generator=generator).split(batch):
                self._step(features[rows], targets[rows], self.rate * (1 - epoch / epochs))
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> "GGLN":
        """Learn online, a row at a time. The first call fixes the standardisation, so give it typical rows."""
        features, targets = _table(X), _table(y)[:, 0]
        if not self.layers:
            self._start(features, targets)
        for row, target in zip(features.split(1), targets.split(1), strict=True):
            self._step(row, target, self.rate)
        return self

    @torch.no_grad()
    def predict(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation for each row."""
        if not self.layers:
            raise RuntimeError("Call fit or partial_fit before predict.")
        context, gaussians = self._base(_table(X))
        for layer in self.layers:
            gaussians = layer(self._with_bias(gaussians), context)
        centre, scale = self.y_units
        return (centre + scale * gaussians.mean[:, 0]).numpy(), (scale * gaussians.variance[:, 0].sqrt()).numpy()

    def _start(self, X: Tensor, y: Tensor) -> None:
        self.x_units, self.y_units = _units(X), _units(y)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            self.layers = [
                Layer(inputs + len(self.bias_means), neurons, X.shape[1], self.hyperplanes).double()
                for inputs, neurons in pairwise((X.shape[1], *self.sizes))
            ]

    def _step(self, X: Tensor, y: Tensor, rate: float) -> None:
        context, gaussians = self._base(X)
        for layer in self.layers:
            gaussians = layer.update(self._with_bias(gaussians), context, (y - self.y_units[0]) / self.y_units[1], rate)

    def _base(self, X: Tensor) -> tuple[Tensor, Gaussians]:
        context = (X - self.x_units[0]) / self.x_units[1]
        return context, Gaussians(context, torch.full_like(context, self.base_variance))

    def _with_bias(self, inputs: Gaussians) -> Gaussians:
        means = self.bias_means.expand(len(inputs.mean), -1)
        return Gaussians(torch.cat([inputs.mean, means], 1), torch.cat([inputs.variance, torch.ones_like(means)], 1))


def _table(values: ArrayLike) -> Tensor:
    table = torch.tensor(np.asarray(values, float))
    if not table.isfinite().all():
        raise ValueError("The data hold NaN or infinite values.")
    return table.reshape(len(table), -1)


def _units(values: Tensor) -> tuple[Tensor, Tensor]:
    spread = values.std(dim=0, correction=0)
    return values.mean(dim=0), spread.where(spread > 0, 1.0)
