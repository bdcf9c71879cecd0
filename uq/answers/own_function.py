"""A user's own quantity: a function in a Python file, which gives one number for each field."""

import runpy
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from glunet.core.arrays import field_points
from glunet.core.errors import InputError
from glunet.core.questions import Question
from glunet.core.solution import ARRAYS, Simulation, Solution


class OwnFunction:
    def __init__(self, question: Question) -> None:
        self.key, self.file, self.name = question.key(), str(question.file), question.function
        with self._blamed():
            self.function = runpy.run_path(self.file)[self.name]

    def __call__(self, solution: Solution) -> np.ndarray:
        """(n,). A dry field has no solution to pass."""
        problem, values = solution.problem, np.full(len(solution), np.nan)
        inside = field_points(problem.arrays.active, problem.grid)
        for i in np.flatnonzero(~solution.dry):
            arrays = {name: getattr(solution, name)[i].copy() for name in ARRAYS}  # the function may write to them
            with self._blamed():
                value = np.asarray(self.function(Simulation.of(problem, arrays), solution.K[i].astype(float) * inside))
            if value.size != 1 or value.dtype.kind not in "biuf":
                given = repr(value.item())[:40] if value.size == 1 else f"an array of the shape {value.shape}"
                raise InputError(f"{self.key}: {self.name} gave {given}. It gets one field, and must give one number.")
            values[i] = value.item()
        return values

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        """A fault in the user's code is told by its own line, without ours."""
        try:
            yield
        except Exception as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self.file]
            where = f"{self.file}, line {lines[-1]}," if lines else self.file
            raise InputError(f"{self.key}: {where} failed with {type(error).__name__}: {error}") from None
