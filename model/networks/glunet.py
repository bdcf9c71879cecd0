"""The paper's GLU-Net (Section 3.3): a U-Net whose top skip connection is a Gaussian gated linear network."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, max_pool2d

from glunet.core.problem import Problem
from glunet.model import gln
from glunet.model.catalogue import NETWORKS
from glunet.model.networks.network import ImageNetwork

WIDTHS = 4, 8, 16, 32, 64
NEURONS = 4
BASE_VARIANCE = 0.01


class BatchNorm(nn.BatchNorm2d):
    def forward(self, x: Tensor) -> Tensor:
        # Channels-last, a CPU sums across the channels, and four do not fill a register. That is a tenth of training.
        if self.training and x.is_cpu and self.num_features <= 4:
            return super().forward(x.contiguous()).contiguous(memory_format=torch.channels_last)
        return super().forward(x)


def double_convolution(inputs: int, outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in inputs, outputs:
        layers += nn.Conv2d(channels, outputs, 3, padding=1, bias=False), BatchNorm(outputs), nn.ReLU(inplace=True)
    return nn.Sequential(*layers)


class UQModule(nn.Module):
    """Squeezes the first level's features into four Gaussians, and expands values of those into features again."""

    def __init__(self, shape: tuple[int, int]) -> None:
        super().__init__()
        self.shape = tuple(shape)
        self.pooled = WIDTHS[0], shape[0] // 2, shape[1] // 2
        features = torch.Size(self.pooled).numel()
        self.squeeze = nn.Linear(features, NEURONS)
        self.expand = nn.Linear(NEURONS, features)
        self.standardise = nn.BatchNorm1d(NEURONS, affine=False)
        self.gln = gln.Layer(NEURONS, NEURONS, context=NEURONS)
        with torch.no_grad():  # the paper draws weights from N(0, 1), but a negative one could make a variance negative
            self.gln.weight.normal_().abs_()

    def forward(self, features: Tensor) -> gln.Gaussians:
        x = self.squeeze(max_pool2d(features, 2).flatten(1))
        return self.gln(gln.Gaussians(x, torch.full_like(x, BASE_VARIANCE)), self.standardise(x))

    def features(self, values: Tensor) -> Tensor:
        pooled = self.expand(values).view(-1, *self.pooled).contiguous(memory_format=torch.channels_last)
        return interpolate(pooled, self.shape, mode="bilinear")


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.ups = nn.ModuleList(nn.ConvTranspose2d(a, b, 2, stride=2) for a, b in pairwise(WIDTHS[::-1]))
        self.levels = nn.ModuleList(double_convolution(a, b) for a, b in pairwise(WIDTHS[::-1]))
        self.head = nn.Conv2d(WIDTHS[0], 3, 1)

    def forward(self, x: Tensor, skips: list[Tensor]) -> Tensor:
        """Up to the input of the last level. `skips` runs from fine to coarse."""
        for up, level, skip in zip(self.ups, self.levels, skips[::-1], strict=True):
            x = up(x)
            if x.shape[2:] != skip.shape[2:]:
                x = interpolate(x, skip.shape[2:], mode="bilinear")
            if level is not self.levels[-1]:
                x = level(torch.cat([skip, x], dim=1))
        return x

    def last(self, x: Tensor, skip: Tensor) -> Tensor:
        return self.head(self.levels[-1](torch.cat([skip, x], dim=1)))


class GLUNet(ImageNetwork):
    entry = NETWORKS["glunet"]
    spread: Tensor

    def __init__(self, shape: tuple[int, int] = (65, 65)) -> None:
        super().__init__(shape)
        self.encoder = nn.ModuleList(double_convolution(a, b) for a, b in pairwise((1, *WIDTHS[:-1])))
        self.uq = UQModule(shape)
        self.bottleneck = double_convolution(*WIDTHS[-2:])
        self.decoder = Decoder()
        # The loss sees only the G-GLN's mean, so the size of its noise is fitted afterwards, on held-out fields.
        self.register_buffer("spread", torch.tensor(1.0))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def fluctuation(self, image: Tensor) -> Tensor:
        x, gaussians = self._trunk(image)
        return self.decoder.last(x, self.uq.features(gaussians.mean))

    def sample(self, log_K: Tensor, problem: Problem, noise: Tensor) -> Tensor:
        """Section 3.5: each row of standard normal `noise` (draw, 4) through the last level, as (draw, n, 3, y, x)."""
        x, (mean, variance) = self._trunk(self.image(log_K, problem))
        skips = (self.uq.features(mean + self.spread * variance.sqrt() * row) for row in noise.to(mean))
        return torch.stack([self.restore(self.decoder.last(x, skip), log_K.dtype) for skip in skips])

    def _trunk(self, x: Tensor) -> tuple[Tensor, gln.Gaussians]:
        skips = []
        for level in self.encoder:
            skips.append(level(x))
            x = max_pool2d(skips[-1], 2)
        return self.decoder(self.bottleneck(x), skips), self.uq(skips[0])
