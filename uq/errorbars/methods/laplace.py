"""The Laplace approximation over the multiscale network's last layer.

That layer is a 1×1 convolution: each of its outputs j is wⱼ·z at a node, times a known gain. The Gauss-Newton matrix is
therefore exact and block diagonal, Hⱼ = Σ gain² z zᵀ / σ² + prior, with one small block for each output. (In a closed
domain the pressure's mean is removed afterwards; the blocks leave out that weak coupling.)
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad, pixel_unshuffle

from glunet.core.problem import Problem
from glunet.model import checkpoint
from glunet.model.networks.multiscale import Anatomy
from glunet.uq.errorbars.methods.noise import WithNoise
from glunet.uq.errorbars.surrogate import Materials, batches, fixed_noise, mean_squared_error


class Laplace(WithNoise):
    def __init__(self, materials: Materials) -> None:
        self.network: Any = checkpoint.load_network(materials.weights[0])
        validation, weight = materials.validation, self.network.get_parameter("last.weight")
        errors = mean_squared_error(y - self.network(g, problem) for g, y, problem in batches([validation]))
        self.data_noise = errors.mean(dim=(1, 2), keepdim=True)
        curvature = sum(self.gauss_newton(g, problem) for g, _, problem in batches([materials.train]))
        prior = torch.eye(weight.shape[1]) / weight.double().square().mean()
        self.root = torch.linalg.cholesky(torch.linalg.inv(curvature + prior))  # (output, feature, feature)
        # Nodes are far from independent, which leaves this posterior much too narrow. The fitted scale tempers it.
        self.fit_noise(validation)

    def gauss_newton(self, g: Tensor, problem: Problem) -> Tensor:
        """The data's part of H, as (output, feature, feature)."""
        parts, stride = self.network.anatomy(g, problem), self.network.stride
        precision = self._gain(parts).square() / self.data_noise
        (ny, nx), (rows, columns) = precision.shape[2:], parts.features.shape[2:]
        precision = pixel_unshuffle(pad(precision, (0, stride * columns - nx, 0, stride * rows - ny)), stride)
        z = parts.features.double().movedim(1, -1).flatten(0, 2)
        return torch.stack([(z.T * weights) @ z for weights in precision.movedim(1, 0).flatten(1)])

    def draws(self, g: Tensor, problem: Problem, count: int) -> Tensor:
        parts, weight = self.network.anatomy(g, problem), self.network.last.weight
        heat = self.scale.sqrt().view(3, 1).repeat_interleave(len(weight) // 3, dim=0)
        steps = heat * torch.einsum("jab,djb->dja", self.root, fixed_noise(count, *weight.shape).double())
        corrections = (torch.einsum("ja,nayx->njyx", weight + step.float(), parts.features) for step in steps)
        return torch.stack([self.network.assemble(parts, each) for each in corrections])

    def moments(self, g: Tensor, problem: Problem) -> tuple[Tensor, Tensor]:
        parts = self.network.anatomy(g, problem)
        z = parts.features.movedim(1, -1)
        projected = (z @ self.root.movedim(0, 1).flatten(1).to(z)).unflatten(-1, (len(self.root), -1))
        std = self.network.unfold(projected.norm(dim=-1).movedim(-1, 1), parts.base) * self._gain(parts)
        return self.network.assemble(parts, self.network.last(parts.features)), std.square()

    @staticmethod
    def _gain(parts: Anatomy) -> Tensor:
        gain = parts.gain.double()
        return torch.cat([gain[:, :1] / parts.scale[:, None], gain[:, 1:]], dim=1)


build = Laplace
