"""Fields unlike a case's own, which a method of uncertainty quantification ought to notice."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from glunet import dataset, hdf5, seeds
from glunet.datagen import geology
from glunet.datagen.prior import Prior


def write_shifts(settings: Mapping[str, Any], test: Path, output: Path) -> None:
    """One array of ln K for each shift. All but the short range are test fields, altered."""
    with dataset.open_set(test) as fields:
        problem, (g, _) = fields.problem, fields[: settings["count"]].read()
    level, rng = float(g.mean()), seeds.stream(settings["seed"], "faults")
    short = {"length": (0.3 * np.array(settings["field"]["length"])).tolist(), "terms": "all", "mean": level}
    shifts = {
        "double_std": level + 2 * (g - level),
        "short_range": Prior.build({**settings["field"], **short}, problem).draw(settings["seed"], "short", 0, len(g)),
        "two_facies": level + np.log(100) * ((g > np.median(g, axis=(1, 2), keepdims=True)) - 0.5),
        "fault": g + np.log(1e-3) * np.array([geology.fault(rng, problem.field_shape) for _ in g]),
    }
    with hdf5.create(output, settings) as file:
        file.update({name: values.astype(np.float32) for name, values in shifts.items()})
