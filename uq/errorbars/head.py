"""The G-GLN error head: a variance for every node and channel, from local indicators of error.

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
# A product is ruled by its narrowest factor, so no indicator may vanish, as contrast does inside a uniform facies.
# Each is raised by this share of its mean over the field.
FLOORS = 0.02, 0.005, 0, 0.02, 0.02, 0.1, 0.005
PRIOR_SAMPLES = 30  # the weight of the overall mean in each context's fit, so that a rare one learns from the others


def error_indicators(log_K: Tensor, problem: Problem, mean: Tensor, deviations: Tensor) -> tuple[Tensor, Tensor]:
    """Variances (n, 3, INDICATORS, y, x), and the unit (n, 3, 1, 1) whose square they are measured in.

    `deviations` (pass, n, 3, y, x) are those of the network's own passes from `mean`.
    """
    p = mean[:, :1] - mean[:, :1].mean(dim=(2, 3), keepdim=True)
    u = mean[:, 1:]
    speed = _rms(u)
    unit = torch.cat([_rms(p), speed, speed], dim=1)
    flow = (torch.cat([p, u], dim=1) / unit).float()
    deviations = (deviations / unit).float()

    at_node = deviations.square().mean(dim=0)
    nearby = _smooth(at_node)
    over_field = nearby.mean(dim=(2, 3), keepdim=True).expand_as(nearby)
    # Noise averages out over the passes. Disagreement over larger distances points to an error that they share.
    smoothed = _smooth(_smooth(deviations.flatten(0, 1))).view_as(deviations)
    long_range = _smooth(smoothed.square().mean(dim=0))

    size = flow.square()
    size[:, 0] = 1
    size[:, 1:] = size[:, 1:].mean(dim=1, keepdim=True)
    centred = log_K - log_K.mean(dim=(1, 2), keepdim=True)
    contrast = _roughness(on_nodes(centred, problem).float()[:, None])

    indicators = torch.stack([at_node, nearby, over_field, _roughness(flow), size, contrast * size, long_range], dim=2)
    floors = indicators.new_tensor(FLOORS)[:, None, None] * indicators.mean(dim=(3, 4), keepdim=True)
    return indicators.add_(floors + 1e-12), unit


class ErrorHead(nn.Module):
    """Each buffer is (channel, indicator)."""

    typical: Tensor  # the median ratio of an indicator to the squared error
    least: Tensor  # the smallest mean over a field that it had in the fit
    centre: Tensor  # the mean of its part of the context
    width: Tensor  # the standard deviation of that

    def __init__(self) -> None:
        super().__init__()
        self.layers: Any = nn.ModuleList(gln.Layer(INDICATORS, NEURONS, INDICATORS) for _ in range(3))
        for name in "typical", "least", "centre", "width":
            self.register_buffer(name, torch.ones(3, INDICATORS))

    def forward(self, indicators: Tensor) -> Tensor:
        """(n, 3, INDICATORS, y, x) → variance (n, 3, y, x)."""
        # On a field that is milder than any in the fit, such as a uniform one, indicators vanish but errors do not.
        shortfall = (self.least - indicators.mean(dim=(3, 4))).clamp(min=0)
        indicators = indicators + shortfall[..., None, None]
        precisions = []
        for channel, layer in enumerate(self.layers):
            rows = indicators[:, channel].movedim(1, -1).reshape(-1, INDICATORS)
            # A neuron's precision is Σ weight / variance. So that of their product needs only their mean weights.
            used = layer.gate(self._context(rows, channel))
            weights = embedding_bag(used, layer.weight * self.typical[channel], mode="mean")
            precision = (weights / rows) @ rows.new_ones(INDICATORS)  # faster than a sum over a short axis
            precisions.append(precision.view_as(indicators[:, 0, 0]))
        return 1 / torch.stack(precisions, dim=1)

    @torch.no_grad()
    def fit(self, channel: int, rows: Tensor, squared_error: Tensor, rounds: int = 25) -> None:
        """Minimise each neuron's own loss on samples of indicators (sample, INDICATORS) and the errors made there."""
        layer = self.layers[channel]
        squared_error = squared_error.clamp(min=1e-14)
        self.typical[channel] = (rows / squared_error[:, None]).median(dim=0).values
        ratios = rows.log() - rows.log().mean(dim=1, keepdim=True)
        self.centre[channel] = ratios.mean(dim=0)
        self.width[channel] = ratios.std(dim=0).clamp(min=1e-3)

        base = gln.Gaussians(torch.zeros_like(rows), rows / self.typical[channel])
        used = layer.gate(self._context(rows, channel))

        def total(values: Tensor) -> Tensor:
            """(sample, neuron, indicator) → the sum for each row of weights."""
            sums = torch.zeros_like(layer.weight).index_add_(0, used.ravel(), values.flatten(0, 1))
            return sums + PRIOR_SAMPLES * values.mean(dim=(0, 1))

        # With equal means, the gradient (Eq. 24) is (error² − σ²)/σᵢ². Scaling each weight by the ratio of its two
        # parts descends without a learning rate, and stays positive.
        relative_error = squared_error[:, None] / base.variance
        observed = total(relative_error[:, None].expand(-1, NEURONS, -1))
        for _ in range(rounds):
            output = gln.product(layer.weight[used], base)
            expected = total(output.variance[..., None] / base.variance[:, None])
            layer.weight.copy_(gln.project(layer.weight * expected / observed))

    def _context(self, rows: Tensor, channel: int) -> Tensor:
        """The standardised logarithms of the indicators' ratios to their geometric mean, as one matrix product."""
        less_mean = (torch.eye(INDICATORS) - 1 / INDICATORS).to(rows)
        centre, width = self.centre[channel], self.width[channel]
        return torch.addmm(-centre / width, rows.log(), less_mean / width)


def _rms(values: Tensor) -> Tensor:
    """(n, 1, 1, 1). Double precision keeps the squares in range whatever the units."""
    return values.double().square().mean(dim=(1, 2, 3), keepdim=True).sqrt().to(values)


def _roughness(values: Tensor) -> Tensor:
    """The local mean square departure from the local mean."""
    return _smooth((values - _smooth(values)).square())


def _smooth(values: Tensor) -> Tensor:
    """The mean over 3×3 nodes."""
    x = pad(values, (1, 1, 1, 1), "replicate")
    x = x[..., :-2] + x[..., 1:-1] + x[..., 2:]
    return (x[..., :-2, :] + x[..., 1:-1, :] + x[..., 2:, :]) / 9
