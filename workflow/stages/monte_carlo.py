"""The stage that needs both halves of the project: `uq` is handed fresh fields, and knows nothing of `datagen`."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from glunet.core.settings import Provenance
from glunet.datagen.fields.prior import Prior
from glunet.io import dataset, hdf5
from glunet.model import checkpoint
from glunet.model.catalogue import NETWORKS
from glunet.uq.answers import montecarlo


def monte_carlo(
    source: Path,
    kind: str,
    seed: int,
    train: Path,
    mc: Path,
    finer: Path,
    control: str,
    asked: Mapping[str, Any],
    output: Path,
    provenance: Provenance,
    model: Path | None = None,
) -> None:
    network = (checkpoint.load_network(model) if model else NETWORKS[control].load()()).mixed_precision()
    draw = partial(Prior.load(source).draw, seed, "surrogate") if kind == "gaussian" else None
    with dataset.open_set(train) as pilot, dataset.open_set(mc) as solved:
        size = max(16, 8 * dataset.fields_at_once(pilot.problem))
        statistics = montecarlo.estimate(network, draw, pilot[:size], solved, asked)
    first = statistics.maps.first
    summary = {
        "model": control,
        "solves": first.paired.count,
        "surrogate_samples": first.extra.count,
        "quantities": statistics.summary(),
    }
    with hdf5.create(output, provenance) as file:
        hdf5.write_problem(file, solved.problem)
        file.update(statistics.maps.result())
        file["summary"] = json.dumps(summary)
