"""A file's fields, turned so that row 0 is south and column 0 west, and cut down to those that were asked for."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import groupby
from pathlib import Path

import numpy as np

from glunet.core.errors import InputError
from glunet.core.settings import FileSettings
from glunet.io.readers import formats
from glunet.io.readers.geometry import Geometry
from glunet.io.readers.stack import Shape, Stack, blame, layout


@dataclass(frozen=True)
class Oriented:
    stack: Stack
    numbers: Sequence[int]  # of its fields in the file
    transposed: bool
    north_first: bool
    geometry: Geometry  # with its rows along y

    @classmethod
    def of(cls, stack: Stack, settings: FileSettings) -> "Oriented":
        geometry = stack.geometry
        if settings.transpose and geometry.transposed is False:
            raise InputError("the file says which axis is x, and --transpose contradicts it. Leave that out.")
        if transposed := bool(settings.transpose or geometry.transposed):
            geometry = replace(geometry, rows=geometry.columns, columns=geometry.rows)
        north_first = settings.rows == "north" if settings.rows else geometry.north_first
        if geometry.rows.descending is not None:
            if settings.rows and north_first != geometry.rows.descending:
                raise InputError(f"its coordinates contradict --rows {settings.rows}. Leave that out.")
            north_first = geometry.rows.descending
        return cls(stack, _picked(settings.fields, stack.count), transposed, north_first, geometry)

    @property
    def shape(self) -> tuple[int, int]:
        return self.stack.shape[::-1] if self.transposed else self.stack.shape

    def read(self, start: int, stop: int, no_data: float = 0.0) -> np.ndarray:
        """As `Stack.read`."""
        parts = [self.stack.read(run.start, run.stop, no_data) for run in runs(self.numbers[start:stop])]
        values = parts[0] if len(parts) == 1 else np.concatenate(parts)
        if self.transposed:
            values = values.swapaxes(1, 2)
        along_y, along_x = (-1 if back else 1 for back in (self.north_first, self.geometry.columns.descending))
        return np.ascontiguousarray(values[:, ::along_y, ::along_x])


@contextmanager
def open_file(path: Path, settings: FileSettings) -> Iterator[Oriented]:
    reader = import_module(formats.reader(path))
    with ExitStack() as files:
        with blame(path):
            shape = _stored_shape(settings)
            if not path.stat().st_size:
                raise InputError("the file is empty. Save it again.")
            stack = reader.read(path, shape, settings.key, files)
            oriented = Oriented.of(replace(stack, name=str(path)), settings)
        yield oriented


def runs(numbers: Sequence[int]) -> list[range]:
    """Numbers as ranges of consecutive ones."""
    groups = (list(group) for _, group in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return [range(group[0][1], group[-1][1] + 1) for group in groups]


def _stored_shape(settings: FileSettings) -> Shape | None:
    """The user's shape is the grid's, [NZ,]NY,NX, however the array is stored."""
    if settings.shape is None:
        return None
    shape = tuple(settings.shape)
    if len(shape) not in (2, 3) or min(shape) < 1:
        raise InputError("--shape takes NY,NX or NZ,NY,NX, as positive whole numbers.")
    count, (ny, nx) = layout(shape)
    return (count, nx, ny)[-len(shape) :] if settings.transpose else shape


def _picked(text: str | None, count: int) -> Sequence[int]:
    if text is None:
        return range(count)
    numbers: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,9})(?:\s*-\s*(\d{1,9}))?\s*", part)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise InputError(f"--fields {text} will not do. Give numbers and ranges from 0 on, such as 0,2-5.")
        first, last = int(match[1]), int(match[2] or match[1])
        if last >= count:
            raise InputError(f"--fields asks for field {last}, but counted from 0 the file's last is {count - 1}.")
        numbers += range(first, last + 1)
    if len(set(numbers)) < len(numbers):
        raise InputError(f"--fields {text} names a field twice. Name each once.")
    return sorted(numbers)
