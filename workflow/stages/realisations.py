"""A case's first job where it has its own fields: all that waits for their grid is checked here."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.core.settings import Provenance, RealisationSettings, probes_on
from glunet.datagen.fields import realisations as own_fields
from glunet.datagen.fields.sources import Realisations


def collect(
    files: list[Path],
    realisations: RealisationSettings,
    problem: Mapping[str, Any],
    demands: Mapping[str, Any],
    output: Path,
    provenance: Provenance,
) -> None:
    """`demands` are the settings of later jobs that the files must suit."""

    def check(found: Problem) -> None:
        probes_on(found.grid, demands["probes"])
        found.grid.check_refinement(demands["refine"], "solver.refine")
        for name, smallest in demands["smallest"].items():
            if min(found.grid.node_shape) < smallest:
                raise InputError(f"models: {name} needs {smallest} nodes a side. List the models without it.")

    try:
        own_fields.collect(files, realisations, problem, output, provenance, check)
    except InputError as error:  # the readers speak of the commands' options
        message = re.sub(r"(?<!\S)--(log|key|shape|rows|transpose|fields)\b", r"realisations.\1", str(error))
        raise InputError(message.replace(" --at ", " domain.at ")) from None
    collected = Realisations(output, demands["samples"])
    for data_set in "test", "mc":
        collected.rows(data_set, demands["samples"][data_set])
