"""Telling when a field is unlike the training data."""

import torch
from torch import Tensor, nn

from glunet.core.problem import Problem

FEATURES = 10
MARGIN = 2.0  # beyond the most unusual validation field, in standard deviations


def novelty_features(log_K: Tensor, problem: Problem, mean: Tensor, variance: Tensor, baseline: Tensor) -> Tensor:
    """(n, FEATURES), each larger for a harder field: of ln K, of the cells' shape, and of the prediction.

    `variance` is relative. `baseline` is the flow by finite volumes alone: where a network departs far from that, as
    at a wall across the whole domain, all its mirror images can be wrong alike.
    """
    level = log_K.mean(dim=(1, 2), keepdim=True)
    centred = (log_K - level).float()
    jumps = torch.cat([centred.diff(dim=1).flatten(1), centred.diff(dim=2).flatten(1)], dim=1).abs()
    aspect_ratio = max(problem.grid.spacing) / min(problem.grid.spacing)

    p = mean[:, 0].double()
    pressure_spread = p.std(dim=(1, 2))
    speed_ratio = _rms(mean[:, 1:].double()) / _rms(baseline[:, 1:].double())
    # A well in a tight cell raises a spike of about rate / K within it, which no node of the network's solve feels.
    in_cells = log_K if problem.grid.at == "cells" else nn.functional.avg_pool2d(log_K, 2, stride=1)
    spikes = torch.from_numpy(problem.arrays.cell_sources).to(p) * (-in_cells.double()).exp()

    sizes = (
        centred.std(dim=(1, 2)),
        _rms(jumps),
        jumps.amax(dim=1),
        centred.new_full((len(log_K),), aspect_ratio),
        variance[:, 0].mean(dim=(1, 2)).sqrt(),
        variance[:, 1:].mean(dim=(1, 2, 3)).sqrt(),
        _rms(p - baseline[:, 0]) / pressure_spread,
        _rms(spikes) / pressure_spread,
        speed_ratio.log().abs() + 0.01,
    )
    logarithms = [size.float().clamp(min=1e-6).log() for size in sizes]
    return torch.stack([*logarithms, level.ravel().float()], dim=1)


def _rms(values: Tensor) -> Tensor:
    """For each field."""
    return values.square().flatten(1).mean(dim=1).sqrt()


class NoveltyDetector(nn.Module):
    """The score is the largest excess of any feature over the validation fields' range, so above zero is unfamiliar.

    For a grid-independent network, a milder field is no danger and the last feature, the level of ln K, plays no part.
    For an image network, every feature counts both ways.
    """

    limits: Tensor
    width: Tensor

    def __init__(self, grid_independent: bool) -> None:
        super().__init__()
        self.grid_independent = grid_independent
        count = FEATURES - 1 if grid_independent else 2 * FEATURES
        self.register_buffer("limits", torch.zeros(count))
        self.register_buffer("width", torch.ones(count))

    def fit(self, features: Tensor, mixed: bool) -> None:
        """A `mixed` set of geologies reaches into extremes too rare to be learnt, so its top 5% count as unfamiliar."""
        values = self._one_sided(features)
        self.width[:] = values.std(dim=0).clamp(min=0.02)
        self.limits[:] = values.quantile(0.95, dim=0) if mixed else values.amax(dim=0) + MARGIN * self.width

    def forward(self, features: Tensor) -> Tensor:
        excess = (self._one_sided(features) - self.limits) / self.width
        return excess.nan_to_num(torch.inf).amax(dim=1)

    def _one_sided(self, features: Tensor) -> Tensor:
        return features[:, :-1] if self.grid_independent else torch.cat([features, -features], dim=1)
