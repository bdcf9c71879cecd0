"""A model's scores, as the reports read them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from glunet.core.problem import Problem
from glunet.io import hdf5


@dataclass(frozen=True)
class Scores:
    """What `evaluate` wrote. `name` is the model's, without its training size."""

    name: str
    problem: Problem
    metrics: dict[str, Any]
    details: dict[str, Any]
    arrays: dict[str, np.ndarray]

    @classmethod
    def load(cls, path: Path) -> "Scores":
        with hdf5.read(path) as file:
            arrays = {name: values[()] for name, values in file.items()}
            metrics, details = (json.loads(arrays.pop(name)) for name in ("metrics", "details"))
            return cls(path.name.split(".")[0], hdf5.read_problem(file), metrics, details, arrays)
