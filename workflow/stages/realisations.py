"""A case's first job where it has its own fields: all that waits for their grid is checked here."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from glunet.core.errors import InputError
from glunet.core.settings import Provenance, RealisationSettings
from glunet.datagen.fields import realisations as own_fields
from glunet.datagen.fields.sources import Realisations
from glunet.workflow.stages.demands import check_demands


def collect(
    files: list[Path],
    realisations: RealisationSettings,
    problem: Mapping[str, Any],
    demands: Mapping[str, Any],
    output: Path,
    provenance: Provenance,
) -> None:
    """`demands` are the settings of later jobs that the files must suit."""
    try:
        own_fields.collect(files, realisations, problem, output, provenance, partial(check_demands, demands))
    except InputError as error:  # the readers speak of the commands' options
        message = re.sub(r"(?<!\S)--(log|key|shape|rows|transpose|fields)\b", r"realisations.\1", str(error))
        raise InputError(message.replace(" --at ", " domain.at ")) from None
    collected = Realisations(output, demands["samples"], models=bool(demands["smallest"]))
    for data_set in ("test", "mc") if collected.models else ("mc",):
        collected.rows(data_set, demands["samples"][data_set])
