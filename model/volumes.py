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
    """One axis of the grid, in cell widths. With an odd number of cells, the last coarse cell is half as wide.

    nodes, faces   the positions of the coarse nodes, and of the bounds of their control volumes
    fine_widths    the width of each fine node's control volume
    open           for each fine node, 0 on a wall and else 1
    prolong        (fine, coarse)       linear interpolation
    restrict       (coarse, fine)       its transpose, weighted by width and scaled to give means
    from_faces     (fine, inner face)   linear interpolation of the normal velocity
    """

    def __init__(self, cells: int, stride: int, open_ends: tuple[bool, ...]) -> None:
        fine = np.arange(cells + 1)
        self.nodes = np.minimum(np.arange(0, cells + stride, stride), cells)
        self.faces = _faces(self.nodes)
        self.fine_widths = np.diff(_faces(fine))
        self.open = np.r_[open_ends[0], np.ones(cells - 1), open_ends[1]]

        self.prolong = _interpolation(self.nodes, fine)
        self.restrict = self.prolong.T * self.fine_widths
        self.restrict /= self.restrict.sum(axis=1, keepdims=True)

        # The normal velocity is zero at a wall. At an open side it is that of the nearest inner face.
        inner_to_all = np.pad(np.eye(len(self.nodes) - 1), [(1, 1), (0, 0)], "edge")
        inner_to_all[0] *= open_ends[0]
        inner_to_all[-1] *= open_ends[1]
        self.from_faces = _interpolation(self.faces, fine) @ inner_to_all


def _faces(nodes: np.ndarray) -> np.ndarray:
    return np.r_[nodes[0], (nodes[1:] + nodes[:-1]) / 2, nodes[-1]]


