"""The G-GLN error head: a variance for every node and channel, from local signs of error.

Each base Gaussian has the prediction as its mean, and one indicator as its variance. A layer of gated neurons
multiplies them, with weights that depend on the indicators' ratios. The head is the product of those neurons.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, pad

from glunet.core.problem import Problem
from glunet.model import gln
from glunet.model.volumes import on_nodes

INDICATORS, NEURONS = 7, 4


def indicators(g: Tensor, problem: Problem, mean: Tensor, deviations: Tensor) -> tuple[Tensor, Tensor]:
    """Variances (n, 3, INDICATORS, y, x) in units of the second result (n, 3, 1, 1), squared.

    `deviations` (pass, n, 3, y, x) are those of the network's own passes from `mean`.
    """
    p = mean[:, :1] - mean[:, :1].mean(dim=(2, 3), keepdim=True)
    speed = mean[:, 1:].square().mean(dim=(1, 2, 3), keepdim=True).sqrt()
    unit = torch.cat([p.double().square().mean(dim=(2, 3), keepdim=True).sqrt().to(p), speed, speed], dim=1)
    flow, deviations = (torch.cat([p, mean[:, 1:]], dim=1) / unit).float(), (deviations / unit).float()
    variance = deviations.square().mean(dim=0)
    # Noise averages out over the passes. Disagreement over larger distances is a sign of error that they share.
    broad = _smooth(_smooth(_smooth(deviations.flatten(0, 1))).view_as(deviations).square().mean(dim=0))

    size = flow.square()
    size[:, 1:] = size[:, 1:].mean(dim=1, keepdim=True)
    size[:, 0] = 1
    nodal = on_nodes(g - g.mean(dim=(1, 2), keepdim=True), problem).float()[:, None]
    contrast, near = _smooth((nodal - _smooth(nodal)).square()), _smooth(variance)
    local = torch.stack(
        [variance, near, near, _smooth((flow - _smooth(flow)).square()), size, contrast * size, broad], dim=2
    )
    average = local.mean(dim=(3, 4), keepdim=True)
    local[:, :, 2] = average[:, :, 2]
    # A product is ruled by its narrowest factor, so none may vanish: contrast does, inside a uniform facies.
    floors = local.new_tensor([0.02, 0.005, 0, 0.02, 0.02, 0.1, 0.005])[:, None, None]
    return local.add_(floors * average + 1e-12), unit


class ErrorHead(nn.Module):
    typical: Tensor  # (channel, indicator): scales each indicator to the median squared error
    least: Tensor  # the smallest mean over a field that each indicator had in the fit
    centre: Tensor
    width: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.layers: Any = nn.ModuleList(gln.Layer(INDICATORS, NEURONS, INDICATORS) for _ in range(3))
        for name in "typical", "least", "centre", "width":
            self.register_buffer(name, torch.ones(3, INDICATORS))

    def forward(self, signs: Tensor) -> Tensor:
        """Indicators (n, 3, INDICATORS, y, x) → variance (n, 3, y, x)."""
        # On a field that is milder than any in the fit, such as a uniform one, indicators vanish but errors do not.
        signs = signs + (self.least - signs.mean(dim=(3, 4))).clamp(min=0)[..., None, None]
        precisions = []
        for channel, layer in enumerate(self.layers):
            rows = signs[:, channel].movedim(1, -1).reshape(-1, INDICATORS)
            weights = embedding_bag(
                layer.gate(self._context(rows, channel)), layer.weight * self.typical[channel], mode="mean"
            )
            precisions.append(((weights / rows) @ rows.new_ones(INDICATORS)).view_as(signs[:, 0, 0]))
        return 1 / torch.stack(precisions, dim=1)

    @torch.no_grad()
    def fit(self, channel: int, rows: Tensor, squared_error: Tensor, rounds: int = 25) -> None:
        """Minimise each neuron's own loss on samples of indicators (sample, INDICATORS) and the errors made there."""
        layer, squared_error = self.layers[channel], squared_error.clamp(min=1e-14)
        self.typical[channel] = (rows / squared_error[:, None]).median(dim=0).values
        self.centre[channel], self.width[channel] = 0, 1
        ratios = self._context(rows, channel)
        self.centre[channel], self.width[channel] = ratios.mean(dim=0), ratios.std(dim=0).clamp(min=1e-3)

        base = gln.Gaussians(torch.zeros_like(rows), rows / self.typical[channel])
        used = layer.gate(self._context(rows, channel))

        def total(values: Tensor) -> Tensor:
            """Per row of weights, with a little of the overall mean so that a rare context learns from the others."""
            sums = torch.zeros_like(layer.weight).index_add_(0, used.ravel(), values.flatten(0, 1))
            return sums + 30 * values.mean(dim=(0, 1))

        # With equal means, the gradient (Eq. 24) is (error² − σ²)/σᵢ². Scaling each weight by the ratio of its two
        # parts descends without a learning rate, and stays positive.
        push = total((squared_error[:, None] / base.variance)[:, None].expand(-1, NEURONS, -1))
        for _ in range(rounds):
            output = gln.product(layer.weight[used], base)
            layer.weight.copy_(
                gln.project(layer.weight * total(output.variance[..., None] / base.variance[:, None]) / push)
            )

    def _context(self, rows: Tensor, channel: int) -> Tensor:
        """The standardised logarithms of the indicators' ratios to their geometric mean."""
        ratios = (torch.eye(INDICATORS) - 1 / INDICATORS).to(rows) / self.width[channel]
        return torch.addmm(-self.centre[channel] / self.width[channel], rows.log(), ratios)


def _smooth(values: Tensor) -> Tensor:
    """The mean over 3×3 nodes."""
    x = pad(values, (1, 1, 1, 1), "replicate")
    x = x[..., :-2] + x[..., 1:-1] + x[..., 2:]
    return (x[..., :-2, :] + x[..., 1:-1, :] + x[..., 2:, :]) / 9
