"""A trained network bound to a problem, for use inside other torch programs."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from glunet.core.errors import InputError
from glunet.core.grid import At
from glunet.core.problem import for_field
from glunet.io import site
from glunet.model.networks.network import Network


class Flow(nn.Module):
    """ln K (y, x) or (n, y, x) → p, ux, uy as (3, y, x) or (n, 3, y, x). The weights start frozen."""

    def __init__(self, network: Network, problem: Mapping[str, Any], at: At | None) -> None:
        super().__init__()
        self.network = network.requires_grad_(False)
        self.problem, _ = site.with_model(problem)
        self.at = at

    def forward(self, log_K: Tensor) -> Tensor:
        if log_K.ndim not in (2, 3):
            raise InputError(f"ln K has the shape {tuple(log_K.shape)}. Give (y, x) or (n, y, x).")
        shape = log_K.shape[-2], log_K.shape[-1]
        flow = self.network(log_K.reshape(-1, *shape), site.problem(for_field(self.problem, shape, self.at)))
        return flow[0] if log_K.ndim == 2 else flow
