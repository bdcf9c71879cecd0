"""Telling when a field is unlike the training data."""

import torch
from torch import Tensor, nn

from glunet.problem import Problem

TRAITS = 7
MARGIN = 1.0  # beyond the most unusual validation field, in standard deviations


def traits(g: Tensor, problem: Problem, variance: Tensor) -> Tensor:
    """(n, trait), each larger for a harder field: of ln K, the cells' shape, and the flow's relative variance."""
    centred = (g - g.mean(dim=(1, 2), keepdim=True)).float()
    jumps = torch.cat([centred.diff(dim=1).flatten(1), centred.diff(dim=2).flatten(1)], dim=1).abs()
    sizes = (
        centred.std(dim=(1, 2)),
        jumps.square().mean(dim=1).sqrt(),
        jumps.amax(dim=1),
        centred.new_full((len(g),), max(problem.spacing) / min(problem.spacing)),
        variance[:, 0].mean(dim=(1, 2)).sqrt(),
        variance[:, 1:].mean(dim=(1, 2, 3)).sqrt(),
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

    def fit(self, traits: Tensor) -> None:
        values = self._one_sided(traits)
        self.width[:] = values.std(dim=0).clamp(0.02, 0.25)
        self.limits[:] = values.amax(dim=0) + MARGIN * self.width

    def forward(self, traits: Tensor) -> Tensor:
        return ((self._one_sided(traits) - self.limits) / self.width).nan_to_num(torch.inf).amax(dim=1)

    def _one_sided(self, traits: Tensor) -> Tensor:
        return traits[:, :-1] if self.portable else torch.cat([traits, -traits], dim=1)
