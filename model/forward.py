"""A network as a forward model, which stands wherever a solver can."""

import numpy as np
import torch

from glunet.core.inactive import active_cells, finite_log
from glunet.core.problem import Problem
from glunet.core.solution import Solution
from glunet.io import dataset
from glunet.model.networks.network import Network, batch_size


class NetworkModel:
    """K (n, y, x) → Solution, in the precision of K or of the problem's data sets, whichever is wider."""

    def __init__(self, network: Network, problem: Problem) -> None:
        network.check(problem)
        self.network, self.problem = network.eval(), problem

    def supports(self, problem: Problem) -> bool:
        return self.network.objection(problem) is None

    @torch.inference_mode()
    def __call__(self, K: np.ndarray) -> Solution:
        problem = self.problem
        dtype = np.promote_types(K.dtype, dataset.precision(problem))
        output = np.empty((len(K), 3, *problem.grid.node_shape), dtype)
        size = batch_size(self.network, problem)
        for start in range(0, len(K), size):
            log_K = torch.from_numpy(finite_log(K[start : start + size].astype(dtype, copy=False)))
            output[start : start + size] = self.network(log_K.to(self.network.device), problem).cpu().numpy()
        problem.arrays.impose(output[:, 0])
        if not K.all():
            outside = ~_touched_nodes(active_cells(K, problem.grid))
            output[:, 0][outside] = np.nan
            output[:, 1:] *= ~outside[:, None]
        return Solution(problem, K, output)


def _touched_nodes(cells: np.ndarray) -> np.ndarray:
    """From a mask (n, y, x) of cells to one of their corners."""
    padded = np.pad(cells, [(0, 0), (1, 1), (1, 1)])
    return padded[:, :-1, :-1] | padded[:, :-1, 1:] | padded[:, 1:, :-1] | padded[:, 1:, 1:]
