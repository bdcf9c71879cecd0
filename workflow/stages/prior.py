"""From a case's `field` and its measurements to the prior; and for a site, from its files to the problem."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from glunet.core.errors import InputError
from glunet.core.grid import Grid
from glunet.core.inactive import Aquifer
from glunet.core.limits import LARGEST_MEAN, SMALLEST_MEAN
from glunet.core.problem import Problem, in_words
from glunet.core.settings import FieldSettings, MeasurementSettings, Provenance
from glunet.datagen.fields.prior import Prior
from glunet.io import crs
from glunet.io.readers import formats
from glunet.workflow.stages.demands import check_demands


def write_prior(
    grid: Grid,
    field: FieldSettings,
    reading: MeasurementSettings | None,
    default_wells: bool,
    output: Path,
    provenance: Provenance,
    measurements: Path | None = None,
    mean_map: Any = None,
    site: Mapping[str, Any] | None = None,
    demands: Any = None,
) -> None:
    """A `site` gives the grid. Readers are imported by name, so that a case without files does not depend on them."""
    crs.check(grid.crs, grid.units.length)
    problem, mean = Problem.of(grid, ()), None
    if site:
        site, own_K = import_module(formats.SITE).with_model(site)
        problem = import_module(formats.SITE).problem(site)
        grid = problem.grid
        Aquifer.of(np.ones(grid.field_shape), problem)
        check_demands(demands, problem)
        field.check_terms(grid)
        if own_K is not None and field.mean is None:
            mean = np.log(np.where(own_K > 0, own_K, np.nan))
    if mean_map is not None:
        mean = _read_mean(mean_map, problem)

    ny, nx = grid.field_shape
    understood = [f"Random fields on {ny}×{nx} {grid.at} (y×x)", grid.extent]
    if mean is not None:
        understood.append(f"a mean that gives K from {np.exp(np.nanmin(mean)):.3g} to {np.exp(np.nanmax(mean)):.3g}")
    rows, errors = None, 0.0
    if measurements:
        rows, errors = import_module(formats.MEASUREMENTS).read_measurements(measurements, reading)
        low, high = rows[:, 2].min(), rows[:, 2].max()
        understood.append(f"{len(rows):,} measurements of K from {low:.3g} to {high:.3g} in {measurements}")
    print("; ".join([*understood, in_words(problem, default_wells)]) + ".", flush=True)
    Prior.build(field, grid, rows, errors, mean).save(output, provenance, problem if site else None, rows)


def _read_mean(entry: Any, problem: Problem) -> np.ndarray:
    active = problem.arrays.active
    mean = import_module(formats.SITE).cell_values("field.mean", entry, problem.grid, active)
    if len(cells := np.flatnonzero(active & ~((mean >= SMALLEST_MEAN) & (mean <= LARGEST_MEAN)))):
        value = mean.flat[cells[0]]
        fault = "has no data. Fill it" if np.isnan(value) else f"is {value:g}. Give ln K, and not K"
        raise InputError(f"field.mean: at {problem.grid.place_of_cell(cells[0])}, in the aquifer, it {fault}.")
    # No map of ln K lies just above zero throughout, but one of K in m/s does.
    named_K = isinstance(entry, Mapping) and entry.get("key", "").lower() in ("k", "kx", "k11", "hk", "input")
    if named_K or 0 < mean[active].min() <= mean[active].max() < 0.1:
        raise InputError("field.mean: this seems to be a map of K. Give one of ln K, the natural logarithm.")
    return np.where(active, mean, np.nan)
