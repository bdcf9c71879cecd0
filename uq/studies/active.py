"""Active learning: in each round, train on, and then add the pool's fields that the model is least sure of."""

import time
from pathlib import Path

import numpy as np
import torch

from glunet.core import seeds
from glunet.core.settings import Provenance
from glunet.io import dataset, files
from glunet.model.train import Trainer, configure, initialise
from glunet.uq.errorbars.methods.gln import Gated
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
                with torch.no_grad():
                    judge = Gated(network)
                    doubt = torch.cat([judge.disagreement(g, p) for g, _, p in batches([candidates.pick(rest)])])
                rest = rest[np.argsort(-doubt.numpy())]
            if index:
                chosen, rest = np.r_[chosen, rest[:add]], rest[add:]
            trainer = Trainer(network, recipe, 1000 * seed + index)
            for _ in range(recipe.epochs):
                trainer.epoch([candidates.pick(chosen)])
            seconds = time.perf_counter() - started
            with torch.no_grad():
                errors = torch.cat([relative_size(network(g, p) - y, y) for g, y, p in batches([held_out])])
            history.append({"solves": len(chosen), "velocity_error": errors.mean().item(), "seconds": seconds})
    files.write_json(output, {"settings": provenance, "rounds": history})
