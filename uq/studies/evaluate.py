"""One model against the solver: on the test set, and on the same Monte Carlo fields (Algorithm 2 of the paper)."""

import json
import time
from pathlib import Path

import numpy as np
import torch

from glunet.core import progress
from glunet.core.interpolation import Points
from glunet.core.settings import Provenance, probes_in
from glunet.core.solution import ForwardModel, Solution
from glunet.io import dataset, hdf5
from glunet.io.dataset import Group
from glunet.model import checkpoint
from glunet.model.catalogue import NETWORKS
from glunet.model.forward import NetworkModel
from glunet.model.networks.network import Network, batch_size
from glunet.uq.answers.moments import Moments
from glunet.uq.errorbars.predictor import Predictor
from glunet.uq.errorbars.surrogate import batches
from glunet.uq.studies import general
from glunet.uq.studies.scores import Accuracy, moment_scores

BAND_FIELDS, BAND_DRAWS = 512, 32
PLOTTED_PROBES = 6  # the first so many get figures of their densities


@torch.inference_mode()
def evaluate(
    variant: str,
    probes: Points,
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
    trained_on = predictor.description["fields"] if predictor else 0
    with dataset.open_set(test) as fields, dataset.open_set(mc) as many, dataset.open_set(train) as seen:
        problem, surrogate = fields.problem, NetworkModel(network, fields.problem)
        probes = probes_in(problem, probes)[:PLOTTED_PROBES]
        sample = fields[:1].solution()
        arrays = {"sample_K": sample.K[0], "sample_solver": sample.output[0], "sample": surrogate(sample.K).output[0]}
        maps, map_scores = compare_statistics(surrogate, many, probes, f"evaluate {output.stem}")
        arrays |= maps
        if predictor:
            arrays["probes_draws"] = draws_at_probes(predictor, many[:BAND_FIELDS], probes)
        metrics = {
            "test": accuracy(network, fields) | ({"coverage": coverage(predictor, fields)} if predictor else {}),
            **({"train": accuracy(network, seen[:trained_on])} if trained_on else {}),
            "moments": map_scores,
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
        file.update(arrays)
        file.update(metrics=json.dumps(metrics), details=json.dumps(details))


def compare_statistics(
    surrogate: ForwardModel, fields: Group, probes: Points, label: str
) -> tuple[dict[str, np.ndarray], dict[str, float]]:
    """The maps and the values at the probes, of the surrogate and (as …_solver) of the solver; and the scores."""
    moments = {"": Moments(), "_solver": Moments()}
    at_probes: dict[str, list[np.ndarray]] = {who: [] for who in moments}
    with progress.bar(len(fields), label) as bar:
        for part in fields.split(dataset.fields_at_once(fields.problem)):
            truth = part.solution()
            for who, solution in ("", surrogate(truth.K)), ("_solver", truth):
                moments[who].add(solution.output)
                at_probes[who].append(solution.at(probes))
            bar.update(len(part))
    arrays = {}
    for who, each in moments.items():
        arrays[f"mean{who}"], arrays[f"variance{who}"] = each.mean(), each.variance()
        arrays[f"probes{who}"] = np.concatenate(at_probes[who])
    return arrays, moment_scores(*moments.values())


def draws_at_probes(predictor: Predictor, fields: Group, probes: Points) -> np.ndarray:
    """(draw, n, 3, probe)."""
    parts = []
    for part in fields.split(max(1, dataset.fields_at_once(fields.problem) // 4)):
        K, (log_K, _) = part.array("input")[:, 0], part.read()
        draws = predictor.surrogate.draws(torch.from_numpy(log_K), fields.problem, BAND_DRAWS)
        parts.append([Solution(fields.problem, K, draw).at(probes) for draw in draws.numpy()])
    return np.concatenate(parts, axis=1)


def accuracy(network: Network, fields: Group) -> dict[str, float]:
    surrogate, total = NetworkModel(network, fields.problem), Accuracy(fields.problem)
    for part in fields.split(dataset.fields_at_once(fields.problem)):
        truth = part.solution()
        total.add(surrogate(truth.K).output, truth)
    return total.result()


def coverage(predictor: Predictor, fields: Group) -> float | None:
    """The share of the true values that the 95% intervals hold, unless too few fields calibrated them."""
    return general.summarise(general.measure_all(predictor, fields))["coverage"]


def time_per_field(network: Network, fields: Group) -> float:
    """Warm CPU time without I/O: the median over batches, for half a second."""
    g, _, problem = next(batches([fields], batch_size(network, fields.problem)))
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.5:
        started = time.process_time()
        network(g, problem)
        times.append(time.process_time() - started)
    return float(np.median(times)) / len(g)
