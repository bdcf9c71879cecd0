"""One field's arrays as a solver gives them, and the solution that many make."""

import numpy as np

from glunet.core.arrays import mean_at_nodes
from glunet.core.inactive import Aquifer
from glunet.core.problem import Problem
from glunet.core.solution import ARRAYS, Solution

Flow = dict[str, np.ndarray]  # the ARRAYS of a solution, for one field


def dry_flow(problem: Problem) -> Flow:
    ny, nx = problem.grid.cell_shape
    shapes = {
        "output": (3, ny + 1, nx + 1),
        "cell_pressure": (ny, nx),
        "flux_x": (ny, nx + 1),
        "flux_y": (ny + 1, nx),
        "well_pressure": (len(problem.wells),),
        "budget": (len(problem.budget_names),),
    }
    return {name: np.full(shape, np.nan) for name, shape in shapes.items()} | {"dry": np.array(True)}


def velocity_from(corners: np.ndarray, cell_pressure: np.ndarray, aquifer: Aquifer) -> np.ndarray:
    """u (…, 2, y, x) at the nodes, from q = b u (…, 2, 2, 2, cell y, cell x) at the corners of the free cells."""
    arrays = aquifer.problem.arrays
    if not aquifer.problem.simple:
        thickness = np.where(aquifer.free, arrays.thickness(cell_pressure), np.inf)
        corners = corners / thickness[..., None, None, None, :, :]
    return mean_at_nodes(corners, aquifer.free)


def stacked(problem: Problem, K: np.ndarray, flows: list[Flow]) -> Solution:
    """The flows as one solution. The maximum principle takes off what overshoot is left."""
    arrays = {name: np.array([flow[name] for flow in flows]) for name in ARRAYS}
    problem.arrays.impose(arrays["output"][:, 0])
    for name in "cell_pressure", "well_pressure":
        np.clip(arrays[name], *problem.arrays.pressure_bounds, out=arrays[name])
    return Solution(problem, K, **arrays)
