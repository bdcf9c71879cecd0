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
from torch.nn.functional import conv2d, silu

from glunet.core.problem import Problem
from glunet.model.catalogue import NETWORKS
from glunet.model.networks.network import Network
from glunet.model.volumes import Volumes, centre, on_nodes, volumes

MAX_LOG = 40.0  # only keeps K on the faces from overflowing: no accepted field has such a contrast
FACE_GAIN = 0.3
OUTPUT_GAIN = 0.25

Dropout = Callable[[Tensor], Tensor]


class Convolution(nn.Module):
    """Zero-padded and channels-last, in the precision of its input. Muon wants the weight stored as a matrix."""

    def __init__(self, inputs: int, outputs: int, size: int, bias: float | None = 0.0, gain: float = 0.7) -> None:
        super().__init__()
        self.size = size
        fan_in = size * size * inputs
        self.weight = nn.Parameter(gain * torch.randn(outputs, fan_in) / math.sqrt(fan_in))
        self.bias = None if bias is None else nn.Parameter(torch.full((outputs,), bias))

    def forward(self, x: Tensor) -> Tensor:
        return self._convolve(x, self.size, stride=1, padding=self.size // 2)

    def _convolve(
        self, x: Tensor, columns: int, stride: int | tuple[int, int], padding: int | tuple[int, int]
    ) -> Tensor:
        kernel = self.weight.to(x.dtype).view(len(self.weight), self.size, columns, -1)  # (output, y, x, input)
        bias = None if self.bias is None else self.bias.to(x.dtype)
        return conv2d(x, kernel.permute(0, 3, 1, 2), bias, stride, padding)


class Stem(Convolution):
    """From maps (n, y, x) on the problem's grid to features on the nodes of the solve: 6×6 at stride 2, or 5×5."""

    def __init__(self, inputs: int, outputs: int, stride: int, bias: float | None = 0.0) -> None:
        super().__init__(inputs, outputs, 4 + stride, bias)
        self.stride = stride

    def forward(self, maps: list[Tensor], shape: torch.Size, dtype: torch.dtype) -> Tensor:  # type: ignore[override]
        # Reading neighbouring columns as channels costs no copy, and fills the vector registers better.
        stride = self.stride
        ny, nx = shape
        fine = interleave(maps, (stride * ny, stride * nx), dtype)
        folded = fine.view(len(fine), stride * ny, nx, stride * len(maps)).permute(0, 3, 1, 2)
        return self._convolve(folded, self.size // stride, stride=(stride, 1), padding=(2, 2 // stride))


def interleave(maps: list[Tensor], shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
    """Maps (n, y, x) as the channels of (n, *shape, channel), with zeros where they fall short."""
    x = maps[0].new_zeros((len(maps[0]), *shape, len(maps)), dtype=dtype)
    for channel, values in enumerate(maps):
        x[:, : values.shape[1], : values.shape[2], channel] = values.to(dtype)
    return x


class LastLayerInput(NamedTuple):
    """The output is base + gain × (last layer of `features`, unfolded to the fine grid), with p then unscaled."""

    base: Tensor  # (n, 3, y, x): the coarse solution on the problem's nodes
    gain: Tensor  # (n, 3, y, x)
    features: Tensor  # (n, width, y, x) on the nodes of the solve
    scale: Tensor  # (n, 1, 1): the geometric mean of K
    grid: Volumes


class Multiscale(Network):
    """`depth` counts the residual blocks of the encoder, and of the decoder. `dropout` drops channels in training.

    With `stride` 1 the solve is on the full grid: slower, but it keeps channels and layers that are one cell thick.
    """

    entry = NETWORKS["multiscale"]

    def __init__(self, width: int = 16, depth: int = 1, stride: int = 2, dropout: float = 0.0) -> None:
        super().__init__()
        self.stride = stride
        self.dropout = dropout
        self.in_bfloat16 = False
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
        self.in_bfloat16 = self.last.weight.is_cpu and torch.cpu._is_avx512_bf16_supported()
        return self

    def forward(self, log_K: Tensor, problem: Problem, drop: Dropout | None = None) -> Tensor:
        parts = self.backbone(log_K, problem, drop)
        return self.assemble(parts, self.last(parts.features))

    def assemble(self, parts: LastLayerInput, corrections: Tensor) -> Tensor:
        output = torch.addcmul(parts.base, parts.gain, self.unfold(corrections, parts.base))
        return parts.grid.unscale(output, parts.scale)

    def unfold(self, coarse: Tensor, like: Tensor) -> Tensor:
        """(n, 3 × stride², y, x) on the nodes of the solve → (n, 3, y, x) with the shape and precision of `like`."""
        fine = nn.functional.pixel_shuffle(coarse, self.stride)[:, :, : like.shape[2], : like.shape[3]]
        return fine.to(like.dtype, memory_format=torch.contiguous_format)

    def backbone(self, log_K: Tensor, problem: Problem, drop: Dropout | None = None) -> LastLayerInput:
        """All but the last layer."""
        self.check(problem)
        dtype = self.last.weight.dtype
        grid = volumes(problem, self.stride, dtype, log_K.device)
        log_K, scale = centre(log_K, dtype)
        cell_size = math.sqrt(math.prod(problem.grid.spacing))
        drop = drop or (lambda x: nn.functional.dropout2d(x, self.dropout, self.training))

        encoded = self._encode(log_K, grid, drop)
        correction = FACE_GAIN * self.upscale(encoded).to(dtype)
        log_kx, log_ky = grid.on_faces(log_K)
        kx = (log_kx + correction[:, 0, :, :-1]).clamp(-MAX_LOG, MAX_LOG).exp()
        ky = (log_ky + correction[:, 1, :-1]).clamp(-MAX_LOG, MAX_LOG).exp()
        p, vx, vy = grid.flow(kx, ky, scale)
        decoded = self._decode(vx, vy, grid.corner_sources * (2 / cell_size), encoded, drop)

        # Along a layer u follows K, and across one it ignores K: √K is the first guess between the two.
        log_K = on_nodes(log_K, problem)
        smooth = grid.prolong(grid.restrict(log_K))
        velocity_gain = ((log_K - smooth) / 2).exp()
        base = grid.to_nodes(p, vx, vy)
        base[:, 1:] *= velocity_gain[:, None]
        if self.stride == 1:  # the flow beside a tight node must not count as flow through it
            smooth = nn.functional.max_pool2d(smooth, 5, stride=1, padding=2)
        pressure_gain = cell_size * (-smooth).exp()  # Darcy's law: the drop that a unit velocity makes over a cell
        gain = torch.stack([pressure_gain, velocity_gain, velocity_gain], dim=1) * (OUTPUT_GAIN * grid.open)
        return LastLayerInput(base, gain, decoded, scale, grid)

    def _encode(self, log_K: Tensor, grid: Volumes, drop: Dropout) -> Tensor:
        """It sees differences of ln K and the kind of each side, but no level and no position."""
        dtype = torch.bfloat16 if self.in_bfloat16 else log_K.dtype
        jumps = [log_K.diff(dim=2), log_K.diff(dim=1)]
        if self.stride == 1:  # at a sharp contact the flow depends on (K₁ − K₂)/(K₁ + K₂)
            jumps = [jump / 4 for jump in jumps] + [(jump / 2).tanh() for jump in jumps]
        features = self.stems[grid.problem.grid.at](jumps, grid.free.shape, dtype)
        features = silu(features + self.layout(layout(grid).to(dtype)))
        for widen, encode in zip(self.widen, self.encode, strict=True):
            features = features + encode(drop(silu(widen(features))))
        return features

    def _decode(self, vx: Tensor, vy: Tensor, sources: Tensor, encoded: Tensor, drop: Dropout) -> Tensor:
        """Linear in the velocities on the faces and in the sources, and gated by the encoder's features."""
        shape = encoded.shape[2:]
        velocities = interleave([vx, vy], shape, encoded.dtype).permute(0, 3, 1, 2)
        z = self.velocities(velocities) + self.wells(list(sources), shape, encoded.dtype)
        z = z * self.gates[0](encoded)
        for decode, gate in zip(self.decode, self.gates[1:], strict=True):
            z = torch.addcmul(z, drop(decode(z)), gate(encoded))
        return z


def layout(grid: Volumes) -> Tensor:
    """Maps (1, 5, y, x) of walls, fixed sides, the cells' aspect ratio, and a last column or row of half width."""
    nx, ny = grid.problem.grid.cells
    hx, hy = grid.problem.grid.spacing
    aspect = torch.full_like(grid.free, math.log(hx / hy))
    half_column = torch.zeros_like(grid.free)
    half_column[:, -1] = nx % grid.stride
    half_row = torch.zeros_like(grid.free)
    half_row[-1] = ny % grid.stride
    channels_last = torch.stack([grid.walls, grid.fixed, aspect, half_column, half_row], dim=2)
    return channels_last[None].permute(0, 3, 1, 2)
