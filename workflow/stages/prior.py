"""From a case's `field` and its measurements to the prior."""

from pathlib import Path

from glunet.core.problem import Problem
from glunet.core.settings import FieldSettings, Provenance
from glunet.datagen.fields.prior import Prior
from glunet.io.readers import read_measurements


def write_prior(
    problem: Problem, field: FieldSettings, output: Path, provenance: Provenance, measurements: Path | None = None
) -> None:
    rows = read_measurements(measurements) if measurements else None
    Prior.build(field, problem, rows).save(output, provenance)
