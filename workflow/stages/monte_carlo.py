"""A case's answers. `uq` is handed a source of fresh fields, and knows nothing of `datagen`."""

import json
from pathlib import Path

from glunet.core.problem import Problem
from glunet.core.settings import MonteCarloSettings, Provenance
from glunet.core.solution import ForwardModel
from glunet.datagen.fields.sources import Gaussian
from glunet.io import dataset, hdf5
from glunet.model.catalogue import NETWORKS
from glunet.uq.answers import montecarlo


def monte_carlo(
    source: Path,
    kind: str,
    seed: int,
    mc: Path,
    finer: Path,
    control: str | None,
    asked: MonteCarloSettings,
    output: Path,
    provenance: Provenance,
    model: Path | None = None,
) -> None:
    fresh = Gaussian(source, seed) if control and kind == "gaussian" else None
    with dataset.open_set(mc) as solved:
        surrogate = _surrogate(control, model, solved.problem) if control else None
        statistics = montecarlo.estimate(solved, asked, surrogate, fresh)
    with dataset.open_groups(finer) as groups:
        refinement = [group.solution() for group in groups]
    summary = {
        "model": control,
        "solves": len(solved),
        "surrogate_samples": statistics.extra.shape[1],
        "finer_solves": len(refinement[0]) if refinement else 0,
        "quantities": statistics.summary(refinement),
        **statistics.of_site(refinement),
    }
    with hdf5.create(output, provenance) as file:
        hdf5.write_problem(file, solved.problem)
        file.update(statistics.maps.result())
        file["summary"] = json.dumps(summary)


def _surrogate(control: str, weights: Path | None, problem: Problem) -> ForwardModel:
    from glunet.model import checkpoint  # a case without models need not wait for torch
    from glunet.model.forward import NetworkModel

    network = checkpoint.load_network(weights) if weights else NETWORKS[control].load()()
    return NetworkModel(network.mixed_precision(), problem)
