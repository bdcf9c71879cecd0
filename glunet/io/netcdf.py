"""Fields and their flows as netCDF by the CF conventions. x and y are the cells' centres."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from netCDF4 import Dataset

from glunet.core.errors import InputError
from glunet.core.grid import Grid
from glunet.core.problem import CHANNELS, Problem
from glunet.io import crs, files, overwriting, variables


@contextmanager
def writer(
    path: Path, problem: Problem, numbers: Sequence[int], settings: Mapping[str, Any]
) -> Iterator[variables.Write]:
    """`numbers` are those of the fields in their own file."""
    if overwriting.holds_something(path) and not _is_ours(path):
        raise overwriting.in_the_way(path)

    @contextmanager
    def writing() -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:  # the library hides the system's reason
            raise InputError(f"{path}: writing failed ({error}). Check that the disk has room.") from None

    def write(start: int, batch: Mapping[str, np.ndarray]) -> None:
        with writing():
            for name, values in variables.of(batch, problem.grid).items():
                if not values.size:  # there are no wells
                    continue
                if name not in file.variables:
                    _add_variable(file, name, values, problem)
                file[name][start : start + len(values)] = values

    with files.atomic(path) as scratch:
        file = Dataset(scratch.absolute(), "w")
        try:
            with writing():
                file.setncatts({"Conventions": "CF-1.8", "source": variables.SOFTWARE})
                file.setncatts({"format_version": np.int32(files.FORMAT_VERSION), "settings": json.dumps(settings)})
                file.problem = json.dumps(problem.to_config())
                _add_coordinates(file, problem.grid, numbers)
            yield write
        except BaseException:
            with suppress(RuntimeError):
                file.close()
            raise
        with writing():
            file.close()


def _is_ours(path: Path) -> bool:
    """xarray copies attributes into what a user derives from our file, but that has other variables."""
    with suppress(OSError), Dataset(path.absolute()) as file:
        names = file.variables.keys() - {"crs", "x", "y", "x_node", "y_node", "well_name", "feature_name"}
        always = {"realization", "cell_pressure", "K", *CHANNELS}
        return getattr(file, "source", "") == variables.SOFTWARE and always <= names <= {*always, *variables.VARIABLES}
    return False


def _add_coordinates(file: Dataset, grid: Grid, numbers: Sequence[int]) -> None:
    def add(name: str, values: np.ndarray, **attributes: str) -> None:
        file.createDimension(name, len(values))
        variable = file.createVariable(name, values.dtype, (name,))
        variable[:] = values
        variable.setncatts(attributes)

    add("realization", np.array(numbers, np.int32), standard_name="realization")
    unit = crs.length_unit(grid.crs) if grid.crs else grid.units.length
    for axis, name in enumerate("xy"):
        nodes = np.linspace(*grid.span(axis), grid.cells[axis] + 1)
        about = {"axis": name.upper(), "standard_name": f"projection_{name}_coordinate"} | (
            {"units": unit} if unit else {}
        )
        add(name, (nodes[:-1] + nodes[1:]) / 2, **about)
        add(f"{name}_node", nodes, **about)
    if grid.crs:
        file.createVariable("crs", np.int32).setncatts(crs.parse(grid.crs).to_cf())


def _add_variable(file: Dataset, name: str, values: np.ndarray, problem: Problem) -> None:
    grid, dimensions, attributes = problem.grid, ["realization"], variables.attributes(name, problem)
    if values.ndim == 2:
        axis, labels = ("feature", problem.budget_names) if name == "budget" else ("well", problem.well_names)
        dimensions.append(file.createDimension(axis, len(labels)).name)
        file.createVariable(f"{axis}_name", str, (axis,))[:] = np.array(labels, object)
        attributes["coordinates"] = f"{axis}_name"
    if values.ndim == 3:
        sizes = zip("yx", values.shape[1:], grid.cell_shape, strict=True)
        dimensions += [axis if size == cells else f"{axis}_node" for axis, size, cells in sizes]
        if values.shape[1:] == grid.node_shape:
            attributes["location"] = "node"
        if grid.crs:
            attributes["grid_mapping"] = "crs"
    flag = values.dtype == bool
    variable = file.createVariable(name, np.int8 if flag else float, dimensions, fill_value=False if flag else np.nan)
    variable.setncatts(attributes)
