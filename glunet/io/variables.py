"""The arrays of a command's output under the names that GeoTIFF and netCDF files give them."""

from collections.abc import Callable, Mapping

import numpy as np

from glunet.core.grid import Grid
from glunet.core.problem import CHANNELS
from glunet.core.solution import in_cells

Write = Callable[[int, dict[str, np.ndarray]], None]  # a batch, and the place of its first field

FLOWS = "output", "std", "lower", "upper"  # each is (n, 3, y, x)
SOFTWARE = "glunet"

# What each is, and its unit. With units of both length and time, K is a hydraulic conductivity and p a head.
VARIABLES = {
    "K": ("permeability", "{length} {time}-1"),
    "p": ("pressure", "{length}"),
    "ux": ("velocity along x", "{length} {time}-1"),
    "uy": ("velocity along y", "{length} {time}-1"),
    "cell_pressure": ("mean pressure in the cell", "{length}"),
    "flux_x": ("volume per time and thickness through the face, along x", "{length}2 {time}-1"),
    "flux_y": ("volume per time and thickness through the face, along y", "{length}2 {time}-1"),
    "well_pressure": ("mean pressure in the well", "{length}"),
    "estimated_error": ("the surrogate's relative velocity error", "1"),
    "unfamiliar": ("unlike the training data", "1"),
    "solved": ("answered by finite elements", "1"),
}
STATISTICS = {"std": "standard deviation", "lower": "lower end of the interval", "upper": "upper end of the interval"}


def of(batch: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each has the fields on its first axis. A prediction gets its cells' pressure from the nodes."""
    arrays = {"cell_pressure": in_cells(batch["output"][:, 0]), "K": batch["input"][:, 0]}
    for name, values in batch.items():
        if name in FLOWS:
            ending = "" if name == "output" else f"_{name}"
            arrays |= {f"{channel}{ending}": values[:, i] for i, channel in enumerate(CHANNELS)}
        elif name != "input":
            arrays[name] = values
    return arrays


def attributes(name: str, grid: Grid) -> dict[str, str]:
    """CF's `long_name`, and `units` where they are known."""
    quantity, _, statistic = name.rpartition("_")
    about, unit = VARIABLES[quantity if statistic in STATISTICS else name]
    described = {"long_name": f"{STATISTICS[statistic]} of the {about}" if statistic in STATISTICS else about}
    if unit == "1" or (grid.units.length and grid.units.time):
        described["units"] = unit.format_map(grid.units.given())
    return described
