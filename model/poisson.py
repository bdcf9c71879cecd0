"""The five-point system −∇·(t∇p) = b for a batch of edge conductances t, as a differentiable function."""

from typing import Any

import numpy as np
import torch
from scipy.linalg import get_lapack_funcs
from torch import Tensor
from torch.nn.functional import pad

# Above this ratio of conductances within one field, single precision no longer gives four digits.
SINGLE_PRECISION_CONTRAST = 1e4


def solve(tx: Tensor, ty: Tensor, b: Tensor, free: Tensor) -> Tensor:
    """p (n, y, x) in float64, zero where the mask `free` (y, x) is. tx is (n, y, x − 1), and ty (n, y − 1, x).

    A field whose system is numerically singular gets NaN, and leaves the others alone.
    """
    if free.shape[1] > free.shape[0]:  # the cost grows with the square of a row's length
        return _Solve.apply(ty.mT, tx.mT, b.mT, free.T).mT
    return _Solve.apply(tx, ty, b, free)


class _Solve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, tx: Tensor, ty: Tensor, b: Tensor, free: Tensor) -> Tensor:
        ctx.system = (Banded if tx.is_cpu else BlockTridiagonal)(tx, ty, free)
        p = ctx.system.solve(b)
        ctx.save_for_backward(p)
        return p

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:  # type: ignore[override]
        (p,), adjoint = ctx.saved_tensors, ctx.system.solve(gradient)  # the matrix is symmetric
        return -adjoint.diff(dim=2) * p.diff(dim=2), -adjoint.diff(dim=1) * p.diff(dim=1), adjoint, None


def stencil(tx: Tensor, ty: Tensor, free: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The diagonal, and each node's conductance to the east and north, in float64. Fixed nodes are cut loose."""
    tx, ty = pad(tx.double(), (1, 1)), pad(ty.double(), (0, 0, 1, 1))
    east, north, both = tx[:, :, 1:], ty[:, 1:], pad(free, (0, 1, 0, 1))
    diagonal = east + north + tx[:, :, :-1] + ty[:, :-1]
    return diagonal, east * (free * both[:-1, 1:]), north * (free * both[1:, :-1])


class Banded:
    """LAPACK's banded Cholesky, on the black squares of a chessboard. No two red nodes touch, so they drop out first.

    With rows of odd length W, red nodes are those of even flat index. Red node k then lies between the black nodes
    k − (W + 1)/2, k − 1, k and k + (W − 1)/2.
    """

    def __init__(self, tx: Tensor, ty: Tensor, free: Tensor) -> None:
        self.free, width = free, free.shape[1] | 1
        diagonal, east, north = stencil(tx, ty, free)
        red, black = self._colours(diagonal, fill=1.0)
        (to_east, from_west), (to_north, from_south) = self._colours(east), self._colours(north)
        n, self.size = red.shape
        self.offsets = 0, width // 2, width // 2 + 1, width  # of the four neighbours, after shifting by `margin`
        self.margin = width // 2 + 1
        to_south, to_west = self._shifted(from_south), self._shifted(from_west)[:, width // 2 :]
        links = to_south[:, : self.size], to_west[:, : self.size], to_east, to_north
        self.red, self.shares = red, [link / red for link in links]

        schur = {0: self._shifted(black, fill=1.0)}
        for a, start in enumerate(self.offsets):
            for link, end in zip(links[a:], self.offsets[a:], strict=True):
                entries = schur.setdefault(end - start, np.zeros_like(schur[0]))
                entries[:, start : start + self.size] -= self.shares[a] * link

        contrast = diagonal.amax(dim=(1, 2)) / diagonal.amin(dim=(1, 2))
        single = (contrast < SINGLE_PRECISION_CONTRAST).numpy() & (tx.dtype != torch.float64)
        bands, columns = (
            list(schur),
            np.stack([entries[:, self.margin :][:, : self.size] for entries in schur.values()], 2),
        )
        self.factors = []
        for field in range(n):
            dtype = np.float32 if single[field] else np.float64
            # Fill-in decays exponentially along the band. A floor keeps it clear of slow subnormal numbers.
            band = np.full((self.size, width + 1), np.finfo(dtype).eps ** 2, dtype)
            band[:, bands] = columns[field]
            factorise, substitute = get_lapack_funcs(("pbtrf", "pbtrs"), dtype=dtype)
            factor, failed = factorise(band.T, lower=True, overwrite_ab=True)
            self.factors.append((factor * np.nan if failed else factor, substitute))

    def solve(self, b: Tensor) -> Tensor:
        red, black = self._colours(b * self.free)
        x = self._shifted(black)
        for share, start in zip(self.shares, self.offsets, strict=True):
            x[:, start : start + self.size] += share * red
        unknown = x[:, self.margin :][:, : self.size]
        for row, (factor, substitute) in zip(unknown, self.factors, strict=True):
            row[:] = substitute(factor, row, lower=True)[0]
        red = red / self.red
        for share, start in zip(self.shares, self.offsets, strict=True):
            red += share * x[:, start : start + self.size]
        ny, nx = self.free.shape
        flat = np.stack([red, unknown], axis=2).reshape(len(red), -1)
        return torch.from_numpy(flat[:, : ny * (nx | 1)].reshape(-1, ny, nx | 1)[:, :, :nx]) * self.free

    @staticmethod
    def _colours(values: Tensor, fill: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        n, ny, nx = values.shape
        flat = np.full((n, ny + ny % 2, nx | 1), fill)
        flat[:, :ny, :nx] = values.numpy()
        flat = flat.reshape(n, -1)[:, : ny * (nx | 1) + ny % 2]
        return flat[:, ::2], flat[:, 1::2]

    def _shifted(self, black: np.ndarray, fill: float = 0.0) -> np.ndarray:
        padded = np.full((len(black), self.size + 2 * self.margin), fill)
        padded[:, self.margin : self.margin + self.size] = black
        return padded


class BlockTridiagonal:
    """Block elimination row by row, on the whole batch at once: the form that suits a GPU."""

    def __init__(self, tx: Tensor, ty: Tensor, free: Tensor) -> None:
        self.free = free
        diagonal, east, self.north = stencil(tx, ty, free)
        self.inverses: list[Tensor] = []
        for j in range(len(free)):
            block = diagonal[:, j].diag_embed() - east[:, j, :-1].diag_embed(1) - east[:, j, :-1].diag_embed(-1)
            if j:
                block -= self.north[:, j - 1, :, None] * self.inverses[-1] * self.north[:, j - 1, None, :]
            inverse, failed = torch.linalg.inv_ex(block)
            self.inverses.append(inverse.masked_fill(failed[:, None, None] != 0, torch.nan))

    def solve(self, b: Tensor) -> Tensor:
        p = (b * self.free).double()
        for j, inverse in enumerate(self.inverses):
            below = self.north[:, j - 1] * p[:, j - 1] if j else 0
            p[:, j] = torch.einsum("nij,nj->ni", inverse, p[:, j] + below)
        for j in reversed(range(len(self.inverses) - 1)):
            p[:, j] += torch.einsum("nij,nj->ni", self.inverses[j], self.north[:, j] * p[:, j + 1])
        return p
