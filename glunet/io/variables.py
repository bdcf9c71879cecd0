"""The arrays of a command's output under the names that GeoTIFF and netCDF files give them."""

from collections.abc import Callable, Mapping

import numpy as np

from glunet.core.grid import Grid
from glunet.core.inactive import active_cells
from glunet.core.problem import CHANNELS, Problem
from glunet.core.solution import in_cells

Write = Callable[[int, dict[str, np.ndarray]], None]  # a batch, and the place of its first field

NODAL = "output", "std", "lower", "upper"  # each is (n, 3, y, x)
SOFTWARE = "glunet"
RATE = "{length}3 {time}-1"

# What each is, and its unit. With units of both length and time, K is a hydraulic conductivity and p a head.
VARIABLES = {
    "K": ("permeability", "{length} {time}-1"),
    "p": ("pressure", "{length}"),
    "ux": ("velocity along x", "{length} {time}-1"),
    "uy": ("velocity along y", "{length} {time}-1"),
    "cell_pressure": ("mean pressure in the cell", "{length}"),
    "flux_x": ("volume per time through the face, along x", RATE),
    "flux_y": ("volume per time through the face, along y", RATE),
    "well_pressure": ("mean pressure in the well", "{length}"),
    "budget": ("net inflow from the feature", RATE),
    "dry": ("the water table fell to the bottom", "1"),
    "estimated_error": ("the surrogate's relative velocity error", "1"),
    "unfamiliar": ("unlike the training data", "1"),
    "solved": ("answered by the solver", "1"),
}
STATISTICS = {"std": "standard deviation", "lower": "lower end of the interval", "upper": "upper end of the interval"}
VARIABLES |= {
    f"{channel}_{ending}": (f"{statistic} of the {VARIABLES[channel][0]}", VARIABLES[channel][1])
    for channel in CHANNELS
    for ending, statistic in STATISTICS.items()
}


def of(batch: Mapping[str, np.ndarray], grid: Grid) -> dict[str, np.ndarray]:
    """Each has the fields on its first axis. A prediction gets its cells' pressure from the nodes."""
    K = batch["input"][:, 0]
    arrays = {"cell_pressure": np.where(active_cells(K, grid), in_cells(batch["output"][:, 0]), np.nan), "K": K}
    for name, values in batch.items():
        if name in NODAL:
            ending = "" if name == "output" else f"_{name}"
            arrays |= {f"{channel}{ending}": values[:, i] for i, channel in enumerate(CHANNELS)}
        elif name != "input":
            arrays[name] = values
    return arrays


def attributes(name: str, problem: Problem) -> dict[str, str]:
    """CF's `long_name`, and `units` where they are known."""
    (about, unit), grid = VARIABLES[name], problem.grid
    if unit == RATE and not problem.arrays.has_thickness:
        about, unit = about.replace("per time", "per time and thickness"), "{length}2 {time}-1"
    described = {"long_name": about}
    if unit == "1" or (grid.units.length and grid.units.time):
        described["units"] = unit.format_map(grid.units.given())
    return described


def unit(name: str, problem: Problem) -> str:
    """Empty where it is not known."""
    return attributes(name, problem).get("units", "")
