"""The networks by name, each with the recipe that trains it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from glunet.model.networks.densed import DenseED
from glunet.model.networks.finite_volume import FiniteVolume
from glunet.model.networks.glunet import GLUNet
from glunet.model.networks.multiscale import Multiscale
from glunet.model.networks.network import Network


@dataclass(frozen=True)
class Recipe:
    optimiser: Literal["adam", "muon"]
    loss: Literal["mean", "sum", "relative"]
    schedule: Literal["halve", "plateau", "triangle"]
    learning_rate: float
    weight_decay: float
    batch: int
    epochs: int
    epoch_size: int | None = None  # fields an epoch, where that is not one pass over the training set
    clip: float | None = None  # the largest gradient norm


NETWORKS: dict[str, type[Network]] = {
    "glunet": GLUNet,
    "multiscale": Multiscale,
    "densed": DenseED,
    "finite-volume": FiniteVolume,
}

RECIPES = {
    "glunet": Recipe("adam", "mean", "halve", 1e-3, 1e-5, batch=8, epochs=150),
    "multiscale": Recipe("muon", "relative", "triangle", 3e-2, 1e-4, batch=4, epochs=30, epoch_size=512, clip=1.0),
    "densed": Recipe("adam", "sum", "plateau", 3e-3, 5e-4, batch=16, epochs=200),
}


def configure(name: str, settings: Mapping[str, Any], shape: tuple[int, int]) -> tuple[dict[str, Any], Recipe]:
    """Split a case's training settings into the network's own options and changes to its recipe."""
    changes = {field.name: settings[field.name] for field in fields(Recipe) if field.name in settings}
    options = {key: value for key, value in settings.items() if key not in changes}
    return options if NETWORKS[name].portable else {**options, "shape": shape}, replace(RECIPES[name], **changes)
