"""From a flow on split cells, factor × factor of them, back to the whole cells."""

import numpy as np
from numpy.polynomial import legendre

from glunet.datagen.solvers.flows import Flow, velocity_from
from glunet.datagen.solvers.medium import Medium


def coarsened(flow: Flow, factor: int) -> Flow:
    """The nodes that both grids share keep their values."""
    if factor == 1:
        return flow
    ny, nx = (n // factor for n in flow["cell_pressure"].shape)
    return flow | {
        "output": flow["output"][:, ::factor, ::factor].copy(),
        "cell_pressure": flow["cell_pressure"].reshape(ny, factor, nx, factor).mean(axis=(1, 3)),
        "flux_x": flow["flux_x"][:, ::factor].reshape(ny, factor, nx + 1).sum(axis=1),
        "flux_y": flow["flux_y"][::factor].reshape(ny + 1, nx, factor).sum(axis=2),
    }


def projected(flow: Flow, factor: int, medium: Medium, degree: int) -> Flow:
    """As `coarsened`, but with the velocity as elements on the whole cells of `medium` would hold it.

    At a sharp contact the velocity at a point is a spike, or singular. This one is a polynomial along each whole face,
    fitted to the fluxes through its parts, and so means the same whether or not the cells were split.
    """
    if factor == 1 or flow["dry"]:
        return coarsened(flow, factor)
    (ny, nx), (hx, hy) = medium.grid.cell_shape, medium.grid.spacing
    order = min(degree, factor) - 1
    middles = (2 * np.arange(factor) + 1) / factor - 1
    to_ends = legendre.legvander([-1, 1], order) @ np.linalg.pinv(legendre.legvander(middles, order))
    ux = np.einsum("ep,ypx->eyx", to_ends, flow["flux_x"][:, ::factor].reshape(ny, factor, nx + 1)) * factor / hy
    uy = np.einsum("ep,yxp->eyx", to_ends, flow["flux_y"][::factor].reshape(ny + 1, nx, factor)) * factor / hx
    corners = np.stack([ux[:, :, :-1], ux[:, :, 1:]], axis=1), np.stack([uy[:, :-1], uy[:, 1:]], axis=0)
    whole = coarsened(flow, factor)
    whole["output"][1:] = velocity_from(np.array(corners), whole["cell_pressure"], medium.aquifer)
    return whole
