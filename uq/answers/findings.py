"""All that Monte Carlo found, as reports and maps take it. A case keeps it in monte_carlo.h5."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from glunet.core.problem import Problem
from glunet.core.questions import MAPS, Question
from glunet.core.settings import Provenance, plain, typed
from glunet.io import hdf5
from glunet.io.dataset import link

NODAL = "mean", "mean_half_width", "variance", "variance_half_width"


@dataclass(frozen=True)
class Findings:
    problem: Problem
    questions: Sequence[Question]
    summary: dict[str, Any]  # the estimates, as JSON
    nodes: Mapping[str, np.ndarray]  # each of NODAL, as (3, y, x)
    cells: Mapping[str, np.ndarray]  # `pressure` and `log_K`, as (mean or standard deviation, y, x)
    values: Mapping[str, np.ndarray]  # each question's numbers in the solved fields
    zones: Mapping[str, np.ndarray]  # each capture question's chance (time, y, x)
    measured: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))  # rows of x, y and K

    @property
    def wet(self) -> int:
        return self.summary["solves"] - self.summary["dry_fields"]

    def save(self, path: Path, provenance: Provenance) -> None:
        with hdf5.create(path, provenance) as file:
            hdf5.write_problem(file, self.problem)
            file.update(self.nodes, measured=self.measured)
            file.update(summary=json.dumps(self.summary), questions=json.dumps(plain(self.questions)))
            for group in "cells", "values", "zones":
                file.update({f"{group}_{link(name)}": values for name, values in getattr(self, group).items()})

    @classmethod
    def load(cls, path: Path) -> "Findings":
        with hdf5.read(path) as file:
            problem, stored = hdf5.read_problem(file), {name: values[()] for name, values in file.items()}
        questions = typed(json.loads(stored["questions"]), list[Question])
        return cls(
            problem,
            questions,
            json.loads(stored["summary"]),
            nodes={name: stored[name] for name in NODAL},
            cells={name: stored[f"cells_{name}"] for name in MAPS},
            values={each.name: stored[f"values_{link(each.name)}"] for each in questions},
            zones={each.name: stored[f"zones_{link(each.name)}"] for each in questions if each.kind == "capture"},
            measured=stored["measured"],
        )
