"""Fields unlike a case's own, which a method of uncertainty quantification ought to notice."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from glunet.core import seeds
from glunet.core.settings import FieldSettings, Provenance
from glunet.datagen.fields import geology
from glunet.datagen.fields.prior import Prior
from glunet.io import dataset, hdf5


def write_shifts(test: Path, field: FieldSettings, count: int, seed: int, output: Path, provenance: Provenance) -> None:
    """One array of ln K for each shift. All but the short range are test fields, altered."""
    with dataset.open_set(test) as fields:
        problem, (g, _) = fields.problem, fields[:count].read()
    level, rng = float(g.mean()), seeds.stream(seed, "faults")
    short = replace(field, length=(0.3 * np.array(field.length)).tolist(), terms="all", mean=level)
    shifts = {
        "double_std": level + 2 * (g - level),
        "short_range": Prior.build(short, problem).draw(seed, "short", 0, len(g)),
        "two_facies": level + np.log(100) * ((g > np.median(g, axis=(1, 2), keepdims=True)) - 0.5),
        "fault": g + np.log(1e-3) * np.array([geology.fault(rng, problem.grid.field_shape) for _ in g]),
    }
    with hdf5.create(output, provenance) as file:
        file.update({name: values.astype(np.float32) for name, values in shifts.items()})
