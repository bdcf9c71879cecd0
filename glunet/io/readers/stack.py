"""A stack of fields, and the rules that all formats share: which array, which shape, and how faults are told."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np

from glunet.core.errors import InputError
from glunet.core.grid import At, check_grid
from glunet.core.limits import MAX_CELLS, MAX_NODES, MIN_CELLS
from glunet.io.readers.geometry import Geometry
from glunet.io.readers.names import Logarithm

Shape = tuple[int, ...]

_MAP_LIMIT: ContextVar[float] = ContextVar("the most values of the map that is being opened", default=0)


@dataclass(frozen=True)
class Lazy:
    """An array that is read in slices of its first axis, by `fetch(start, stop)`."""

    shape: Shape
    dtype: np.dtype
    fetch: Callable[[int, int], np.ndarray]

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self.fetch(*rows.indices(self.shape[0])[:2])


@dataclass(frozen=True)
class Stack:
    """`count` fields of `shape` (ny, nx), which lie in `values` one after another, x fastest."""

    values: Any
    count: int
    shape: tuple[int, int]
    at: At = "nodes"
    name: str = "K"
    geometry: Geometry = Geometry()
    logarithm: Logarithm | None = None  # what the file calls the values
    site: Mapping[str, Any] | None = None  # the settings of the model that they belong to

    @classmethod
    def of(cls, array: Any) -> "Stack":
        """The fields of an array-like of shape (y, x), (n, y, x) or (n, 1, y, x)."""
        with blame(cls.name):
            try:
                array = np.asanyarray(array)
            except (ValueError, TypeError, RuntimeError) as error:
                raise InputError(f"not an array of numbers ({error}). Pass a NumPy array.") from error
            layout(array.shape)
            return arrange(array, None)

    def read(self, start: int, stop: int, no_data: float = 0.0) -> np.ndarray:
        """Fields start to stop, clipped like a slice, as a new float64 array (n, ny, nx). `no_data` fills masks."""
        fields, size, row = range(self.count)[start:stop], math.prod(self.shape), math.prod(self.values.shape[1:])
        first, skip = divmod(fields.start * size, row)
        length = len(fields) * size
        with blame(self.name):
            rows = self.values[first : first + math.ceil((skip + length) / row)]
        values = np.array(rows, np.float64, order="C", copy=None if rows.flags.owndata else True)  # a view is not ours
        if hasattr(rows, "mask"):
            values[rows.mask] = no_data
        return values.reshape(-1)[skip : skip + length].reshape(-1, *self.shape)


@contextmanager
def as_map(limit: float) -> Iterator[None]:
    """Open files as a site's maps. These are not solved on, so any shape of up to `limit` values will do."""
    token = _MAP_LIMIT.set(limit)
    try:
        yield
    finally:
        _MAP_LIMIT.reset(token)


def is_map() -> bool:
    return bool(_MAP_LIMIT.get())


def most_values() -> float:
    """Of one field or map."""
    return _MAP_LIMIT.get() or MAX_NODES


def arrange(values: Any, shape: Shape | None, at: At = "nodes", stated: Shape | None = None) -> Stack:
    """See an array as fields. `shape` is the user's, and `stated` is what the file says of a flat list."""
    if values.dtype.kind not in "fiu":
        kind = "complex" if values.dtype.kind == "c" or values.dtype.names == ("real", "imag") else values.dtype
        raise InputError(f"the values are of type {kind}, not real numbers. Save K as floats.")
    own, size = stated or values.shape, math.prod(values.shape)
    if size > 1 and size in own and (shape or len(own) == 1 or not is_map()):
        own = flat_shape(size, shape)
    elif shape and len(own) == 2 and own[1] == math.prod(shape[-2:]):  # one flattened field a row
        own = (own[0], *shape[-2:])
    count, field = layout(own)
    if shape and shape != field and layout(shape) != (count, field):
        raise InputError(
            f"--shape {option(shape)} contradicts the file's own shape, {option(own)}. Leave --shape out, or mend it."
        )
    return Stack(values, count, field, at)


