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

    def forward(self, log_K: Tensor, problem: Problem) -> Tensor:
        self.check(problem)
        grid = volumes(problem, self.stride, torch.float32, log_K.device)
        log_K, scale = centre(log_K, torch.float32)
        log_kx, log_ky = grid.on_faces(log_K)
        flow = grid.to_nodes(*grid.flow(log_kx.exp(), log_ky.exp(), scale))
        flow[:, 1:] -= well_edge_overshoot(grid)
        return grid.unscale(flow, scale)


def well_edge_overshoot(grid: Volumes) -> Tensor:
    """The velocity bends at a well's edge, where the mean of two faces overshoots by h/4 times the jump in f."""
    hx, hy = grid.problem.grid.spacing
    rates = pad(grid.corner_sources.sum(dim=0), (1, 1, 1, 1), "replicate")[0]
    jump_x = rates.diff(dim=1)
    jump_y = rates.diff(dim=0)
    # A cell's rate is f hx hy, and a node takes the mean of the two jumps beside it.
    overshoot_x = (jump_x[1:] + jump_x[:-1]) / (8 * hy)
    overshoot_y = (jump_y[:, 1:] + jump_y[:, :-1]) / (8 * hx)
    return torch.stack([overshoot_x, overshoot_y])
