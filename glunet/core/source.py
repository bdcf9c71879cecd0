"""Where fields of permeability come from."""

from typing import Protocol

import numpy as np

from glunet.core.problem import Problem


class FieldSource(Protocol):
    """A prior, a user's files, or synthetic geology. A field depends on its stream and index, and on nothing else."""

    @property
    def problem(self) -> Problem: ...

    def draw(self, stream: str, start: int, stop: int) -> np.ndarray:
        """Fields start to stop of a stream, such as "train", as K (n, y, x) in float32."""
