"""Monte Carlo dropout of whole channels, in a network that was trained with it. The rate is calibrated."""

from typing import Any

import torch
from torch import Tensor

from glunet.core.problem import Problem
from glunet.model import checkpoint
from glunet.uq.errorbars.methods.noise import WithNoise
from glunet.uq.errorbars.surrogate import MethodInputs

RATES = 0.01, 0.02, 0.05, 0.1, 0.2


class Dropout(WithNoise):
    size = 12

    def __init__(self, inputs: MethodInputs) -> None:
        self.network: Any = checkpoint.load_network(inputs.weights[0])
        losses = {}
        for rate in RATES:
            self.rate = rate
            losses[rate] = self.fit_noise(inputs.validation[:48])
        self.rate = min(losses, key=losses.__getitem__)
        self.fit_noise(inputs.validation)

    def draws(self, log_K: Tensor, problem: Problem, count: int) -> Tensor:
        return torch.stack([self._draw(log_K, problem, i) for i in range(count)])

    def _draw(self, log_K: Tensor, problem: Problem, index: int) -> Tensor:
        generator = torch.Generator().manual_seed(index)  # one mask serves all fields

        def drop(x: Tensor) -> Tensor:
            kept = torch.rand(x.shape[1], 1, 1, generator=generator) >= self.rate
            return x * (kept / (1 - self.rate)).to(x)

        return self.network(log_K, problem, drop)

    def fitted(self) -> dict[str, float]:
        return {"rate": self.rate} | super().fitted()


build = Dropout
