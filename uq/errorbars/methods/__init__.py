"""The table of methods for error bars. It needs only the standard library, because the Snakefile reads it."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Method:
    module: str  # it has `build(inputs) -> Surrogate`
    about: str  # in the report, it follows the method's name
    variants: Callable[[int], list[str]]  # from the setting `uq.members` to the trained networks that it needs


METHODS = {
    "gln": Method(
        "glunet.uq.errorbars.methods.gln",
        "averages four mirror images, and a gated linear network turns local indicators of error into a variance",
        lambda members: ["multiscale"],
    ),
    "ensemble": Method(
        "glunet.uq.errorbars.methods.ensemble",
        "trains several networks from different seeds",
        lambda members: ["multiscale", *(f"multiscale.member{i}" for i in range(1, members))],
    ),
    "dropout": Method(
        "glunet.uq.errorbars.methods.dropout",
        "switches off random channels of one network",
        lambda members: ["multiscale.dropout"],
    ),
    "laplace": Method(
        "glunet.uq.errorbars.methods.laplace",
        "puts a Gaussian posterior on the network's last layer",
        lambda members: ["multiscale"],
    ),
    "gp": Method(
        "glunet.uq.errorbars.methods.gp",
        "is a Gaussian process on the fields' KLE coefficients, with no network",
        lambda members: [],
    ),
}
