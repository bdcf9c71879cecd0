"""The baseline without learning: the multiscale network's coarse solver, on the full grid."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from glunet.core.problem import Problem
from glunet.model.catalogue import NETWORKS
from glunet.model.networks.network import Network
from glunet.model.volumes import Volumes, centre, volumes


class FiniteVolume(Network):
    entry = NETWORKS["finite-volume"]
    batch = 12

    def __init__(self, stride: int = 1) -> None:
        super().__init__()
        self.stride = stride

    def forward(self, g: Tensor, problem: Problem) -> Tensor:
        self.check(problem)
        grid = volumes(problem, self.stride, torch.float32, g.device)
        g, scale = centre(g, torch.float32)
        gx, gy = grid.on_faces(g)
        flow = grid.to_nodes(*grid.flow(gx.exp(), gy.exp(), scale))
        flow[:, 1:] -= kinks(grid)
        return grid.finish(flow, scale)


def kinks(grid: Volumes) -> Tensor:
    """The velocity bends at a well's edge, where the mean of two faces overshoots by h/4 times the jump in f."""
    hx, hy = grid.problem.grid.spacing
    rates = pad(grid.corner_sources.sum(dim=0), (1, 1, 1, 1), "replicate")[0]
    across_x, across_y = rates.diff(dim=1), rates.diff(dim=0)
    return torch.stack([(across_x[1:] + across_x[:-1]) / (8 * hy), (across_y[:, 1:] + across_y[:, :-1]) / (8 * hx)])