def _interpolation(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The matrix (wanted, known) of linear interpolation."""
    return np.column_stack([np.interp(wanted, known, unit) for unit in np.eye(len(known))])


class Volumes:
    """All that depends on the problem and not on K. Get one from `volumes`, which remembers it."""

    def __init__(self, problem: Problem, stride: int, dtype: torch.dtype, device: torch.device) -> None:
        def tensor(array: np.ndarray) -> Tensor:
            return torch.tensor(np.ascontiguousarray(array), dtype=dtype, device=device)

        self.problem = problem
        self.stride = stride
        arrays = problem.arrays
        nx, ny = problem.grid.cells
        hx, hy = problem.grid.spacing
        x = Axis(nx, stride, arrays.open_sides[:2])
        y = Axis(ny, stride, arrays.open_sides[2:])

        # Matrices for y multiply from the left, and those for x from the right.
        self._prolong_x, self._prolong_y = tensor(x.prolong.T), tensor(y.prolong)
        self._restrict_x, self._restrict_y = tensor(x.restrict.T), tensor(y.restrict)
        self._from_faces_x, self._from_faces_y = tensor(x.from_faces.T), tensor(y.from_faces)
        # The distances between nodes, and the sizes of their control volumes.
        self.dx, self.dy = tensor(np.diff(x.nodes) * hx), tensor(np.diff(y.nodes)[:, None] * hy)
        self.width, self.height = tensor(np.diff(x.faces) * hx), tensor(np.diff(y.faces)[:, None] * hy)
        self.area_share = tensor(np.outer(y.fine_widths, x.fine_widths) / (nx * ny))
        self.source = tensor(y.prolong.T @ arrays.node_sources @ x.prolong)
        self.corner_sources = tensor(arrays.corner_sources.reshape(4, 1, ny, nx))

        # How many walls, and how many fixed sides, each node lies on.
        walls, fixed = np.zeros((2, len(y.nodes), len(x.nodes)))
        for is_open, side in zip(arrays.open_sides, ALONG, strict=True):
            (fixed if is_open else walls)[side] += 1
        free = fixed == 0
        if arrays.closed:  # only differences of pressure matter, so one node is pinned
            free[len(y.nodes) // 2, len(x.nodes) // 2] = False
        self.walls, self.fixed, self.free = tensor(walls), tensor(fixed), tensor(free)
        self.heads = tensor(np.nan_to_num(arrays.fixed_pressure[np.ix_(y.nodes, x.nodes)] - arrays.datum))
        self.open = tensor(~arrays.no_flow)

    def restrict(self, fine: Tensor) -> Tensor:
        return fine if self.stride == 1 else self._restrict_y @ (fine @ self._restrict_x)

    def prolong(self, coarse: Tensor) -> Tensor:
        return self._along_y(self._along_x(coarse))

    def on_faces(self, log_K: Tensor) -> tuple[Tensor, Tensor]:
        """ln K on the faces between neighbours in x, and in y."""
        if self.stride == 1 and self.problem.grid.at == "cells":  # a face crosses two cells side by side: the mean of K
            half = pad(log_K.exp() / 2, (1, 1, 1, 1), "replicate")
            kx = half[:, 1:, 1:-1] + half[:, :-1, 1:-1]
            ky = half[:, 1:-1, 1:] + half[:, 1:-1, :-1]
            return kx.log(), ky.log()
        half = self.restrict(on_nodes(log_K, self.problem)) / 2
        return half[:, :, 1:] + half[:, :, :-1], half[:, 1:] + half[:, :-1]

    def flow(self, kx: Tensor, ky: Tensor, scale: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(p − datum) × scale at the nodes, and the velocities on the faces, from K / scale on the faces."""
        leakance_x = kx / self.dx
        leakance_y = ky / self.dy
        tx = leakance_x * self.height
        ty = leakance_y * self.width
        source = self.source.expand(len(kx), -1, -1)
        if self.problem.arrays.closed:
            p = poisson.solve(tx, ty, source, self.free)
        else:
            # p = heads + a part that is zero on the fixed sides. What `heads` drives into each node is a source for it.
            heads = scale * self.heads.double()
            inflow_x = pad(tx * heads.diff(dim=2), (1, 1)).diff(dim=2)
            inflow_y = pad(ty * heads.diff(dim=1), (0, 0, 1, 1)).diff(dim=1)
            p = heads + poisson.solve(tx, ty, source + inflow_x + inflow_y, self.free)
        vx = -leakance_x * p.diff(dim=2).to(kx.dtype)
        vy = -leakance_y * p.diff(dim=1).to(kx.dtype)
        return p.to(kx.dtype), vx, vy

    def to_nodes(self, p: Tensor, vx: Tensor, vy: Tensor) -> Tensor:
        """What `flow` returns, interpolated to (n, 3, y, x) on the problem's nodes."""
        ux = self._along_y(vx @ self._from_faces_x)
        uy = self._from_faces_y @ self._along_x(vy)
        return torch.stack([self.prolong(p), ux, uy], dim=1)

    def unscale(self, output: Tensor, scale: Tensor) -> Tensor:
        """Give the pressure its unit and its datum. The result has the precision of `scale`."""
        output = output.to(scale.dtype)
        p = output[:, 0].clone()
        if self.problem.arrays.closed:
            p = p - (p * self.area_share).sum(dim=(1, 2), keepdim=True)
        output[:, 0] = p / scale + self.problem.arrays.datum
        return output

    def _along_x(self, values: Tensor) -> Tensor:
        return values if self.stride == 1 else values @ self._prolong_x

    def _along_y(self, values: Tensor) -> Tensor:
        return values if self.stride == 1 else self._prolong_y @ values


@lru_cache(maxsize=32)
def volumes(problem: Problem, stride: int, dtype: torch.dtype, device: torch.device) -> Volumes:
    with torch.inference_mode(False):  # training may meet a problem that was first seen in a prediction
        return Volumes(problem, stride, dtype, device)


def centre(log_K: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """ln K less its mean, and K's geometric mean (n, 1, 1). Networks see only the first, so the unit of K is free."""
    mean = log_K.mean(dim=(1, 2), keepdim=True)
    return (log_K - mean).to(dtype), mean.exp()


def on_nodes(log_K: Tensor, problem: Problem) -> Tensor:
    """Values (n, y, x) at the nodes: where they are given per cell, the mean over the cells that touch each."""
    if problem.grid.at == "nodes":
        return log_K
    return torch.nn.functional.avg_pool2d(pad(log_K, (1, 1, 1, 1), "replicate"), 2, stride=1)
