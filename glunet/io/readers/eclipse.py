"""Eclipse keyword files.

The libraries for these need a whole deck or grid, or pass over the keywords that edit an array. This module reads one
array from a deck or a bare include file, and refuses a file that goes on to change it.
"""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path

import numpy as np

from glunet.core.errors import InputError
from glunet.io.readers import deck
from glunet.io.readers.spool import BLOCK, spool, stored
from glunet.io.readers.stack import Lazy, Shape, Stack, arrange, choose, flat_shape, layout, option
from glunet.io.readers.text import Row, is_number, number

# For each keyword that edits arrays: which item of its records names the array that changes.
EDITS = {
    **dict.fromkeys(["ADD", "ADDREG", "EQUALS", "EQUALREG", "MULTIPLY", "MULTIREG", "OPERATE", "OPERATER"], 0),
    **dict.fromkeys(["COPYBOX", "MAXVALUE", "MINVALUE"], 0),
    **dict.fromkeys(["COPY", "COPYREG"], 1),
}


def read(path: Path, shape: Shape | None, key: str | None, files: ExitStack) -> Stack:
    wanted, rows = (key or "PERMX").upper(), deck.rows(path)
    arrays: dict[str, Lazy] = {}
    grid: Shape | None = None
    box: list[str] = []
    seen: dict[str, None] = {}
    for line, (word, *rest) in rows:
        word, body = word.upper(), chain([(line, rest)], rows)
        if word in ("SPECGRID", "DIMENS"):
            nx, ny, nz = islice(chain.from_iterable(_values(iter([(line, deck.record(body, word))]), 3)), 3)
            layout(grid := (int(nz), int(ny), int(nx)))
        elif word in ("BOX", "ENDBOX"):
            box = deck.record(body, word) if word == "BOX" else []
        elif word.startswith("RPT"):  # lists the names of arrays
            deck.record(body, word)
        elif word in EDITS:
            while record := deck.record(body, word):
                if (target := "".join(record[EDITS[word] :][:1]).upper()) in (wanted, "ACTNUM"):
                    raise _edited(line, word, target)
        elif word in (wanted, "ACTNUM"):
            full = (1, *(grid or shape or ()))[-3:]
            if word in arrays or (box and box != [str(end) for n in full[::-1] for end in (1, n)]):
                raise _edited(line, f"a second {word}" if word in arrays else "BOX", word)
            file, size = spool(_values(deck.until_slash(body, word), math.prod(grid) if grid else 10**9), files)
            arrays[word] = stored(file, (size,))
        elif word == "END":
            break
        elif word.isidentifier() and not rest:
            seen[word] = None
    if wanted not in arrays:
        if seen:
            choose(seen, wanted, "keyword")
        raise InputError(f"there is no keyword {wanted}. Put it above the values, or name a plain list .txt.")
    values, active = arrays[wanted], arrays.get("ACTNUM")
    size = math.prod(grid or flat_shape(values.shape[0], shape))
    for word, array in arrays.items():
        if array.shape != (size,):
            raise InputError(
                f"{word} has {array.shape[0]:,} values, but the grid {option(grid or shape or ())} has {size:,} cells. "
                "Check that the file is complete."
            )
    if active:
        values = Lazy((size,), values.dtype, lambda a, b: np.where(active[a:b] == 0, 0.0, arrays[wanted][a:b]))
    return arrange(values, shape, "cells", grid)


def _values(rows: Iterator[Row], longest: int) -> Iterator[list[float]]:
    """Runs of values, with N*value written out."""
    for line, tokens in rows:
        for token in tokens:
            times, star, value = token.rpartition("*")
            if star and not (times.isdigit() and int(times) <= longest and value):
                raise InputError(f"line {line}: {token!r} is not N*value within the grid. Give every cell a value.")
            if "," in value and is_number(value):
                raise InputError(f"line {line}: {token!r} has a comma. Use decimal points, and spaces between values.")
            run, count = [number(line, value)], int(times or 1)
            for done in range(0, count, BLOCK):
                yield run * min(BLOCK, count - done)


def _edited(line: int, cause: str, array: str) -> InputError:
    return InputError(
        f"line {line}: {cause} sets or changes {array}, and such edits are not applied. "
        f"Export the final {array} for the whole grid, or delete the edit."
    )
