"""A network with the G-GLN error head: the default method, and the one that model files hold."""

import math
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
from glunet.uq.errorbars.head import ErrorHead, error_indicators
from glunet.uq.errorbars.novelty import NoveltyDetector, novelty_features
from glunet.uq.errorbars.surrogate import (
    MethodInputs,
    Prediction,
    Surrogate,
    batches,
    fixed_noise,
    off_walls,
    relative_size,
    unknowns,
)

SAMPLES = 80_000  # nodes on which each channel's head is fitted
OWN_DRAWS = 4


class Assessment(NamedTuple):
    mean: Tensor
    std: Tensor
    features: Tensor  # for the novelty detector


class GLNSurrogate(nn.Module, Surrogate):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        self.head = ErrorHead()
        self.detector = NoveltyDetector(network.grid_independent)

    def passes(self, log_K: Tensor, problem: Problem) -> tuple[Tensor, Tensor]:
        """The network's best answer, and the deviations from it of its mirror images or its own draws."""
        if self.network.grid_independent:
            images = []
            for mirror in mirrors.FOUR:
                flow = self.network(mirrors.field(log_K, mirror), problem.mirrored(mirror))
                images.append(mirrors.flow(flow, mirror))
            flows = torch.stack(images)
            mean = flows.mean(dim=0)
        elif isinstance(self.network, GLUNet):
            noise = torch.cat([torch.zeros(1, NEURONS), fixed_noise(OWN_DRAWS, NEURONS)])
            flows = self.network.sample(log_K, problem, noise)
            mean = flows[0]
        else:
            mean = self.network(log_K, problem)
            flows = mean[None]
        return mean, flows - mean

    def disagreement(self, log_K: Tensor, problem: Problem) -> Tensor:
        """For each field, the relative spread of the passes' velocities. It needs no fit."""
        mean, deviations = self.passes(log_K, problem)
        return relative_size(deviations.square().mean(dim=0).sqrt(), mean)

    def predict(self, log_K: Tensor, problem: Problem) -> Prediction:
        return self._predict(log_K, problem)[0]

    def assess(self, log_K: Tensor, problem: Problem) -> Assessment:
        (mean, std), relative_variance = self._predict(log_K, problem)
        baseline = FiniteVolume(getattr(self.network, "stride", 2))(log_K, problem)
        return Assessment(mean, std, novelty_features(log_K, problem, mean, relative_variance, baseline))

    def novelty(self, log_K: Tensor, problem: Problem) -> Tensor:
        return self.detector(self.assess(log_K, problem).features)

    def draws(self, log_K: Tensor, problem: Problem, count: int) -> Tensor:
        """The paper's network has draws of its own. Otherwise a draw errs by one multiple of `std` everywhere."""
        if isinstance(self.network, GLUNet):
            return self.network.sample(log_K, problem, fixed_noise(count, NEURONS))
        mean, std = self.predict(log_K, problem)
        return mean + std * fixed_noise(count, 1, 3, 1, 1).to(std)

    @torch.no_grad()
    def fit(self, validation: Sequence[Group]) -> "GLNSurrogate":
        if isinstance(self.network, GLUNet):
            self._fit_spread([validation[0][:64]])
        self._fit_head(validation)
        features = [self.assess(log_K, problem).features for log_K, _, problem in batches(validation)]
        self.detector.fit(torch.cat(features), mixed=len(validation) > 1)
        return self

    def _predict(self, log_K: Tensor, problem: Problem) -> tuple[Prediction, Tensor]:
        """With the variance relative to the size of the flow."""
        mean, deviations = self.passes(log_K, problem)
        indicators, unit = error_indicators(log_K, problem, mean, deviations)
        mask = off_walls(problem).to(log_K.device)
        variance = self.head(indicators) * mask
        return Prediction(mean * mask, variance.sqrt() * unit), variance

    def _fit_head(self, validation: Sequence[Group]) -> None:
        per_field = math.ceil(SAMPLES / sum(map(len, validation)))
        samples: list[list[Tensor]] = [[], [], []]  # for each channel: rows of indicators, then the squared error
        for log_K, truth, problem in batches(validation):
            mean, deviations = self.passes(log_K, problem)
            indicators, unit = error_indicators(log_K, problem, mean, deviations)
            self.head.least.clamp_(max=indicators.mean(dim=(3, 4)).amin(dim=0))
            squared_error = ((truth - mean) / unit).float().square()
            table = torch.cat([indicators, squared_error[:, :, None]], dim=2).movedim(2, -1)
            mask = unknowns(truth, problem)
            for channel in range(3):
                rows = table[:, channel][mask[:, channel]]
                samples[channel].append(rows[torch.randint(len(rows), (per_field * len(log_K),))])
        for channel, rows in enumerate(map(torch.cat, samples)):
            self.head.fit(channel, rows[:, :-1], rows[:, -1])

    def _fit_spread(self, validation: Sequence[Group]) -> None:
        """Scale the UQ module's noise until its draws stray as far from the mean as the truth does."""
        errors = [
            relative_size(self.network(log_K, problem) - truth, truth) for log_K, truth, problem in batches(validation)
        ]
        for _ in range(3):
            spreads = [self.disagreement(log_K, problem) for log_K, _, problem in batches(validation)]
            ratio = torch.cat(errors).mean() / torch.cat(spreads).mean().clamp(min=1e-9)
            self.network.get_buffer("spread").mul_(ratio.clamp(max=100))


def build(inputs: MethodInputs) -> GLNSurrogate:
    return GLNSurrogate(checkpoint.load_network(inputs.weights[0])).fit([inputs.validation])
