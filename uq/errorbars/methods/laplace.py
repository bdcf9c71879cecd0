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
from glunet.model.networks.multiscale import LastLayerInput
from glunet.uq.errorbars.methods.noise import WithNoise
from glunet.uq.errorbars.surrogate import MethodInputs, batches, fixed_noise, mean_squared_error, unknowns


class Laplace(WithNoise):
    def __init__(self, inputs: MethodInputs) -> None:
        self.network: Any = checkpoint.load_network(inputs.weights[0])
        self.data_noise = mean_squared_error(self.network, inputs.validation).mean(dim=(1, 2), keepdim=True)
        weight = self.network.get_parameter("last.weight").double()
        identity = torch.eye(weight.shape[1], dtype=torch.float64)
        hessian = identity / weight.square().mean()  # the prior
        for log_K, truth, problem in batches([inputs.train]):
            hessian = hessian + self.gauss_newton(log_K, problem, unknowns(truth, problem))
        # With H = UᵀU, the covariance H⁻¹ has the square root U⁻¹. It is (output, feature, feature).
        self.root = torch.linalg.solve_triangular(torch.linalg.cholesky(hessian, upper=True), identity, upper=True)
        # Nodes are far from independent, which leaves this posterior much too narrow. The fitted scale tempers it.
        self.fit_noise(inputs.validation)

    def gauss_newton(self, log_K: Tensor, problem: Problem, observed: Tensor) -> Tensor:
        """The part of H, as (output, feature, feature), from the values in the mask `observed` (n, 3, y, x)."""
        parts = self.network.backbone(log_K, problem)
        precision = (self._gain(parts).square() / self.data_noise).where(observed, 0)
        # The inverse of the network's `unfold`: from the fine nodes to the outputs at each coarse node.
        stride = self.network.stride
        ny, nx = precision.shape[2:]
        rows, columns = parts.features.shape[2:]
        padded = pad(precision, (0, stride * columns - nx, 0, stride * rows - ny))
        precision = pixel_unshuffle(padded, stride)
        by_output = precision.movedim(1, 0).flatten(1)  # (output, node)
        z = parts.features.double().movedim(1, -1).flatten(0, 2)  # (node, feature)
        return torch.stack([(z.T * weights) @ z for weights in by_output])

    def draws(self, log_K: Tensor, problem: Problem, count: int) -> Tensor:
        parts = self.network.backbone(log_K, problem)
        weight = self.network.last.weight
        temperature = self.scale.view(3, 1).repeat_interleave(len(weight) // 3, dim=0)  # for each output
        noise = fixed_noise(count, *weight.shape).double()
        perturbations = temperature.sqrt() * torch.einsum("jab,djb->dja", self.root, noise)
        flows = []
        for drawn in weight + perturbations.float():
            corrections = torch.einsum("ja,nayx->njyx", drawn, parts.features)
            flows.append(self.network.assemble(parts, corrections))
        return torch.stack(flows)

    def moments(self, log_K: Tensor, problem: Problem) -> tuple[Tensor, Tensor]:
        """The standard deviation of output j is gain × ‖zᵀ rootⱼ‖."""
        parts = self.network.backbone(log_K, problem)
        z = parts.features.movedim(1, -1)  # (n, y, x, feature)
        roots = self.root.movedim(0, 1).flatten(1).to(z)  # side by side, for one matrix product
        projected = (z @ roots).unflatten(-1, (len(self.root), -1))  # (n, y, x, output, feature)
        coarse_std = projected.norm(dim=-1).movedim(-1, 1)
        std = self.network.unfold(coarse_std, parts.base) * self._gain(parts)
        return self.network.assemble(parts, self.network.last(parts.features)), std.square()

    @staticmethod
    def _gain(parts: LastLayerInput) -> Tensor:
        """With the pressure's in its true unit."""
        gain = parts.gain.double()
        return torch.cat([gain[:, :1] / parts.scale[:, None], gain[:, 1:]], dim=1)


build = Laplace
