"""A case's answers. `uq` is handed a source of fresh fields, and knows nothing of `datagen`."""

import json
from pathlib import Path

from glunet.core.settings import MonteCarloSettings, Provenance
from glunet.datagen.fields.sources import Gaussian
from glunet.io import dataset, hdf5
from glunet.model import checkpoint
from glunet.model.catalogue import NETWORKS
from glunet.model.forward import NetworkModel
from glunet.uq.answers import montecarlo


def monte_carlo(
    source: Path,
    kind: str,
    seed: int,
    mc: Path,
    finer: Path,
    control: str,
    asked: MonteCarloSettings,
    output: Path,
    provenance: Provenance,
    model: Path | None = None,
) -> None:
    network = (checkpoint.load_network(model) if model else NETWORKS[control].load()()).mixed_precision()
    fresh = Gaussian(source, seed) if kind == "gaussian" else None
    with dataset.open_set(mc) as solved:
        statistics = montecarlo.estimate(solved, asked, NetworkModel(network, solved.problem), fresh)
    with dataset.open_groups(finer) as groups:
        refinement = [group.solution() for group in groups]
    summary = {
        "model": control,
        "solves": len(solved),
        "surrogate_samples": statistics.extra.shape[1],
        "finer_solves": len(refinement[0]) if refinement else 0,
        "quantities": statistics.summary(refinement),
    }
    with hdf5.create(output, provenance) as file:
        hdf5.write_problem(file, solved.problem)
        file.update(statistics.maps.result())
        file["summary"] = json.dumps(summary)
