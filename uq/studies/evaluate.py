"""One model against the solver: on the test set, and on the same Monte Carlo fields (Algorithm 2 of the paper)."""

import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from glunet.core import progress
from glunet.core.problem import Problem
from glunet.core.settings import Provenance
from glunet.io import dataset, hdf5
from glunet.io.dataset import Group
from glunet.model import checkpoint
from glunet.model.catalogue import NETWORKS
from glunet.model.networks.network import Network, batch_size
from glunet.uq.answers.montecarlo import Quantities
from glunet.uq.errorbars.predictor import Predictor
from glunet.uq.errorbars.surrogate import batches
from glunet.uq.studies.scores import Accuracy, Moments, moment_scores

BAND_FIELDS, BAND_DRAWS = 512, 32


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


@torch.inference_mode()
def evaluate(
    variant: str,
    probes: list[Any],
    train: Path,
    test: Path,
    mc: Path,
    output: Path,
    provenance: Provenance,
    model: Path | None = None,
) -> None:
    network = (checkpoint.load_network(model) if model else NETWORKS[variant].load()()).mixed_precision()
    predictor = Predictor.load(model) if model else None
    history = predictor.description["history"] if predictor else []
    with dataset.open_set(test) as fields, dataset.open_set(mc) as many, dataset.open_set(train) as seen:
        problem, size = fields.problem, batch_size(network, fields.problem)
        quantities, trained_on = (
            Quantities(problem, probes),
            predictor.description["fields"] if predictor else 0,
        )
        g, y, _ = next(batches([fields], 1))
        arrays = {"sample_g": g[0], "sample_solver": y[0], "sample": network(g, problem)[0]}

        moments, at_probes = {"": Moments(), "_solver": Moments()}, {"": [], "_solver": []}  # type: ignore[var-annotated]
        with progress.bar(len(many), f"evaluate {output.stem}") as bar:
            for g, y, _ in batches([many], size):
                for who, flow in ("", network(g, problem)), ("_solver", y):
                    moments[who].add(flow)
                    at_probes[who].append(quantities.at_probes(flow))
                bar.update(len(g))
        for who, each in moments.items():
            arrays |= {
                f"mean{who}": each.mean,
                f"variance{who}": each.variance,
                f"probes{who}": torch.cat(at_probes[who]),
            }
        if predictor:
            draws = (predictor.surrogate.draws(g, problem, BAND_DRAWS) for g, _, _ in batches([many[:BAND_FIELDS]]))
            arrays["probes_draws"] = torch.cat([quantities.at_probes(each) for each in draws], dim=1)

        metrics = {
            "test": accuracy(network, fields),
            **({"train": accuracy(network, seen[:trained_on])} if trained_on else {}),
            "moments": moment_scores(*moments.values()),
            "seconds": {
                "train": sum(epoch["seconds"] for epoch in history),
                "per_field": time_per_field(network, fields),
            },
            "parameters": sum(parameter.numel() for parameter in network.parameters()),
            "training_fields": trained_on,
        }
        details = {
            "history": history,
            "probes": probes,
            "test_fields": len(fields),
            "solver_seconds": many.attributes["seconds"] / len(many),
            "modules": {name: sum(p.numel() for p in part.parameters()) for name, part in network.named_children()},
        }
    with hdf5.create(output, provenance) as file:
        hdf5.write_problem(file, problem)
        file.update({name: values.numpy() for name, values in arrays.items()})
        file.update(metrics=json.dumps(metrics), details=json.dumps(details))


def accuracy(network: Network, fields: Group) -> dict[str, float]:
    total = Accuracy(fields.problem)
    for g, y, problem in batches([fields], batch_size(network, fields.problem)):
        total.add(network(g, problem), y)
    return total.result()


def time_per_field(network: Network, fields: Group) -> float:
    """Warm CPU time without I/O: the median over batches, for half a second."""
    g, _, problem = next(batches([fields], batch_size(network, fields.problem)))
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.5:
        started = time.process_time()
        network(g, problem)
        times.append(time.process_time() - started)
    return float(np.median(times)) / len(g)
