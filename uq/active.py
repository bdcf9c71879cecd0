"""Active learning: in each round, train on, and then add the pool's fields that the model is least sure of."""

import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from glunet import dataset, files, seeds
from glunet.model.catalogue import RECIPES
from glunet.model.train import Trainer, initialise
from glunet.uq.methods.gln import Gated
from glunet.uq.surrogate import batches, relative_size

LEARNING_RATE = 5e-3  # mixed geology has far rougher gradients than one Gaussian field


def learn(settings: Mapping[str, Any], pool: Path, test: Path, output: Path) -> None:
    """The pool is solved beforehand, but a field's flow is read only once it has been chosen."""
    seed, rounds = settings["seed"], []
    network = initialise("multiscale", {}, seed)
    recipe = replace(RECIPES["multiscale"], epochs=settings["epochs"], learning_rate=LEARNING_RATE)
    with dataset.open_set(pool) as candidates, dataset.open_set(test) as held_out:
        # Both strategies start from the same fields and weights; `random` just goes on in this order.
        order = seeds.stream(seed, "pool").permutation(len(candidates))
        chosen, rest = order[: settings["start"]], order[settings["start"] :]
        for index in range(settings["rounds"] + 1):
            started = time.perf_counter()
            if index and settings["strategy"] == "uncertain":
                with torch.no_grad():
                    judge = Gated(network)
                    doubt = torch.cat([judge.disagreement(g, p) for g, _, p in batches([candidates.pick(rest)])])
                rest = rest[np.argsort(-doubt.numpy())]
            if index:
                chosen, rest = np.r_[chosen, rest[: settings["add"]]], rest[settings["add"] :]
            trainer = Trainer(network, recipe, 1000 * seed + index)
            for _ in range(recipe.epochs):
                trainer.epoch([candidates.pick(chosen)])
            seconds = time.perf_counter() - started
            with torch.no_grad():
                errors = torch.cat([relative_size(network(g, p) - y, y) for g, y, p in batches([held_out])])
            rounds.append({"solves": len(chosen), "velocity_error": errors.mean().item(), "seconds": seconds})
    files.write_json(output, {"settings": settings, "rounds": rounds})