def flat_shape(size: int, shape: Shape | None) -> Shape:
    """The user's shape, if it takes up a flat list exactly. A multiple may as well be a wrong shape as a stack."""
    if shape is None:
        raise InputError(f"this is a flat list of {size:,} values, with no shape. Give --shape NY,NX or NZ,NY,NX.")
    if size != math.prod(shape):
        layers, rest = divmod(size, math.prod(shape[-2:]))
        remedy = f"If these are {layers} fields, give --shape {option((layers, *shape[-2:]))}."
        raise InputError(
            f"found {size:,} values, but --shape {option(shape)} takes {math.prod(shape):,}. "
            + ("Check the shape, and that the file is complete." if rest or not layers else remedy)
        )
    return shape


def layout(shape: Shape) -> tuple[int, tuple[int, int]]:
    """The count and (ny, nx) of the fields in an array. A block one cell thick, such as a section, is one field."""
    axes = (shape[0], *shape[2:]) if len(shape) == 4 and shape[1] == 1 else shape
    if len(axes) not in (2, 3) or 0 in axes:
        raise InputError(f"an array of shape {shape} holds no fields. Give (y, x), (n, y, x) or (n, 1, y, x).")
    if len(shape) == 3 and 1 in shape[1:] and not is_map():
        axes = (shape[0], shape[1] * shape[2])
    count, ny, nx = (1, *axes)[-3:]
    if is_map():
        if ny * nx > most_values():
            raise InputError(f"its {ny}×{nx} values are above the limit of {most_values():,}. Coarsen the field.")
        return count, (ny, nx)
    try:  # As nodes the values span one cell fewer; refuse only what fits neither way.
        check_grid(nx - (nx > MIN_CELLS), ny - (ny > MIN_CELLS))
    except InputError:
        fault = (
            f"too small: each side needs {MIN_CELLS} cells or more. Check the order of the axes, which is (n, y, x)"
            if min(nx, ny) < MIN_CELLS
            else f"above the limit of {MAX_NODES:,} nodes ({math.isqrt(MAX_NODES)}×{math.isqrt(MAX_NODES)}) and "
            f"{MAX_CELLS:,} cells a side. Coarsen the field or cut out a part; if it is a stack, give --shape"
        )
        raise InputError(f"a grid of {ny}×{nx} values (y, x) is {fault}.") from None
    return count, (ny, nx)


def choose(names: Collection[str], key: str | None, kind: str) -> str:
    """The name that `key` asks for, in any case, or the only one there is."""
    if key is not None and key in names:
        return key
    matches = [name for name in names if key is None or name.lower() == key.lower().lstrip("/")]
    if len(matches) == 1:
        return matches[0]
    if not names:
        raise InputError(f"found no {kind} of numbers. Save K as a plain numeric {kind}.")
    fault = f"there is no {kind} {key!r}; the file has" if key else f"there are several {kind}s:"
    listed = ", ".join(list(names)[:30]) + ", …" * (len(names) > 30)
    raise InputError(f"{fault} {listed}. Pick one with --key.")


def choose_array(shapes: dict[str, Shape], key: str | None) -> str:
    """Scalars, such as a cell size saved beside the field, are no candidates."""
    return choose([name for name, shape in shapes.items() if math.prod(shape) > 1], key, "array")


def option(shape: Shape) -> str:
    return ",".join(map(str, shape))


@contextmanager
def blame(name: object, key: str = "--key") -> Iterator[None]:
    """Name the file in every fault, and `key` as the way to choose in it."""
    try:
        yield
    except InputError as error:
        message = str(error).replace("--key", key).removeprefix(f"{name}: ")
        raise InputError(f"{name}: {message}") from error
    except FileNotFoundError as error:
        raise InputError(f"{name}: no such file. Check the path.") from error
    except Exception as error:  # the libraries raise nearly any type on a damaged file
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{name}: cannot be read ({error.strerror}). Check the path and the disk.") from error
        raise InputError(
            f"{name}: truncated, damaged or not of the format that its extension names ({error}). Save it again."
        ) from error
