"""Vertex-centred finite volumes for a problem, on every node of its grid or on every second one."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from glunet.core.grid import ALONG
from glunet.core.problem import Problem
from glunet.model import poisson


class Axis:
    """One axis of the grid, in cell widths. With an odd number of cells, the last coarse cell is half as wide."""

    def __init__(self, cells: int, stride: int, open_ends: tuple[bool, ...]) -> None:
        fine = np.arange(cells + 1)
        self.nodes = np.minimum(np.arange(0, cells + stride, stride), cells)
        self.faces = np.r_[0, (self.nodes[1:] + self.nodes[:-1]) / 2, cells]
        self.fine_faces = np.r_[0, fine[1:] - 0.5, cells]
        self.prolong = np.array([np.interp(fine, self.nodes, unit) for unit in np.eye(len(self.nodes))]).T
        self.restrict = self.prolong.T * np.diff(self.fine_faces)
        self.restrict /= self.restrict.sum(axis=1, keepdims=True)
        # Normal velocities sit on the faces. They are zero at a wall, and carry on to an open side.
        self.open = np.r_[open_ends[0], np.ones(cells - 1), open_ends[1]]
        on_faces = np.pad(np.eye(len(self.nodes) - 1), [(0, 0), (1, 1)], "edge")
        on_faces[:, [0, -1]] *= self.open[[0, -1]]
        self.from_faces = np.array([np.interp(fine, self.faces, unit) for unit in on_faces]).T


class Volumes:
    """All that depends on the problem and not on K. Get one from `volumes`, which remembers it."""

    def __init__(self, problem: Problem, stride: int, dtype: torch.dtype, device: torch.device) -> None:
        def tensor(array: np.ndarray) -> Tensor:
            return torch.tensor(np.ascontiguousarray(array), dtype=dtype, device=device)

        self.problem, self.stride = problem, stride
        (nx, ny), (hx, hy) = problem.grid.cells, problem.grid.spacing
        x, y = Axis(nx, stride, problem.arrays.open_sides[:2]), Axis(ny, stride, problem.arrays.open_sides[2:])
        self._prolong = tensor(y.prolong), tensor(x.prolong.T)
        self._restrict = tensor(y.restrict), tensor(x.restrict.T)
        self._from_faces = tensor(y.from_faces), tensor(x.from_faces.T)
        self.steps = tensor(np.diff(x.nodes) * hx), tensor(np.diff(y.nodes)[:, None] * hy)
        self.widths = tensor(np.diff(y.faces)[:, None] * hy), tensor(np.diff(x.faces) * hx)
        self.area_share = tensor(np.outer(np.diff(y.fine_faces), np.diff(x.fine_faces)) / (nx * ny))
        self.source = tensor(y.prolong.T @ problem.arrays.node_sources @ x.prolong)
        self.corner_sources = tensor(problem.arrays.corner_sources.reshape(4, 1, ny, nx))

        # (wall or fixed, y, x): which nodes lie on each kind of side. A corner between fixed sides takes their mean.
        kinds = np.zeros((2, len(y.nodes), len(x.nodes)))
        for is_open, side in zip(problem.arrays.open_sides, ALONG, strict=True):
            kinds[int(is_open)][side] += 1
        heads = np.nan_to_num(problem.arrays.fixed_pressure[np.ix_(y.nodes, x.nodes)] - problem.arrays.datum)
        free = kinds[1] == 0
        if problem.arrays.closed:
            free[len(y.nodes) // 2, len(x.nodes) // 2] = False
        self.kinds, self.heads, self.free = tensor(kinds), tensor(heads), tensor(free)
        self.open = tensor(np.stack(np.broadcast_arrays(1.0, x.open, y.open[:, None])))

    def restrict(self, fine: Tensor) -> Tensor:
        return fine if self.stride == 1 else self._restrict[0] @ (fine @ self._restrict[1])

    def on_faces(self, g: Tensor) -> tuple[Tensor, Tensor]:
        """ln K on the faces between neighbours in x, and in y."""
        if self.stride == 1 and self.problem.grid.at == "cells":  # a face crosses two cells side by side: the mean of K
            half = pad(g.exp() / 2, (1, 1, 1, 1), "replicate")
            return (half[:, 1:, 1:-1] + half[:, :-1, 1:-1]).log(), (half[:, 1:-1, 1:] + half[:, 1:-1, :-1]).log()
        half = self.restrict(on_nodes(g, self.problem)) / 2
        return half[:, :, 1:] + half[:, :, :-1], half[:, 1:] + half[:, :-1]

    def prolong(self, coarse: Tensor) -> Tensor:
        return self._along_y(self._along_x(coarse))

    def flow(self, kx: Tensor, ky: Tensor, scale: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(p − datum) × scale at the nodes, and the velocities on the faces, from K / scale on the faces."""
        cx, cy = kx / self.steps[0], ky / self.steps[1]
        tx, ty, b = cx * self.widths[0], cy * self.widths[1], self.source.expand(len(kx), -1, -1)
        if self.problem.arrays.closed:
            p = poisson.solve(tx, ty, b, self.free)
        else:
            heads = scale * self.heads.double()
            b = (
                b
                + pad(tx * heads.diff(dim=2), (1, 1)).diff(dim=2)
                + pad(ty * heads.diff(dim=1), (0, 0, 1, 1)).diff(dim=1)
            )
            p = poisson.solve(tx, ty, b, self.free) + heads
        return p.to(kx.dtype), -cx * p.diff(dim=2).to(kx.dtype), -cy * p.diff(dim=1).to(kx.dtype)

    def to_nodes(self, p: Tensor, vx: Tensor, vy: Tensor) -> Tensor:
        """What `flow` returns, interpolated to (n, 3, y, x) on the problem's nodes."""
        ux, uy = self._along_y(vx @ self._from_faces[1]), self._from_faces[0] @ self._along_x(vy)
        return torch.stack([self.prolong(p), ux, uy], dim=1)

    def finish(self, output: Tensor, scale: Tensor) -> Tensor:
        """Give the pressure its unit and its level. The result has the precision of `scale`."""
        output = output.to(scale.dtype)
        p = output[:, 0].clone()
        if self.problem.arrays.closed:
            p = p - (p * self.area_share).sum(dim=(1, 2), keepdim=True)
        output[:, 0] = p / scale + self.problem.arrays.datum
        return output

    def _along_x(self, values: Tensor) -> Tensor:
        return values if self.stride == 1 else values @ self._prolong[1]

    def _along_y(self, values: Tensor) -> Tensor:
        return values if self.stride == 1 else self._prolong[0] @ values


@lru_cache(maxsize=32)
def volumes(problem: Problem, stride: int, dtype: torch.dtype, device: torch.device) -> Volumes:
    with torch.inference_mode(False):  # training may meet a problem that was first seen in a prediction
        return Volumes(problem, stride, dtype, device)


def centre(g: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """ln K less its mean, and K's geometric mean (n, 1, 1). Networks see only the first, so the unit of K is free."""
    mean = g.mean(dim=(1, 2), keepdim=True)
    return (g - mean).to(dtype), mean.exp()


def on_nodes(g: Tensor, problem: Problem) -> Tensor:
    """Values (n, y, x) at the nodes: where they are given per cell, the mean over the cells that touch each."""
    if problem.grid.at == "nodes":
        return g
    return torch.nn.functional.avg_pool2d(pad(g, (1, 1, 1, 1), "replicate"), 2, stride=1)
