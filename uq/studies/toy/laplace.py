"""The Laplace approximation over all weights of a network, with the Gauss-Newton matrix for the Hessian.

With Jacobian J at the data, noise σ and prior precision α, the posterior covariance is Σ = (JᵀJ/σ² + αI)⁻¹. There
are far fewer data than weights, so Woodbury's identity gives all that we need from the kernel JJᵀ = UΛUᵀ.
"""

import torch
from torch import Tensor

from glunet.uq.studies.toy.network import Network


def jacobian(network: Network, weights: Tensor, x: Tensor) -> Tensor:
    """∂output/∂weights as (point, weight). Each point gets its own copy of the weights, so one pass finds all rows."""
    copies = weights.repeat(len(x), 1).requires_grad_()
    return torch.autograd.grad(network(copies, x[:, None]).sum(), copies)[0]


class Posterior:
    """The prior precision is the one with the largest evidence."""

    def __init__(self, network: Network, weights: Tensor, x: Tensor, noise: float) -> None:
        self.network = network
        self.weights = weights.double()
        self.noise = noise
        J = jacobian(network, self.weights, x)
        self.eigenvalues, U = torch.linalg.eigh(J @ J.T)
        self.directions = J.T @ U
        self.precision = max(torch.logspace(-3, 4, 71).tolist(), key=self.log_evidence)

    def log_evidence(self, precision: float) -> float:
        """Without the data's likelihood, which does not depend on the prior."""
        volume = (self.eigenvalues / (precision * self.noise**2)).log1p().sum()
        return -(precision * self.weights.square().sum() + volume).item() / 2

    def std(self, x: Tensor) -> Tensor:
        """√(jΣjᵀ) for the Jacobian j at each x: the spread of the linearised network."""
        variances = []
        for part in x.split(128):
            j = jacobian(self.network, self.weights, part)
            explained = (j @ self.directions).square() / (self.eigenvalues + self.precision * self.noise**2)
            variances.append((j.square().sum(dim=1) - explained.sum(dim=1)) / self.precision)
        return torch.cat(variances).sqrt()
