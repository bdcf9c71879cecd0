"""A network with the G-GLN error head: the default method, and the one that model files hold."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from glunet.core.problem import Problem
from glunet.io.dataset import Group
from glunet.model import checkpoint, mirrors
from glunet.model.networks.finite_volume import FiniteVolume
from glunet.model.networks.glunet import NEURONS, GLUNet
from glunet.model.networks.network import Network
from glunet.uq.errorbars.head import ErrorHead, indicators
from glunet.uq.errorbars.novelty import Novelty, traits
from glunet.uq.errorbars.surrogate import (
    Materials,
    Prediction,
    Surrogate,
    batches,
    fixed_noise,
    relative_size,
    uncertain,
)

SAMPLES = 80_000  # nodes on which each channel's head is fitted
OWN_DRAWS = 4


class Assessment(NamedTuple):
    mean: Tensor
    std: Tensor
    traits: Tensor


class Gated(nn.Module, Surrogate):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network, self.head, self.detector = network, ErrorHead(), Novelty(network.portable)

    def passes(self, g: Tensor, problem: Problem) -> tuple[Tensor, Tensor]:
        """The network's best answer, and the deviations from it of its mirror images or its own draws."""
        if self.network.portable:
            each = torch.stack(
                [mirrors.flow(self.network(mirrors.field(g, m), problem.mirrored(m)), m) for m in mirrors.FOUR]
            )
            mean = each.mean(dim=0)
        elif isinstance(self.network, GLUNet):
            noise = torch.cat([torch.zeros(1, NEURONS), fixed_noise(OWN_DRAWS, NEURONS)])
            mean = (each := self.network.sample(g, problem, noise))[0]
        else:
            each = (mean := self.network(g, problem))[None]
        return mean, each - mean

    def disagreement(self, g: Tensor, problem: Problem) -> Tensor:
        """For each field, the relative spread of the passes' velocities. It needs no fit."""
        mean, deviations = self.passes(g, problem)
        return relative_size(deviations.square().mean(dim=0).sqrt(), mean)

    def assess(self, g: Tensor, problem: Problem) -> Assessment:
        mean, deviations = self.passes(g, problem)
        signs, unit = indicators(g, problem, mean, deviations)
        mask = uncertain(problem).to(g.device)
        variance = self.head(signs) * mask
        plain = FiniteVolume(getattr(self.network, "stride", 2))(g, problem)
        return Assessment(mean * mask, variance.sqrt() * unit, traits(g, problem, mean, variance, plain))

    def predict(self, g: Tensor, problem: Problem) -> Prediction:
        return Prediction(*self.assess(g, problem)[:2])

    def novelty(self, g: Tensor, problem: Problem) -> Tensor:
        return self.detector(self.assess(g, problem).traits)

    def draws(self, g: Tensor, problem: Problem, count: int) -> Tensor:
        """The paper's network has draws of its own. Otherwise a draw errs by one multiple of `std` everywhere."""
        if isinstance(self.network, GLUNet):
            return self.network.sample(g, problem, fixed_noise(count, NEURONS))
        mean, std = self.predict(g, problem)
        return mean + std * fixed_noise(count, 1, 3, 1, 1).to(std)

    @torch.no_grad()
    def fit(self, validation: Sequence[Group]) -> "Gated":
        if isinstance(self.network, GLUNet):
            self._fit_spread([validation[0][:64]])
        each = -(-SAMPLES // sum(map(len, validation)))
        rows: list[list[Tensor]] = [[], [], []]
        for g, y, problem in batches(validation):
            mean, deviations = self.passes(g, problem)
            signs, unit = indicators(g, problem, mean, deviations)
            torch.minimum(self.head.least, signs.mean(dim=(3, 4)).amin(dim=0), out=self.head.least)
            table = torch.cat([signs, ((y - mean) / unit).square()[:, :, None]], dim=2)
            for channel, mask in enumerate(uncertain(problem)):
                candidates = table[:, channel].movedim(1, -1)[:, mask].flatten(0, 1)
                rows[channel].append(candidates[torch.randint(len(candidates), (each * len(g),))])
        for channel, table in enumerate(map(torch.cat, rows)):
            self.head.fit(channel, table[:, :-1], table[:, -1])
        seen = torch.cat([self.assess(g, problem).traits for g, _, problem in batches(validation)])
        self.detector.fit(seen, mixed=len(validation) > 1)
        return self

    def _fit_spread(self, validation: Sequence[Group]) -> None:
        """Scale the UQ module's noise until its draws stray as far from the mean as the truth does."""
        error = torch.cat([relative_size(self.network(g, p) - y, y) for g, y, p in batches(validation)]).mean()
        for _ in range(3):
            noise = torch.cat([self.disagreement(g, p) for g, _, p in batches(validation)]).mean()
            self.network.get_buffer("spread").mul_((error / noise.clamp(min=1e-9)).clamp(max=100))


def build(materials: Materials) -> Gated:
    return Gated(checkpoint.load_network(materials.weights[0])).fit([materials.validation])
