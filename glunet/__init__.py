"""Uncertainty quantification for Darcy flow: `solve`, `simulate`, `answer`, `predict` and `surrogate`."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from glunet.app.api import (
        InputError,
        Prediction,
        Problem,
        Simulation,
        Well,
        answer,
        predict,
        simulate,
        solve,
        surrogate,
    )

__all__ = [
    "InputError",
    "Prediction",
    "Problem",
    "Simulation",
    "Well",
    "answer",
    "predict",
    "simulate",
    "solve",
    "surrogate",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use: the Snakefile imports this package where there is no NumPy.
    if name in __all__:
        return getattr(importlib.import_module("glunet.app.api"), name)
    raise AttributeError(f"module 'glunet' has no attribute {name!r}")
