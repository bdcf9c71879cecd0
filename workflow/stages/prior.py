"""From a case's `field` and its measurements to the prior."""

from importlib import import_module
from pathlib import Path

from glunet.core.grid import Grid
from glunet.core.problem import wells_in_words
from glunet.core.settings import FieldSettings, MeasurementSettings, Provenance
from glunet.datagen.fields.prior import Prior
from glunet.io import crs
from glunet.io.readers import formats


def write_prior(
    grid: Grid,
    field: FieldSettings,
    reading: MeasurementSettings | None,
    default_wells: bool,
    output: Path,
    provenance: Provenance,
    measurements: Path | None = None,
) -> None:
    crs.check(grid.crs, grid.units.length)
    ny, nx = grid.field_shape
    understood = [f"Random fields on {ny}×{nx} {grid.at} (y×x)", grid.extent]
    measured: tuple = ()
    if measurements:
        # By name, so that a case which reads no file does not depend on the readers.
        measured = rows, _ = import_module(formats.MEASUREMENTS).read_measurements(measurements, reading)
        low, high = rows[:, 2].min(), rows[:, 2].max()
        understood.append(f"{len(rows):,} measurements of K from {low:.3g} to {high:.3g} in {measurements}")
    print("; ".join([*understood, wells_in_words(default_wells)]) + ".", flush=True)
    Prior.build(field, grid, *measured).save(output, provenance)
