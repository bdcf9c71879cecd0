"""The stage that needs both halves of the project: `uq` is handed fresh fields, and knows nothing of `datagen`."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from glunet import dataset, hdf5
from glunet.datagen.prior import Prior
from glunet.model import checkpoint
from glunet.model.catalogue import NETWORKS
from glunet.uq import montecarlo


def monte_carlo(
    settings: Mapping[str, Any], source: Path, train: Path, mc: Path, output: Path, model: Path | None = None
) -> None:
    network = (checkpoint.load_network(model) if model else NETWORKS[settings["model"]]()).hasten()
    with hdf5.read(source) as file:
        draw = None if "input" in file else partial(Prior.load(source).draw, settings["seed"], "surrogate")
    with dataset.open_set(train) as pilot, dataset.open_set(mc) as solved:
        size = max(16, 8 * dataset.fields_at_once(pilot.problem))
        statistics = montecarlo.estimate(network, draw, pilot[:size], solved, settings)
    first = statistics.maps.first
    summary = {
        "model": settings["model"],
        "solves": first.paired.count,
        "surrogate_samples": first.extra.count,
        "quantities": statistics.summary(),
    }
    with hdf5.create(output, settings) as file:
        hdf5.write_problem(file, solved.problem)
        file.update(statistics.maps.result())
        file["summary"] = json.dumps(summary)
