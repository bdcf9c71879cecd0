"""The water budget of a solution: the net inflow from each of a problem's `budget_names`."""

import numpy as np

from glunet.core.grid import ALONG, SIDES
from glunet.core.inactive import Aquifer


def budget(aquifer: Aquifer, flux_x: np.ndarray, flux_y: np.ndarray, leakage: np.ndarray) -> np.ndarray:
    """(n, name), from the fluxes through the faces, and the inflow (n, entry) of the aquifer's leaks."""
    problem, free = aquifer.problem, aquifer.free
    place = {name: i for i, name in enumerate(problem.budget_names)}
    inflow = np.zeros((len(flux_x), len(place)))
    for side in problem.sides:
        axis, end = divmod(index := SIDES.index(side.side), 2)
        inflow[:, place[side.side]] = (1 - 2 * end) * (flux_x, flux_y)[axis][ALONG[index]].sum(axis=1)
    for name, well in zip(problem.well_names, problem.wells, strict=True):
        inflow[:, place[name]] += well.rate
    if "recharge" in place:
        inflow[:, place["recharge"]] = problem.arrays.recharge[free].sum()
    np.add.at(inflow.T, aquifer.leaks.feature, leakage.T)

    rows, columns = aquifer.fixed.nonzero()
    outflow = flux_x[:, rows, columns + 1] - flux_x[:, rows, columns]
    outflow += flux_y[:, rows + 1, columns] - flux_y[:, rows, columns]
    np.add.at(inflow.T, problem.arrays.fixed_feature[rows, columns], outflow.T)
    return inflow
