"""The numbers that conditions hold. They are values, which can be compared and hashed."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from glunet.core.grid import Grid

if TYPE_CHECKING:
    import numpy as np

Linear = float | tuple[float, float]  # one number, or those at the start and the end of a side or a line


def linear(entry: Any) -> Linear:
    start, end = map(float, entry) if isinstance(entry, list | tuple) else [float(entry)] * 2
    return start if start == end else (start, end)


def ends(value: Linear) -> tuple[float, float]:
    return value if isinstance(value, tuple) else (value, value)


def written(value: Linear) -> Any:
    return list(value) if isinstance(value, tuple) else value


@dataclass(frozen=True)
class Values:
    """An array of floats. As a map, it is one number or one for each cell (y, x), with NaN for no data."""

    shape: tuple[int, ...]
    data: bytes = field(repr=False)

    @classmethod
    def of(cls, entry: Any) -> "Values":
        import numpy as np

        values = np.asarray(entry, float)
        return cls(values.shape, np.where(np.isnan(values), np.nan, values + 0.0).tobytes())  # one NaN, and one zero

    @property
    def array(self) -> "np.ndarray":
        import numpy as np

        return np.frombuffer(self.data).reshape(self.shape)

    def on(self, grid: Grid) -> "np.ndarray":
        """A map on its own grid, or on a refinement of it."""
        values = self.array.reshape(self.shape or (1, 1))
        for axis, count in enumerate(grid.cell_shape):
            values = values.repeat(count // values.shape[axis], axis)
        return values

    def written(self) -> Any:
        """As JSON, which has null for NaN."""
        import numpy as np

        return np.where(np.isnan(self.array), np.array(None), self.array).tolist()

    def as_cells(self) -> dict[str, Any]:
        """Of a mask."""
        return {"cells": self.array.astype(int).tolist()}
