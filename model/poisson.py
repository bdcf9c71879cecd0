"""The five-point system of `glunet.volumes` as a differentiable torch function, on the CPU or a GPU."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from glunet.volumes.banded import Banded
from glunet.volumes.five_point import FivePoint


def solve(tx: Tensor, ty: Tensor, b: Tensor, free: Tensor) -> Tensor:
    """p (n, y, x) in float64. The arguments are those of `FivePoint`, in either precision."""
    return _Solve.apply(tx, ty, b, free)


class _Solve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, tx: Tensor, ty: Tensor, b: Tensor, free: Tensor) -> Tensor:
        arrays = _array(tx.double()), _array(ty.double()), _array(free.double())
        with np.errstate(all="ignore"):  # a network that diverges shows as NaN, as it does in torch
            if _in_numpy(tx):
                ctx.system = FivePoint(*arrays, partial(Banded, single=tx.dtype != torch.float64))
            else:
                ctx.system = FivePoint(*arrays, BlockTridiagonal, partial(tx.new_zeros, dtype=torch.float64))
            p = torch.as_tensor(ctx.system.solve(_array(b)))
        ctx.save_for_backward(p)
        return p

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        (p,) = ctx.saved_tensors
        gradients = ctx.system.adjoint(_array(p), _array(gradient))
        return *map(torch.as_tensor, gradients), None


def _in_numpy(values: Tensor) -> bool:
    return values.is_cpu


def _array(values: Tensor) -> np.ndarray | Tensor:
    return values.detach().numpy() if _in_numpy(values) else values


class BlockTridiagonal:
    """Block elimination row by row, on the whole batch at once: the form that suits a GPU. Its arguments are Banded's.

    Row j has the tridiagonal block Dⱼ, and the diagonal block −Nⱼ couples it to row j + 1. Then

        Sⱼ = Dⱼ − Nⱼ₋₁ Sⱼ₋₁⁻¹ Nⱼ₋₁      qⱼ = Sⱼ⁻¹ (bⱼ + Nⱼ₋₁ qⱼ₋₁)      pⱼ = qⱼ + Sⱼ⁻¹ Nⱼ pⱼ₊₁
    """

    def __init__(self, diagonal: Tensor, east: Tensor, north: Tensor) -> None:
        self.north = north
        self.inverses: list[Tensor] = []  # Sⱼ⁻¹, each (n, x, x)
        for j in range(diagonal.shape[1]):
            block = diagonal[:, j].diag_embed() - east[:, j].diag_embed(1) - east[:, j].diag_embed(-1)
            if j:
                block -= north[:, j - 1, :, None] * self.inverses[-1] * north[:, j - 1, None, :]
            inverse, failed = torch.linalg.inv_ex(block)
            self.inverses.append(inverse.masked_fill(failed[:, None, None] != 0, torch.nan))

    def solve(self, b: Tensor) -> Tensor:
        p = b.clone()
        for j, inverse in enumerate(self.inverses):
            from_below = self.north[:, j - 1] * p[:, j - 1] if j else 0
            p[:, j] = torch.einsum("nij,nj->ni", inverse, p[:, j] + from_below)
        for j in reversed(range(len(self.inverses) - 1)):
            from_above = self.north[:, j] * p[:, j + 1]
            p[:, j] += torch.einsum("nij,nj->ni", self.inverses[j], from_above)
        return p
