"""The one training loop. Each epoch depends only on the seed and the state before it, so a run resumes exactly."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from glunet.core import progress, seeds
from glunet.core.errors import InputError
from glunet.core.grid import Mirror
from glunet.core.problem import Problem
from glunet.core.settings import Provenance
from glunet.io import dataset
from glunet.io.dataset import Group
from glunet.model import checkpoint, devices, mirrors
from glunet.model.catalogue import NETWORKS, Recipe
from glunet.model.networks.network import Network

CURVE_FIELDS = 64  # validation fields of a problem that the learning curve follows
CHECKPOINT_SECONDS = 2.0

History = list[dict[str, float]]


def train(
    model: str,
    training: Mapping[str, Any],
    size: int | None,
    seed: int,
    train: Path,
    validation: Path,
    weights: Path,
    provenance: Provenance,
) -> None:
    """Train on the first `size` fields, going on from a checkpoint if there is one."""
    resume = weights.with_suffix(".checkpoint")
    with dataset.open_groups(train) as groups, dataset.open_groups(validation) as held_out:
        groups = [group[:size] for group in groups]
        options, recipe = configure(model, training, groups[0].problem)
        network = initialise(model, options, seed)
        pairs = (pair for group in groups for pair in group.batches(8))
        network.prepare((torch.from_numpy(log_K), torch.from_numpy(truth)) for log_K, truth in pairs)
        trainer = Trainer(network.to(devices.fastest()), recipe, seed)
        if resume.exists():
            parts, saved = checkpoint.load(resume)
            if saved["settings"] == provenance:
                trainer.restore(parts, saved["history"])
                print(f"Going on from epoch {len(trainer.history)}.", flush=True)

        last_saved = time.monotonic()
        with progress.bar(recipe.epochs, f"train {weights.stem}", "epoch", initial=len(trainer.history)) as bar:
            while len(trainer.history) < recipe.epochs:
                trainer.epoch(groups, [group[:CURVE_FIELDS] for group in held_out[:CURVE_FIELDS]])
                if time.monotonic() - last_saved > CHECKPOINT_SECONDS:
                    checkpoint.save(resume, trainer.state(), {"settings": provenance, "history": trainer.history})
                    last_saved = time.monotonic()
                bar.update()

    limits: dict[str, float | None] = dict(checkpoint.UNRESOLVED)
    if all("well_pressure" in group.arrays for group in groups):  # which the release's data lack
        limits = {"narrowest_well": checkpoint.narrowest_well(group.problem for group in groups), "steepest_rise": None}
    description = {
        "model": model,
        "options": options,
        "recipe": asdict(recipe),
        "settings": provenance,
        "problem": groups[0].problem.to_config() if len(groups) == 1 else None,
        **limits,
        "fields": sum(map(len, groups)),
        "history": trainer.history,
    }
    checkpoint.save(weights, {"network": network.state_dict()}, description)
    resume.unlink(missing_ok=True)


def configure(name: str, settings: Mapping[str, Any], problem: Problem) -> tuple[dict[str, Any], Recipe]:
    """Split a case's training settings into the network's own options and changes to its recipe."""
    entry = NETWORKS[name]
    if entry.recipe is None:
        raise InputError(f"training: {name} learns nothing.")
    if objection := entry.objection(problem):
        raise InputError(f"models: {name} {objection}. Give a list of models without it.")
    changes = {field.name: settings[field.name] for field in fields(Recipe) if field.name in settings}
    options = {key: value for key, value in settings.items() if key not in changes}
    if not entry.load().grid_independent:
        options["shape"] = problem.grid.node_shape
    return options, replace(entry.recipe, **changes)


def initialise(name: str, options: Mapping[str, Any], seed: int) -> Network:
    torch.manual_seed(int(seeds.stream(seed, "weights").integers(2**63)))
    return NETWORKS[name].load()(**options)


class Trainer:
    def __init__(self, network: Network, recipe: Recipe, seed: int) -> None:
        self.network = network.mixed_precision()
        self.recipe = recipe
        self.seed = seed
        self.history: History = []
        self.parameters = list(network.parameters())
        decay = recipe.weight_decay
        self.optimisers: list[torch.optim.Optimizer]
        if recipe.optimiser == "adam":
            self.optimisers = [torch.optim.Adam(self.parameters, weight_decay=decay, fused=True)]
        else:
            matrices = [p for p in self.parameters if p.ndim == 2]
            biases = [p for p in self.parameters if p.ndim == 1]
            self.optimisers = [
                torch.optim.Muon(matrices, weight_decay=decay, adjust_lr_fn="match_rms_adamw"),
                torch.optim.AdamW(biases, betas=(0.9, 0.99), weight_decay=decay, fused=True),
            ]

    def epoch(self, groups: Sequence[Group], held_out: Sequence[Group] = ()) -> None:
        started = time.perf_counter()
        rng = seeds.stream(self.seed, "epoch", len(self.history))
        torch.manual_seed(int(rng.integers(2**63)))
        batches = list(shuffled(groups, self.recipe, rng))
        self.network.train()
        losses = []
        for step, batch in enumerate(batches):
            mirror = mirrors.ALL[rng.integers(8)] if self.network.grid_independent else Mirror()
            loss = self.loss(batch, mirror)
            losses.append(loss.item())
            if not math.isfinite(losses[-1]):
                raise InputError(
                    f"Training stopped: the loss became NaN or infinite in epoch {len(self.history) + 1}, and no model "
                    "was written. Lower training.MODEL.learning_rate, or look for extreme values in the data."
                )
            self.network.zero_grad()
            loss.backward()
            if self.recipe.clip:
                torch.nn.utils.clip_grad_norm_(self.parameters, self.recipe.clip, foreach=True)
            done = (len(self.history) + (step + 0.5) / len(batches)) / self.recipe.epochs
            rate = self.recipe.learning_rate * SCHEDULES[self.recipe.schedule](done, self.history)
            for optimiser in self.optimisers:
                optimiser.param_groups[0]["lr"] = rate
                optimiser.step()

        self.network.eval()
        record = {"train": float(np.mean(losses))}
        if held_out:
            with torch.no_grad():
                parts = (part for group in held_out for part in group.split(self.recipe.batch))
                record["validation"] = float(np.mean([self.loss(part, Mirror()).item() for part in parts]))
        self.history.append(record | {"seconds": time.perf_counter() - started})

    def loss(self, batch: Group, mirror: Mirror) -> Tensor:
        log_K, truth = (torch.from_numpy(array).to(self.parameters[0].device) for array in batch.read())
        truth = mirrors.flow(truth, mirror)
        prediction = self.network(mirrors.field(log_K, mirror), batch.problem.mirrored(mirror))
        error = prediction - truth
        count = truth.numel()
        if truth[:, 0].sum().isnan():  # outside the aquifer there is no pressure to fit
            known = ~truth.isnan()
            error = error.where(known, 0)
            count = int(known.sum())
        if self.recipe.loss == "relative":
            return relative_error(error, truth)
        total = (error / self.network.get_buffer("output_scale").float()).square().sum()
        return total / count if self.recipe.loss == "mean" else total

    def state(self) -> checkpoint.Parts:
        parts = {"network": self.network.state_dict()}
        for i, optimiser in enumerate(self.optimisers):
            parts |= {f"optimiser{i}.{j}": state for j, state in optimiser.state_dict()["state"].items()}
        return parts

    def restore(self, parts: checkpoint.Parts, history: History) -> None:
        self.history = history
        self.network.load_state_dict(parts["network"])
        for i, optimiser in enumerate(self.optimisers):
            prefix = f"optimiser{i}."
            state = {int(name.removeprefix(prefix)): part for name, part in parts.items() if name.startswith(prefix)}
            for j, part in state.items():  # fused optimisers need the state laid out like its parameter
                like = optimiser.param_groups[0]["params"][j]
                part |= {key: torch.empty_like(like).copy_(value) for key, value in part.items() if value.ndim}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})


def relative_error(error: Tensor, truth: Tensor) -> Tensor:
    """The relative errors of the velocity and of the pressure, weighted two to one and averaged over fields."""
    p = truth[:, :1]
    about_mean = (p - p.nanmean(dim=(2, 3), keepdim=True)).nan_to_num()
    errors = torch.stack([_norm_ratio(error[:, :1], about_mean), _norm_ratio(error[:, 1:], truth[:, 1:])])
    # The logarithm tempers the few fields of extreme contrast, which would otherwise rule the gradient.
    tempered = 0.1 * (errors / 0.1).log1p()
    return tempered.mean(dim=1) @ truth.new_tensor([1 / 3, 2 / 3])


def _norm_ratio(error: Tensor, truth: Tensor) -> Tensor:
    """‖error‖ / ‖truth‖ for each field. Dividing first keeps the squares in range whatever the unit of K."""
    unit = truth.abs().amax(dim=(1, 2, 3), keepdim=True)
    return (error / unit).flatten(1).norm(dim=1) / (truth / unit).flatten(1).norm(dim=1)


def shuffled(groups: Sequence[Group], recipe: Recipe, rng: np.random.Generator) -> Iterator[Group]:
    """An epoch's batches, each from one problem."""
    left = recipe.epoch_size or sum(map(len, groups))
    while left > 0:
        # Even parts, since a last batch of one field would break batch normalisation.
        parts = [
            (group, rows)
            for group in groups
            for rows in np.array_split(rng.permutation(len(group)), max(1, len(group) // recipe.batch))
        ]
        for i in rng.permutation(len(parts)):
            if left > 0:
                group, rows = parts[i]
                left -= len(rows)
                yield group.pick(rows)


def plateau(done: float, history: History) -> float:
    """A tenth of the rate each time that the training loss has not improved for more than ten epochs."""
    factor = 1.0
    best = math.inf
    stalled = 0
    for record in history:
        stalled += 1
        if record["train"] < best * (1 - 1e-4):
            best = record["train"]
            stalled = 0
        if stalled > 10:
            factor /= 10
            stalled = 0
    return factor


# The factor on the learning rate, from the share of the training that is done and the epochs so far.
SCHEDULES: dict[str, Callable[[float, History], float]] = {
    "halve": lambda done, history: 1.0 if done < 2 / 3 else 0.5,
    "triangle": lambda done, history: min(done / 0.05, (1 - done) / 0.95),
    "plateau": plateau,
}
