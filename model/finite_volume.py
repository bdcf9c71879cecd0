"""The baseline without learning: the multiscale network's coarse solver, on the full grid."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from glunet.model.network import Network
from glunet.model.volumes import centre, volumes
from glunet.problem import Problem


class FiniteVolume(Network):
    batch = 12

    def forward(self, g: Tensor, problem: Problem) -> Tensor:
        grid = volumes(problem, 1, torch.float32, g.device)
        g, scale = centre(g, torch.float32)
        if problem.at == "nodes":  # along an edge, the geometric mean
            root = (g / 2).exp()
            kx, ky = root[:, :, 1:] * root[:, :, :-1], root[:, 1:] * root[:, :-1]
        else:  # a face crosses two cells side by side, so the arithmetic mean
            half = pad(g.exp() / 2, (1, 1, 1, 1), "replicate")
            kx, ky = (half[:, 1:] + half[:, :-1])[:, :, 1:-1], (half[:, :, 1:] + half[:, :, :-1])[:, 1:-1]
        return grid.finish(grid.to_nodes(*grid.flow(kx, ky, scale)), scale)
