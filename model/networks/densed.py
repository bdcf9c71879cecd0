"""DenseED-c16, the dense encoder-decoder of Zhu and Zabaras (arXiv 1801.06879), with which the paper compares."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from glunet.model.catalogue import NETWORKS
from glunet.model.networks.network import ImageNetwork

FEATURES, GROWTH = 48, 16


def activated(convolution: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    return nn.Sequential(nn.BatchNorm2d(convolution.in_channels), nn.ReLU(inplace=True), convolution)


class DenseBlock(nn.Module):
    """Each layer sees the block's input and the output of every layer before it."""

    def __init__(self, inputs: int, layers: int) -> None:
        super().__init__()
        self.outputs = inputs + layers * GROWTH
        self.layers = nn.ModuleList(
            activated(nn.Conv2d(channels, GROWTH, 3, padding=1, bias=False))
            for channels in range(inputs, self.outputs, GROWTH)
        )

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            x = torch.cat([x, layer(x)], dim=1)
        return x


class DenseED(ImageNetwork):
    entry = NETWORKS["densed"]
    batch = 4

    def __init__(self, shape: tuple[int, int] = (65, 65)) -> None:
        super().__init__(shape)
        stages: list[nn.Module] = [nn.Conv2d(1, FEATURES, 7, stride=2, padding=3, bias=False)]
        channels = FEATURES
        for layers, resample, kernel in (3, nn.Conv2d, 3), (6, nn.ConvTranspose2d, 3), (3, nn.ConvTranspose2d, 5):
            block = DenseBlock(channels, layers)
            channels = block.outputs // 2
            outputs = 3 if kernel == 5 else channels
            stages += block, activated(nn.Conv2d(block.outputs, channels, 1, bias=False))
            stages.append(activated(resample(channels, outputs, kernel, stride=2, padding=kernel // 2, bias=False)))
        self.stages = nn.Sequential(*stages)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def fluctuation(self, image: Tensor) -> Tensor:
        ny, nx = image.shape[2:]  # two halvings come back to the same size only from 4m + 1 nodes
        padded = pad(image, (0, (1 - nx) % 4, 0, (1 - ny) % 4), "replicate")
        return self.stages(padded)[:, :, :ny, :nx]
