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
    entry: ClassVar[Entry]
    # True if no weight is tied to a position, a grid, a well or the unit of K, so any mirror image can be given to it.
    portable: ClassVar[bool] = True
    # The fields of 65×65 nodes to evaluate at once: enough to hide Python, few enough to stay in the cache.
    batch: ClassVar[int] = 32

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
        """Look at the training pairs (ln K, output) once, before training."""

    def mixed_precision(self) -> "Network":
        """Trade rounding error that is far below the network's own error for speed, where the hardware can."""
        return self


class ImageNetwork(Network):
    """Image-to-image regression on one fixed grid. It sees standardised ln K, and fits the output's fluctuation."""

    portable = False
    batch = 16
    g_units: Tensor
    output_mean: Tensor
    output_scale: Tensor

    def __init__(self, shape: tuple[int, int]) -> None:
        super().__init__()
        self.register_buffer("g_units", torch.tensor([0.0, 1.0], dtype=torch.float64))
        self.register_buffer("output_mean", torch.zeros(3, *shape, dtype=torch.float64))
        self.register_buffer("output_scale", torch.ones(3, 1, 1, dtype=torch.float64))

    def prepare(self, batches: Iterable[tuple[Tensor, Tensor]]) -> None:
        count, g_sums, y_sums = 0, torch.zeros_like(self.g_units), torch.zeros(2, *self.output_mean.shape).double()
        for g, y in batches:
            count += len(g)
            g_sums += torch.stack([g.double(), g.double() ** 2]).mean(dim=(2, 3)).sum(dim=1)
            y_sums += torch.stack([y.double(), y.double() ** 2]).sum(dim=1)
        (g1, g2), (y1, y2) = g_sums / count, y_sums / count
        self.g_units[:] = torch.stack([g1, (g2 - g1**2).sqrt()])
        self.output_mean[:], self.output_scale[:] = y1, (y2 - y1**2).mean(dim=(1, 2), keepdim=True).sqrt()

    def objection(self, problem: Problem) -> str | None:
        ny, nx = self.output_mean.shape[1:]
        if problem.grid.node_shape != (ny, nx):
            return f"is tied to {ny}×{nx} nodes, while a multiscale model takes any grid"
        return super().objection(problem)

    def forward(self, g: Tensor, problem: Problem) -> Tensor:
        return self.restore(self.fluctuation(self.image(g, problem)), g.dtype)

    def fluctuation(self, image: Tensor) -> Tensor:
        raise NotImplementedError

    def image(self, g: Tensor, problem: Problem) -> Tensor:
        self.check(problem)
        return on_nodes((g - self.g_units[0]) / self.g_units[1], problem).float()[:, None]

    def restore(self, fluctuation: Tensor, dtype: torch.dtype) -> Tensor:
        return torch.addcmul(self.output_mean.to(dtype), self.output_scale.to(dtype), fluctuation.contiguous())


def device() -> torch.device:
    """A GPU where there is one."""
    if not torch.cuda.is_available():
        return torch.device("cpu")
    torch.backends.cudnn.allow_tf32 = False  # its rounding would show beside errors of a few parts in a thousand
    return torch.device("cuda")


def batch_size(network: Network, problem: Problem) -> int:
    ny, nx = problem.grid.node_shape
    on_gpu = network.device.type == "cuda"
    return max(1, network.batch * (16 if on_gpu else 1) * 65 * 65 // max(ny * nx, 33 * 33))
