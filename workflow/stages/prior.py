"""From a case's `field` and its measurements to the prior."""

from importlib import import_module
from pathlib import Path

from glunet.core.grid import Grid
from glunet.core.settings import FieldSettings, Provenance
from glunet.datagen.fields.prior import Prior
from glunet.io.readers import formats


def write_prior(
    grid: Grid, field: FieldSettings, output: Path, provenance: Provenance, measurements: Path | None = None
) -> None:
    # By name, so that a case which reads no file does not depend on the readers.
    rows = import_module(formats.MEASUREMENTS).read_measurements(measurements) if measurements else None
    Prior.build(field, grid, rows).save(output, provenance)
