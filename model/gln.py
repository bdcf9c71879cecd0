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
MAX_STEP = 0.25  # the share of a Newton step that one update may take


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
    y = y[:, None, None]
    mean, variance = output.mean[..., None], output.variance[..., None]
    return ((y - mean) * (y + mean - 2 * inputs.mean[:, None]) - variance) / inputs.variance[:, None]


def precondition(slope: Tensor, weights: Tensor, inputs: Gaussians, output: Gaussians) -> Tensor:
    """The gradient divided by the loss's expected curvature, so that one rate suits every layer and noise level.

    Plain descent stalls or diverges, because the curvature spans many orders of magnitude. Along weight i it is
    σ²[σ² + 2(μ − μᵢ)²] / σᵢ⁴. Along w itself, which changes the variance and leaves the mean, it is 1.
    """
    mean, variance = output.mean[..., None], output.variance[..., None]
    curvature = variance * (variance + 2 * (mean - inputs.mean[:, None]) ** 2) / inputs.variance[:, None] ** 2
    along_each = slope / (curvature * weights.shape[-1])
    along_weights = weights * (weights * slope).sum(dim=-1, keepdim=True)
    return along_each + along_weights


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
        # A neuron's sides are the binary digits of a row's number within its own block of rows.
        place_values = 2.0 ** torch.arange(hyperplanes)[:, None]
        digits_to_rows = torch.block_diag(*[place_values] * neurons).to(sides)
        first_rows = torch.arange(neurons).to(sides) * 2**hyperplanes
        return torch.addmm(first_rows, sides, digits_to_rows).long()

    def forward(self, inputs: Gaussians, context: Tensor) -> Gaussians:
        return product(project(self.weight)[self.gate(context)], inputs)

    @torch.no_grad()
    def update(self, inputs: Gaussians, context: Tensor, y: Tensor, rate: float) -> Gaussians:
        """One projected gradient step for each neuron (Eq. 25). Returns what they predicted before it."""
        rows = self.gate(context)
        weights = self.weight[rows]
        output = product(weights, inputs)
        steps = precondition(gradient(inputs, output, y), weights, inputs, output)
        used, slot = rows.ravel().unique(return_inverse=True)
        total = steps.new_zeros(len(used), steps.shape[2]).index_add_(0, slot, steps.flatten(0, 1))
        # The rates that a row of weights receives add up to at most MAX_STEP, counting an outlier by its squared
        # z-score. So neither a batch nor one wild target can overshoot.
        squared_z = (y[:, None] - output.mean) ** 2 / output.variance
        count = slot.bincount(squared_z.clamp(min=1).ravel())
        rates = (MAX_STEP / count).clamp(max=rate)
        self.weight[used] = project(self.weight[used] - rates[:, None] * total)
        return output


class GGLN:
    """A G-GLN for tabular regression. Each feature is both a base Gaussian and a part of the context.

    `layers` counts the neurons before the single output neuron. With `bias`, every layer also sees three fixed
    Gaussians, without which it could not predict outside the range of its inputs' means.

    The standard deviation is the scatter of the targets about the mean among similar rows. It need not grow away from
    the data, and it is too small after many epochs over few rows: choose `epochs` on held-out data.
    """

    def __init__(
        self,
        layers: tuple[int, ...] = (16, 16, 16, 16, 16),
        hyperplanes: int = 8,
        rate: float = 0.1,
        base_variance: float = 1.0,
        bias: float | None = 3.0,
        seed: int = 0,
    ) -> None:
        self.sizes = *layers, 1
        self.hyperplanes = hyperplanes
        self.rate = rate
        self.base_variance = base_variance
        self.seed = seed
        self.bias_means = torch.tensor([] if bias is None else [-bias, 0.0, bias])
        self.layers: list[Layer] = []

    def fit(self, X: ArrayLike, y: ArrayLike, epochs: int = 10, batch: int = 16) -> "GGLN":
        """Start afresh, and pass over the data `epochs` times in random order with a falling rate."""
        features, targets = _examples(X, y)
        self._start(features, targets)
        generator = torch.Generator().manual_seed(self.seed)
        for epoch in range(epochs):
            for rows in torch.randperm(len(targets), generator=generator).split(batch):
                self._step(features[rows], targets[rows], self.rate * (1 - epoch / epochs))
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> "GGLN":
        """Learn online, a row at a time. The first call fixes the standardisation, so give it typical rows."""
        features, targets = _examples(X, y)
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
        if X.shape[1] != len(self.x_units[0]):
            raise ValueError(f"X has {X.shape[1]} features; the network learned from {len(self.x_units[0])}.")
        context = (X - self.x_units[0]) / self.x_units[1]
        return context, Gaussians(context, torch.full_like(context, self.base_variance))

    def _with_bias(self, inputs: Gaussians) -> Gaussians:
        means = self.bias_means.expand(len(inputs.mean), -1)
        return Gaussians(torch.cat([inputs.mean, means], 1), torch.cat([inputs.variance, torch.ones_like(means)], 1))


def _table(values: ArrayLike) -> Tensor:
    table = torch.tensor(np.asarray(values, float))
    if table.ndim not in (1, 2) or not table.numel():
        raise ValueError(f"Expected a non-empty array (rows,) or (rows, features), not {tuple(table.shape)}.")
    if not table.isfinite().all():
        raise ValueError("The data hold NaN or infinite values.")
    return table.reshape(len(table), -1)


def _examples(X: ArrayLike, y: ArrayLike) -> tuple[Tensor, Tensor]:
    features, targets = _table(X), _table(y)
    if targets.shape != (len(features), 1):
        raise ValueError(f"y needs one value for each of the {len(features)} rows of X, not {np.shape(y)}.")
    return features, targets[:, 0]


def _units(values: Tensor) -> tuple[Tensor, Tensor]:
    spread = values.std(dim=0, correction=0)
    return values.mean(dim=0), spread.where(spread > 0, 1.0)
