"""The table of networks. It needs only the standard library, because the Snakefile reads it."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from glunet.core.conditions import SIMPLE_KINDS
from glunet.core.limits import MIN_CELLS
from glunet.core.problem import Problem

if TYPE_CHECKING:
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


@dataclass(frozen=True)
class Entry:
    """All that is known of a network without importing it."""

    path: str  # module:Class
    about: str  # in reports, it follows "NAME is"
    colour: str
    recipe: Recipe | None  # None if it learns nothing
    options: Mapping[str, Any] = field(default_factory=dict)  # the JSON schema of each of its own training settings
    smallest: int = MIN_CELLS + 1  # nodes a side
    conditions: tuple[str, ...] = SIMPLE_KINDS  # the kinds that it models
    default: bool = False  # a case that lists no models has it

    @property
    def module(self) -> str:
        return self.path.partition(":")[0]

    def load(self) -> type["Network"]:
        return getattr(importlib.import_module(self.module), self.path.partition(":")[2])

    def ignored(self, problem: Problem) -> str:
        """The kinds of a problem's conditions that the network does not model, in words."""
        return ", ".join(dict.fromkeys(each.kind for each in problem.conditions if each.kind not in self.conditions))

    def objection(self, problem: Problem) -> str | None:
        """Why the network cannot answer a problem, as the rest of a sentence. None if it can."""
        if ignored := self.ignored(problem):
            return f"does not model {ignored}"
        if min(problem.grid.node_shape) < self.smallest:
            return f"needs {self.smallest} nodes a side"
        return None


# From the best control variate to the worst.
NETWORKS = {
    "multiscale": Entry(
        "glunet.model.networks.multiscale:Multiscale",
        about="a small network around a coarse finite-volume solve",
        colour="#1b6fc2",
        recipe=Recipe("muon", "relative", "triangle", 3e-2, 1e-4, batch=4, epochs=30, epoch_size=512, clip=1.0),
        options={
            "width": {"type": "integer", "minimum": 2, "maximum": 256},
            "depth": {"type": "integer", "minimum": 1, "maximum": 16},
            "stride": {"enum": [1, 2]},
        },
        default=True,
    ),
    "finite-volume": Entry(
        "glunet.model.networks.finite_volume:FiniteVolume",
        about="a plain low-order solver on the full grid, which learns nothing",
        colour="#2a9d55",
        recipe=None,
        default=True,
    ),
    "densed": Entry(
        "glunet.model.networks.densed:DenseED",
        about="Zhu and Zabaras' dense encoder-decoder",
        colour="#9558b2",
        recipe=Recipe("adam", "sum", "plateau", 3e-3, 5e-4, batch=16, epochs=200),
        smallest=8,
    ),
    "glunet": Entry(
        "glunet.model.networks.glunet:GLUNet",
        about="the U-Net with a gated linear module from Mendu and Chakraborty's paper",
        colour="#e07b00",
        recipe=Recipe("adam", "mean", "halve", 1e-3, 1e-5, batch=8, epochs=150),
        smallest=16,
        default=True,
    ),
}
