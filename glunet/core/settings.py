"""Settings as typed values. docs/settings.md explains each, and `config.py` reads and checks them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from glunet.core.problem import Problem

# All that a job was told, as JSON. A stage records it in its results, and takes its own settings from its arguments.
Provenance = Mapping[str, Any]


@dataclass(frozen=True)
class FieldSettings:
    """The Gaussian field of ln K. Without a `mean`, it is estimated from the measurements, or else zero."""

    length: float | tuple[float, float]
    mean: float | None = None
    variance: float = 1.0
    covariance: str = "exponential"
    smoothness: float = 1.5
    angle: float = 0.0
    terms: int | Literal["all"] = "all"


@dataclass(frozen=True)
class RealisationSettings:
    """How to read a user's own fields."""

    log: bool = False
    key: str | None = None
    shape: tuple[int, ...] | None = None
    channels: tuple[str, ...] | None = None


@dataclass(frozen=True)
class SolverSettings:
    method: str = "auto"
    degree: int = 2
    refine: int = 1


@dataclass(frozen=True)
class MonteCarloSettings:
    probes: tuple[tuple[float, float], ...]
    quantiles: tuple[float, ...] = (0.05, 0.5, 0.95)
    thresholds: dict[str, tuple[float, ...]] = field(default_factory=dict)
    surrogate_samples: int = 0


def typed(value: Any, kind: Any) -> Any:
    """A value from checked JSON as the type `kind`: a path, a list of paths, a problem, or one of the classes above."""
    if value is None:
        return None
    if get_origin(kind) is list:
        return [typed(item, *get_args(kind)) for item in value]
    if Path in (kind, *get_args(kind)):
        return Path(value)
    if kind is Problem:
        return Problem.from_config(value)
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{each.name: _tuples(value[each.name]) for each in fields(kind) if each.name in value})
    return value


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
