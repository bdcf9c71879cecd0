"""A network as a forward model, which stands wherever a solver can."""

import numpy as np
import torch
from torch import Tensor

from glunet.core.inactive import active_cells, finite_log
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

    def supports(self, problem: Problem) -> bool:
        return self.network.objection(problem) is None

    @torch.inference_mode()
    def __call__(self, K: np.ndarray) -> Solution:
        problem = self.problem
        output = np.empty((len(K), 3, *problem.grid.node_shape), _precision(K, problem))
        size = batch_size(self.network, problem)
        for start in range(0, len(K), size):
            log_K = network_input(K[start : start + size], problem).to(self.network.device)
            output[start : start + size] = self.network(log_K, problem).cpu().numpy()
        problem.arrays.impose(output[:, 0])
        if not K.all():
            self._keep_to_aquifer(output, K)
        return Solution(problem, K, output)

    def _keep_to_aquifer(self, output: np.ndarray, K: np.ndarray) -> None:
        cells = np.pad(active_cells(K, self.problem.grid), [(0, 0), (1, 1), (1, 1)]).astype(np.uint8)
        touching = cells[:, :-1, :-1] + cells[:, :-1, 1:] + cells[:, 1:, :-1] + cells[:, 1:, 1:]  # at each node
        np.copyto(output, 0, where=touching[:, None] == 0)
        p = output[:, 0]
        if self.problem.arrays.closed:  # ∫p = 0 holds over the aquifer alone
            p -= np.average(p, axis=(1, 2), weights=touching, keepdims=True)
        p[touching == 0] = np.nan


def network_input(K: np.ndarray, problem: Problem) -> Tensor:
    """A finite ln K, in a precision that can hold the answer."""
    return torch.from_numpy(finite_log(K.astype(_precision(K, problem), copy=False)))


def _precision(K: np.ndarray, problem: Problem) -> np.dtype:
    return np.promote_types(K.dtype, dataset.precision(problem))
