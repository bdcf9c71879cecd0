"""When `predict` trusts the surrogate."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

MODEL = Path(__file__).parents[1] / "general.safetensors"
TOLERANCE = 0.05
LEVEL = 0.95


def needs_solver(prediction: Mapping[str, Any], tolerance: float) -> Any:
    """For each field, whether finite elements should answer instead."""
    return ((prediction["estimated_error"] > tolerance) | prediction["unfamiliar"]) & math.isfinite(tolerance)
