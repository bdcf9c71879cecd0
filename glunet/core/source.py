"""Where fields of permeability come from."""

from typing import Protocol

import numpy as np

from glunet.core.grid import Grid


class FieldSource(Protocol):
    """A prior, a user's files, or synthetic geology. A field depends on its stream and index, and on nothing else."""

    @property
    def grid(self) -> Grid: ...

    def draw(self, stream: str, start: int, stop: int) -> np.ndarray:
        """Fields start to stop of a stream, such as "train", as K (n, y, x) in float32."""
