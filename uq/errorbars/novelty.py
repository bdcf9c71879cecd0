"""Telling when a field is unlike the training data."""

import torch
from torch import Tensor, nn

from glunet.core.problem import Problem

TRAITS = 10
MARGIN = 2.0  # beyond the most unusual validation field, in standard deviations


def traits(g: Tensor, problem: Problem, mean: Tensor, variance: Tensor, plain: Tensor) -> Tensor:
    """(n, trait), each larger for a harder field: of ln K, of the cells' shape, and of the prediction.

    `variance` is relative. `plain` is the flow by finite volumes alone: where a network departs far from that, as at
    a wall across the whole domain, all its mirror images can be wrong alike.
    """
    p = mean[:, 0].double()
    speeds = [flow[:, 1:].double().flatten(1).norm(dim=1) for flow in (mean, plain)]
    # A well in a tight cell raises a spike of about rate / K within it, which no node of the network's solve feels.
    in_cells = g if problem.grid.at == "cells" else nn.functional.avg_pool2d(g, 2, stride=1)
    spikes = torch.from_numpy(problem.arrays.cell_sources).to(p) * (-in_cells.double()).exp()
    centred = (g - g.mean(dim=(1, 2), keepdim=True)).float()
    jumps = torch.cat([centred.diff(dim=1).flatten(1), centred.diff(dim=2).flatten(1)], dim=1).abs()
    sizes = (
        centred.std(dim=(1, 2)),
        jumps.square().mean(dim=1).sqrt(),
        jumps.amax(dim=1),
        centred.new_full((len(g),), max(problem.grid.spacing) / min(problem.grid.spacing)),
        variance[:, 0].mean(dim=(1, 2)).sqrt(),
        variance[:, 1:].mean(dim=(1, 2, 3)).sqrt(),
        *((x.square().mean(dim=(1, 2)).sqrt() / p.std(dim=(1, 2))).float() for x in (p - plain[:, 0], spikes)),
        (speeds[0] / speeds[1]).log().abs().float() + 0.01,
    )
    return torch.stack([*(size.clamp(min=1e-6).log() for size in sizes), g.mean(dim=(1, 2)).float()], dim=1)


class Novelty(nn.Module):
    """The score is the largest excess of any trait over the validation fields' range, so above zero is unfamiliar.

    For a portable network, a milder field is no danger and the last trait, the level of ln K, plays no part. For an
    image network, every trait counts both ways.
    """

    limits: Tensor
    width: Tensor

    def __init__(self, portable: bool) -> None:
        super().__init__()
        self.portable = portable
        self.register_buffer("limits", torch.zeros(TRAITS - 1 if portable else 2 * TRAITS))
        self.register_buffer("width", torch.ones(TRAITS - 1 if portable else 2 * TRAITS))

    def fit(self, traits: Tensor, mixed: bool) -> None:
        """A `mixed` set of geologies reaches into extremes too rare to be learnt, so its top 5% count as unfamiliar."""
        values = self._one_sided(traits)
        self.width[:] = values.std(dim=0).clamp(min=0.02)
        self.limits[:] = values.quantile(0.95, dim=0) if mixed else values.amax(dim=0) + MARGIN * self.width

    def forward(self, traits: Tensor) -> Tensor:
        return ((self._one_sided(traits) - self.limits) / self.width).nan_to_num(torch.inf).amax(dim=1)

    def _one_sided(self, traits: Tensor) -> Tensor:
        return traits[:, :-1] if self.portable else torch.cat([traits, -traits], dim=1)
