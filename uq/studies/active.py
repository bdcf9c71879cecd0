"""Active learning: in each round, train on, and then add the pool's fields that the model is least sure of."""

import time
from pathlib import Path

import numpy as np
import torch

from glunet.core import seeds
from glunet.core.settings import Provenance
from glunet.io import dataset, files
from glunet.io.dataset import Group
from glunet.model.networks.network import Network
from glunet.model.train import Trainer, configure, initialise
from glunet.uq.errorbars.methods.gln import GLNSurrogate
from glunet.uq.errorbars.surrogate import batches, relative_size

LEARNING_RATE = 5e-3  # mixed geology has far rougher gradients than one Gaussian field


def learn(
    pool: Path,
    test: Path,
    strategy: str,
    start: int,
    add: int,
    rounds: int,
    epochs: int,
    seed: int,
    output: Path,
    provenance: Provenance,
) -> None:
    """The pool is solved beforehand, but a field's flow is read only once it has been chosen."""
    history = []
    with dataset.open_set(pool) as candidates, dataset.open_set(test) as held_out:
        training = {"epochs": epochs, "learning_rate": LEARNING_RATE}
        options, recipe = configure("multiscale", training, candidates.problem)
        network = initialise("multiscale", options, seed)
        # Both strategies start from the same fields and weights; `random` just goes on in this order.
        order = seeds.stream(seed, "pool").permutation(len(candidates))
        chosen, rest = order[:start], order[start:]
        for index in range(rounds + 1):
            started = time.perf_counter()
            if index and strategy == "uncertain":
                rest = rest[np.argsort(-disagreement(network, candidates.pick(rest)))]
            if index:
                chosen = np.r_[chosen, rest[:add]]
                rest = rest[add:]
            trainer = Trainer(network, recipe, 1000 * seed + index)
            for _ in range(recipe.epochs):
                trainer.epoch([candidates.pick(chosen)])
            seconds = time.perf_counter() - started
            error = velocity_error(network, held_out)
            history.append({"solves": len(chosen), "velocity_error": error, "seconds": seconds})
    files.write_json(output, {"settings": provenance, "rounds": history})


@torch.no_grad()
def disagreement(network: Network, fields: Group) -> np.ndarray:
    """For each field, among the network's mirror images."""
    surrogate = GLNSurrogate(network)
    return torch.cat([surrogate.disagreement(log_K, problem) for log_K, _, problem in batches([fields])]).numpy()


@torch.no_grad()
def velocity_error(network: Network, fields: Group) -> float:
    errors = [relative_size(network(log_K, problem) - truth, truth) for log_K, truth, problem in batches([fields])]
    return torch.cat(errors).mean().item()
