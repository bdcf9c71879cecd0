"""Tables with a row for each point and named columns, as in GSLIB files and long CSV files."""

import re
from contextlib import ExitStack

import numpy as np

from glunet.core.errors import InputError
from glunet.core.limits import MAX_NODES
from glunet.io.readers.spool import columns
from glunet.io.readers.stack import Lazy, choose

COORDINATES = {"x", "y", "z", "i", "j"}


def bare(name: str) -> str:
    """A column's name without its case or unit: "K (m/s)" is "k"."""
    return re.split(r"[(\[]", name)[0].strip(" #'").lower()


def numbered(names: list[str]) -> bool:
    """Whether the names differ only in their numbers, as real_1 and real_2 do."""
    return len({re.sub(r"[-\d.,]+", "", name) for name in names}) == 1


def located(names: list[str]) -> bool:
    return {"x", "y"} <= set(map(bare, names))


def pick(names: list[str], key: str | None) -> list[int]:
    """The columns that hold K: the one asked for, the only one, or all of a numbered series."""
    values = [name for name in names if bare(name) not in COORDINATES] or names
    if key is None and numbered(values):
        return [i for i, name in enumerate(names) if name in values]
    return [names.index(choose(values, key, "column"))]


def gridded(table: Lazy, names: list[str], picked: list[int], files: ExitStack) -> Lazy | None:
    """The picked columns as (n, ny, nx), placed by the columns x and y in whatever order the rows come."""
    if not located(names):
        return None
    if table.shape[0] > MAX_NODES:
        raise InputError(f"{table.shape[0]:,} points are above the limit of {MAX_NODES:,} nodes. Coarsen the field.")
    plain = list(map(bare, names))
    yx = columns(table, (plain.index("y"), plain.index("x")), files)[:]
    (ys, row), (xs, column) = (np.unique(axis, return_inverse=True) for axis in yx)
    places, order = np.unique(row * len(xs) + column, return_index=True)
    even = all(len(axis) > 1 and np.ptp(np.diff(axis)) < 0.25 * np.diff(axis).mean() for axis in (xs, ys))
    if not (even and len(places) == len(row) == len(xs) * len(ys)):
        raise InputError("the columns x and y do not cover one evenly spaced grid. Give each of its points once.")
    values, field = columns(table, picked, files), (len(ys), len(xs))
    return Lazy((len(picked), *field), table.dtype, lambda start, stop: values[start:stop][:, order.reshape(field)])
