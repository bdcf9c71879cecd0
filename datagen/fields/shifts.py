"""Fields unlike a case's own, which a method of uncertainty quantification ought to notice."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from glunet.core import seeds
from glunet.core.settings import FieldSettings, Provenance
from glunet.datagen.fields import geology
from glunet.datagen.fields.prior import Prior
from glunet.io import dataset, hdf5

FACIES_CONTRAST = 100
FAULT_FACTOR = 1e-3  # of the K that the fault cuts


def write_shifts(test: Path, field: FieldSettings, count: int, seed: int, output: Path, provenance: Provenance) -> None:
    """One array of ln K for each shift. All but the short range are test fields, altered."""
    with dataset.open_set(test) as fields:
        problem = fields.problem
        log_K, _ = fields[:count].read()
    mean = float(log_K.mean())

    short_length = (0.3 * np.array(field.length_on(problem.grid))).tolist()
    short_range = Prior.build(replace(field, length=short_length, terms="all", mean=mean), problem.grid)
    in_upper_half = log_K > np.median(log_K, axis=(1, 2), keepdims=True)
    rng = seeds.stream(seed, "faults")
    on_fault = np.array([geology.fault(rng, problem.grid.field_shape) for _ in log_K])

    shifts = {
        "double_std": mean + 2 * (log_K - mean),
        "short_range": short_range.draw(seed, "short", 0, len(log_K)),
        "two_facies": mean + np.log(FACIES_CONTRAST) * (in_upper_half - 0.5),
        "fault": log_K + np.log(FAULT_FACTOR) * on_fault,
    }
    with hdf5.create(output, provenance) as file:
        file.update({name: values.astype(np.float32) for name, values in shifts.items()})
