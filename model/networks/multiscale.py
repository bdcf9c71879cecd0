"""The multiscale GLU-Net: a local encoder and decoder around a coarse Darcy solve.

Flow is global and convolutions are local, so a finite-volume solve on every second node carries the global part.

    ∇ ln K ──encoder──▶ features ──▶ corrections to the coarse K ──▶ coarse solve
                           │                                             │ velocities, and the wells
                           └────────────────── gates ──────────────▶ decoder ──▶ sub-grid p, ux, uy

The decoder is a gated *linear* unit: it has no bias and no activation. Like Darcy's law itself, the network is
therefore linear in the rates and side pressures, and only K enters it nonlinearly. Untrained, it is the coarse solver.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, pad, silu

from glunet.core.problem import Problem
from glunet.model.catalogue import NETWORKS
from glunet.model.networks.network import Network
from glunet.model.volumes import Volumes, centre, on_nodes, volumes

MAX_LOG = 40.0  # only keeps K on the faces from overflowing: no accepted field has such a contrast
OUTPUT_GAIN = 0.25


class Convolution(nn.Module):
    """Zero-padded and channels-last, in the precision of its input. Muon wants the weight stored as a matrix."""

    def __init__(self, inputs: int, outputs: int, size: int, bias: float | None = 0.0, gain: float = 0.7) -> None:
        super().__init__()
        self.size, fan_in = size, size * size * inputs
        self.weight = nn.Parameter(gain * torch.randn(outputs, fan_in) / math.sqrt(fan_in))
        self.bias = None if bias is None else nn.Parameter(torch.full((outputs,), bias))

    def forward(self, x: Tensor) -> Tensor:
        return self._convolve(x, self.size, stride=1, padding=self.size // 2)

    def _convolve(
        self, x: Tensor, columns: int, stride: int | tuple[int, int], padding: int | tuple[int, int]
    ) -> Tensor:
        kernel = self.weight.to(x.dtype).view(len(self.weight), self.size, columns, -1).permute(0, 3, 1, 2)
        return conv2d(x, kernel, None if self.bias is None else self.bias.to(x.dtype), stride, padding)


class Stem(Convolution):
    """From maps (n, y, x) on the problem's grid to features on the nodes of the solve: 6×6 at stride 2, or 5×5."""

    def __init__(self, inputs: int, outputs: int, stride: int, bias: float | None = 0.0) -> None:
        super().__init__(inputs, outputs, 4 + stride, bias)
        self.stride = stride

    def forward(self, maps: list[Tensor], shape: torch.Size, dtype: torch.dtype) -> Tensor:  # type: ignore[override]
        # Reading neighbouring columns as channels costs no copy, and fills the vector registers better.
        s, (ny, nx) = self.stride, shape
        x = interleave(maps, (s * ny, s * nx), dtype).view(len(maps[0]), s * ny, nx, -1)
        return self._convolve(x.permute(0, 3, 1, 2), self.size // s, stride=(s, 1), padding=(2, 2 // s))


def interleave(maps: list[Tensor], shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
    """Maps (n, y, x) as the channels of (n, *shape, channel), with zeros where they fall short."""
    x = maps[0].new_zeros((len(maps[0]), *shape, len(maps)), dtype=dtype)
    for channel, values in enumerate(maps):
        x[:, : values.shape[1], : values.shape[2], channel] = values.to(dtype)
    return x


class Anatomy(NamedTuple):
    """The output before its last layer: base + gain × (last layer of `features`, unfolded to the fine grid)."""

    base: Tensor
    gain: Tensor
    features: Tensor
    scale: Tensor
    grid: Volumes


class Multiscale(Network):
    """`depth` counts the residual blocks of the encoder, and of the decoder. `dropout` drops channels in training.

    With `stride` 1 the solve is on the full grid: slower, but it keeps channels and layers that are one cell thick.
    """

    entry = NETWORKS["multiscale"]

    def __init__(self, width: int = 16, depth: int = 1, stride: int = 2, dropout: float = 0.0) -> None:
        super().__init__()
        self.stride, self.dropout, self.fast = stride, dropout, False
        self.stems = nn.ModuleDict({at: Stem(4 // stride, width, stride) for at in ("nodes", "cells")})
        self.layout = Convolution(5, width, 3, bias=None)
        self.widen = nn.ModuleList(Convolution(width, width, 3) for _ in range(depth))
        self.encode = nn.ModuleList(Convolution(width, width, 3) for _ in range(depth))
        self.upscale = Convolution(width, 2, 1, gain=0)
        self.velocities = Convolution(2, width, 3, bias=None)
        self.wells = Stem(4, width, stride, bias=None)
        self.gates = nn.ModuleList(Convolution(width, width, 1, bias=1.0) for _ in range(depth + 1))
        self.decode = nn.ModuleList(Convolution(width, width, 3, bias=None) for _ in range(depth))
        self.last = Convolution(width, 3 * stride**2, 1, bias=None, gain=0)

    def mixed_precision(self) -> "Multiscale":
        """Convolve in bfloat16 if the CPU has it. The convolutions give only corrections, so three digits suffice."""
        self.fast = self.last.weight.is_cpu and torch.cpu._is_avx512_bf16_supported()
        return self

    def forward(self, g: Tensor, problem: Problem, drop: Callable[[Tensor], Tensor] | None = None) -> Tensor:
        parts = self.anatomy(g, problem, drop)
        return self.assemble(parts, self.last(parts.features))

    def assemble(self, parts: Anatomy, corrections: Tensor) -> Tensor:
        return parts.grid.finish(
            torch.addcmul(parts.base, parts.gain, self.unfold(corrections, parts.base)), parts.scale
        )

    def unfold(self, coarse: Tensor, like: Tensor) -> Tensor:
        """(n, 3 × stride², y, x) on the nodes of the solve → (n, 3, y, x) with the shape and precision of `like`."""
        fine = nn.functional.pixel_shuffle(coarse, self.stride)[:, :, : like.shape[2], : like.shape[3]]
        return fine.to(like.dtype, memory_format=torch.contiguous_format)

    def anatomy(self, g: Tensor, problem: Problem, drop: Callable[[Tensor], Tensor] | None = None) -> Anatomy:
        self.check(problem)
        exact = self.last.weight.dtype
        dtype = torch.bfloat16 if self.fast else exact
        grid, (g, scale) = volumes(problem, self.stride, exact, g.device), centre(g, exact)
        shape, h = grid.free.shape, math.sqrt(math.prod(problem.grid.spacing))
        drop = drop or (lambda x: nn.functional.dropout2d(x, self.dropout, self.training))

        # The encoder sees differences of ln K and the kind of each side, but no level and no position.
        steps = [g.diff(dim=2), g.diff(dim=1)]
        if self.stride == 1:  # at a sharp contact the flow depends on (K₁ − K₂)/(K₁ + K₂)
            steps = [step / 4 for step in steps] + [(step / 2).tanh() for step in steps]
        features = self.stems[problem.grid.at](steps, shape, dtype)
        features = silu(features + self.layout(layout(grid).to(dtype)))
        for widen, encode in zip(self.widen, self.encode, strict=True):
            features = features + encode(drop(silu(widen(features))))

        (gx, gy), correction = grid.on_faces(g), 0.3 * self.upscale(features).to(exact)
        gx, gy = gx + correction[:, 0, :, :-1], gy + correction[:, 1, :-1]
        p, vx, vy = grid.flow(gx.clamp(-MAX_LOG, MAX_LOG).exp(), gy.clamp(-MAX_LOG, MAX_LOG).exp(), scale)

        z = self.velocities(interleave([vx, vy], shape, dtype).permute(0, 3, 1, 2))
        z = (z + self.wells(list(grid.corner_sources * (2 / h)), shape, dtype)) * self.gates[0](features)
        for decode, gate in zip(self.decode, self.gates[1:], strict=True):
            z = torch.addcmul(z, drop(decode(z)), gate(features))

        # Along a layer u follows K, and across one it ignores K: √K is the first guess between the two.
        g = on_nodes(g, problem)
        smooth = grid.prolong(grid.restrict(g))
        root = ((g - smooth) / 2).exp()
        base = grid.to_nodes(p, vx, vy)
        base[:, 1:] *= root[:, None]
        if self.stride == 1:  # the flow beside a tight node must not count as flow through it
            smooth = nn.functional.max_pool2d(smooth, 5, stride=1, padding=2)
        gain = torch.stack([h * (-smooth).exp(), root, root], dim=1) * (OUTPUT_GAIN * grid.open)
        return Anatomy(base, gain, z, scale, grid)


def layout(grid: Volumes) -> Tensor:
    """Maps (1, 5, y, x) of walls, fixed sides, the cells' aspect ratio, and a last column or row of half width."""
    problem, ones = grid.problem, torch.ones_like(grid.free)
    half_column = pad(0 * ones[:, 1:], (0, 1), value=problem.grid.cells[0] % grid.stride)
    half_row = pad(0 * ones[1:], (0, 0, 0, 1), value=problem.grid.cells[1] % grid.stride)
    aspect = ones * math.log(problem.grid.spacing[0] / problem.grid.spacing[1])
    return torch.stack([*grid.kinds, aspect, half_column, half_row], dim=2)[None].permute(0, 3, 1, 2)
