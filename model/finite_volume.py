"""The baseline without learning: the multiscale network's coarse solver, on the full grid."""

import torch
from torch import Tensor

from glunet.model.network import Network
from glunet.model.volumes import centre, volumes
from glunet.problem import Problem


class FiniteVolume(Network):
    batch = 12

    def forward(self, g: Tensor, problem: Problem) -> Tensor:
        grid = volumes(problem, 1, torch.float32, g.device)
        g, scale = centre(g, torch.float32)
        gx, gy = grid.on_faces(g)
        return grid.finish(grid.to_nodes(*grid.flow(gx.exp(), gy.exp(), scale)), scale)
