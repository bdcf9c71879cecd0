"""What all networks share: a module from ln K (n, y, x) and a problem to (p, ux, uy) as (n, 3, y, x) on the nodes."""

from collections.abc import Iterable
from typing import ClassVar

import torch
from torch import Tensor, nn

from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.model.catalogue import Entry
from glunet.model.volumes import on_nodes


class Network(nn.Module):
    """The output has the precision of ln K, whatever that of the weights."""

    entry: ClassVar[Entry]
    # True if no weight is tied to a position, a grid, a well or the unit of K, so any mirror image can be given to it.
    grid_independent: ClassVar[bool] = True
    # The fields of 65×65 nodes to evaluate at once: enough to hide Python, few enough to stay in the cache.
    batch: ClassVar[int] = 32
    # The one problem that the weights hold for, if they are not grid-independent and come from a file.
    tied_to: Problem | None = None

    @property
    def device(self) -> torch.device:
        return next((parameter.device for parameter in self.parameters()), torch.device("cpu"))

    def objection(self, problem: Problem) -> str | None:
        """Why this network cannot answer a problem, as the rest of a sentence. None if it can."""
        return self.entry.objection(problem)

    def check(self, problem: Problem) -> None:
        if objection := self.objection(problem):
            raise InputError(f"models: {type(self).__name__} {objection}. Use another model, or the solver.")

    def prepare(self, batches: Iterable[tuple[Tensor, Tensor]]) -> None:
        """Look at the training pairs (ln K, output) once, before training. Pressures may be NaN."""

    def mixed_precision(self) -> "Network":
        """Trade rounding error that is far below the network's own error for speed, where the hardware can."""
        return self


class ImageNetwork(Network):
    """Image-to-image regression on one fixed grid. It sees standardised ln K, and fits the output's fluctuation."""

    grid_independent = False
    batch = 16
    g_units: Tensor  # the mean and the standard deviation of ln K
    output_mean: Tensor  # (3, y, x)
    output_scale: Tensor  # (3, 1, 1): the root mean square departure from that

    def __init__(self, shape: tuple[int, int]) -> None:
        super().__init__()
        self.register_buffer("g_units", torch.tensor([0.0, 1.0], dtype=torch.float64))
        self.register_buffer("output_mean", torch.zeros(3, *shape, dtype=torch.float64))
        self.register_buffer("output_scale", torch.ones(3, 1, 1, dtype=torch.float64))

    def prepare(self, batches: Iterable[tuple[Tensor, Tensor]]) -> None:
        inputs, outputs = _NodeMoments(), _NodeMoments()
        for log_K, flow in batches:
            inputs.add(log_K.reshape(-1, 1, 1, 1))  # as one node, for moments over all of them
            outputs.add(flow)
        self.g_units[0] = inputs.mean().item()
        self.g_units[1] = inputs.scale().item()
        self.output_mean[:] = outputs.mean()
        self.output_scale[:] = outputs.scale()

    def objection(self, problem: Problem) -> str | None:
        ny, nx = self.output_mean.shape[1:]
        if problem.grid.node_shape != (ny, nx):
            return f"is tied to {ny}×{nx} nodes, while a multiscale model takes any grid"
        return super().objection(problem)

    def forward(self, log_K: Tensor, problem: Problem) -> Tensor:
        return self.restore(self.fluctuation(self.image(log_K, problem)), log_K.dtype)

    def fluctuation(self, image: Tensor) -> Tensor:
        raise NotImplementedError

    def image(self, log_K: Tensor, problem: Problem) -> Tensor:
        self.check(problem)
        mean, std = self.g_units
        return on_nodes((log_K - mean) / std, problem).float()[:, None]

    def restore(self, fluctuation: Tensor, dtype: torch.dtype) -> Tensor:
        return torch.addcmul(self.output_mean.to(dtype), self.output_scale.to(dtype), fluctuation.contiguous())


class _NodeMoments:
    """Of batches (n, channel, y, x), without their NaNs."""

    def __init__(self) -> None:
        self.count = self.total = self.squares = self.shift = torch.zeros((), dtype=torch.float64)

    def add(self, values: Tensor) -> None:
        if not self.count.any():  # sums about a value near the mean lose no digits to a large common head
            self.shift = values.double().nanmean(dim=(0, 2, 3))[:, None, None]
        deviations = values.double() - self.shift
        self.count = self.count + deviations.isfinite().sum(dim=0)
        self.total = self.total + deviations.nansum(dim=0)
        self.squares = self.squares + deviations.square().nansum(dim=0)

    def mean(self) -> Tensor:
        """(channel, y, x). A node that never had a value gets a typical one."""
        return self.shift + self.total / self.count.clamp(min=1)

    def scale(self) -> Tensor:
        """(channel, 1, 1): the root mean square departure from each node's own mean."""
        about_mean = self.squares - self.total**2 / self.count.clamp(min=1)
        return (about_mean.sum(dim=(1, 2)) / self.count.sum(dim=(1, 2))).sqrt()[:, None, None]


def batch_size(network: Network, problem: Problem) -> int:
    ny, nx = problem.grid.node_shape
    nodes_at_once = network.batch * 65 * 65 * (16 if network.device.type == "cuda" else 1)
    return max(1, nodes_at_once // max(ny * nx, 33 * 33))
