"""A network as a forward model, which stands wherever a solver can."""

import numpy as np
import torch
from torch import Tensor

from glunet.core.arrays import cells_at_nodes
from glunet.core.errors import InputError
from glunet.core.inactive import Aquifer, finite_log
from glunet.core.problem import Problem
from glunet.core.solution import Solution
from glunet.io import dataset
from glunet.model.networks.network import Network, batch_size


class NetworkModel:
    """K (n, y, x) → Solution, in the precision of K or of the problem's data sets, whichever is wider."""

    def __init__(self, network: Network, problem: Problem) -> None:
        network.check(problem)
        self.network = network.eval()
        self.problem = problem
        if not self.supports(problem):
            raise InputError(f"models: {type(network).__name__} was trained on another problem. Use multiscale.")

    def supports(self, problem: Problem) -> bool:
        return self.network.objection(problem) is None and self.network.tied_to in (None, problem)

    def on(self, problem: Problem) -> "NetworkModel":
        return NetworkModel(self.network, problem)

    @torch.inference_mode()
    def __call__(self, K: np.ndarray) -> Solution:
        problem = self.problem
        output = np.empty((len(K), 3, *problem.grid.node_shape), _precision(K, problem))
        size = batch_size(self.network, problem)
        for start in range(0, len(K), size):
            log_K = network_input(K[start : start + size], problem).to(self.network.device)
            output[start : start + size] = self.network(log_K, problem).cpu().numpy()
        problem.arrays.impose(output[:, 0])
        for i in np.flatnonzero(~K.all(axis=(1, 2))):
            _keep_to_aquifer(output[i], Aquifer.of(K[i], problem))
        return Solution(problem, K, output)


def network_input(K: np.ndarray, problem: Problem) -> Tensor:
    """A finite ln K, in a precision that can hold the answer."""
    return torch.from_numpy(finite_log(K.astype(_precision(K, problem), copy=False)))


def _keep_to_aquifer(flow: np.ndarray, aquifer: Aquifer) -> None:
    """Give one field's flow (3, y, x) the solver's conventions."""
    p = flow[0]
    for region in aquifer.closed:  # ∫p = 0 over each
        weights = cells_at_nodes(aquifer.regions == region)
        p[weights > 0] -= np.average(p, weights=weights)
    outside = cells_at_nodes(aquifer.active) == 0
    p[outside] = np.nan
    flow[1:, outside] = 0


def _precision(K: np.ndarray, problem: Problem) -> np.dtype:
    return np.promote_types(K.dtype, dataset.precision(problem))
