"""Many small fully connected networks at once. Each is one row of a matrix of weights, so they train together."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from glunet.uq.studies.toy.data import Points

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"tanh": torch.tanh, "LeakyReLU": torch.nn.functional.leaky_relu}
LEARNING_RATE = 0.005


@dataclass(frozen=True)
class Network:
    activation: str
    widths: tuple[int, ...] = (1, 100, 100, 1)

    def initial(self, members: int) -> Tensor:
        """Weights (member, weight), uniform within ±1/√fan-in as in torch.nn.Linear."""
        layers = [(2 * torch.rand(members, (m + 1) * n) - 1) / m**0.5 for m, n in pairwise(self.widths)]
        return torch.cat(layers, dim=1)

    def __call__(self, weights: Tensor, x: Tensor, drop: Callable[[Tensor], Tensor] = lambda h: h) -> Tensor:
        """Outputs (member, point) for inputs (point,) or (member, point). `drop` acts on each hidden layer."""
        h = x.to(weights).expand(len(weights), -1)[..., None]
        sizes = [(m + 1) * n for m, n in pairwise(self.widths)]  # a row of biases, then a matrix (m, n)
        for depth, layer in enumerate(weights.split(sizes, dim=1)):
            if depth:
                h = drop(ACTIVATIONS[self.activation](h))
            bias, matrix = layer.unflatten(1, (h.shape[2] + 1, -1)).split([1, h.shape[2]], dim=1)
            h = torch.baddbmm(bias, h, matrix)
        return h[..., 0]


def dropout(h: Tensor, rate: float | Tensor, shape: tuple[int, ...]) -> Tensor:
    return h * ((torch.rand(shape) >= rate) / (1 - rate))


def train_to_tolerance(network: Network, train: Points, members: int, tolerance: float, steps: int = 3000) -> Tensor:
    """Each member's weights when its RMSE first falls below `tolerance`, or its best ones if `steps` do not suffice."""
    best = network.initial(members)
    least = torch.full((members,), torch.inf)
    rows = [row.clone().requires_grad_() for row in best]  # apart, so that Adam skips those that have finished
    optimiser = torch.optim.Adam(rows, LEARNING_RATE, fused=True)
    for _ in range(steps):
        active = (least >= tolerance**2).nonzero()[:, 0]
        if not len(active):
            break
        weights = torch.stack([rows[member] for member in active.tolist()])
        mse = (network(weights, train.x) - train.y.float()).square().mean(dim=1)
        better = mse < least[active]
        best[active[better]] = weights.detach()[better]
        least[active[better]] = mse.detach()[better]
        _descend(optimiser, mse)
    return best


def train_with_dropout(network: Network, train: Points, rates: Tensor, steps: int = 2000) -> Tensor:
    """One network for each rate. The masks' noise keeps the loss above any useful tolerance, so the steps are fixed."""
    weights = network.initial(len(rates)).requires_grad_()
    optimiser = torch.optim.Adam([weights], LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        outputs = network(weights, train.x, lambda h: dropout(h, rates[:, None, None], h.shape))
        _descend(optimiser, (outputs - train.y.float()).square().mean(dim=1))
        schedule.step()
    return weights.detach()


def _descend(optimiser: torch.optim.Optimizer, losses: Tensor) -> None:
    optimiser.zero_grad()
    losses.sum().backward()  # Adam treats each weight on its own, so the members stay independent
    optimiser.step()
