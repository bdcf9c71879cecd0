"""MODFLOW's arrays: the rows from north to south, on lines that may wrap, and perhaps under a control record.

FloPy loads an array only as part of a package, and passes over values beyond its shape.
"""

import re
from contextlib import ExitStack
from dataclasses import replace

from glunet.core.errors import InputError
from glunet.core.limits import MIN_CELLS
from glunet.io.readers import formats
from glunet.io.readers.geometry import Geometry
from glunet.io.readers.numerals import number
from glunet.io.readers.spool import stored
from glunet.io.readers.stack import Lazy, Shape, Stack, arrange
from glunet.io.readers.table import Lines
from glunet.io.readers.text import COMMENT, Text

FORMAT = r"\((?:free|(?:\dp,?)?(?P<count>\d*)\(?(?:\dp)?(?:[fgied]|e[sn])\d+(?:\.(?P<decimals>\d+))?\)?)\)"
RECORD = re.compile(rf"internal(\s+(factor|iprn|[-+.\d])|\s*$)|(constant|external)\s+[-+.\d]|open/close|.*{FORMAT}")
# As MODFLOW 6 writes it, and as MODFLOW-2005 does. What follows the record's last item is a comment.
INTERNAL = (
    re.compile(r"internal(\s+iprn\s+-?\d+)?(\s+factor\s+(?P<factor>\S+))?(\s+iprn\s+-?\d+)?\s*(#.*)?"),
    re.compile(rf"internal\s+(?P<factor>[-+.\d][^\s(']*)\s*'?{FORMAT}.*"),
)
USUAL_WRAPS = 10, 20  # values a line


def recognises(text: Text) -> bool:
    return formats.suffix(text.path) == ".ref" or _record(text) is not None


def parse(text: Text, shape: Shape | None, key: str | None, files: ExitStack) -> Stack:
    line, record = _record(text) or (0, "internal")
    if not (match := next(filter(None, (form.fullmatch(record) for form in INTERNAL)), None)):
        raise InputError(
            f"line {line}: the control record {record.upper()[:40]!r} is not understood. "
            "Give the array itself, alone or under INTERNAL and its factor."
        )
    items = match.groupdict()
    factor = number(line, items["factor"] or "1") or 1  # MODFLOW takes a factor of 0 for 1
    text.separator = text.find_separator([(at, content) for at, content in text.head if at > line])
    lines = Lines.of(text.blocks(line + 1), files, one_grid=shape is None)
    if int(items.get("decimals") or 0) and not text.marks.first:
        raise InputError(f"line {line}: under this format, Fortran scales numbers that have no decimal point. Add it.")

    own: Shape = (lines.size,) if shape or lines.ragged else (lines.height, lines.width)
    wraps = *USUAL_WRAPS, int(items.get("count") or 0)
    if len(own) == 2 and lines.width in wraps and lines.height >= 2 * MIN_CELLS:
        raise InputError(
            f"MODFLOW's rows are often wrapped at {lines.width} values, so the shape is not certain. "
            f"Give --shape NROW,NCOL: {lines.height},{lines.width} if each line is a row."
        )
    values = stored(lines.file, own)
    scaled = Lazy(own, values.dtype, lambda start, stop: factor * values[start:stop])
    # The first layer of a section is its top one, as the first row of a layer is its northern one.
    return replace(arrange(scaled, shape, "cells"), geometry=Geometry(north_first=True))


def _record(text: Text) -> tuple[int, str] | None:
    line, content = next(((line, content) for line, content in text.head if not COMMENT.match(content)), (0, ""))
    record = content[:200].strip(" \t,;").lower()
    return (line, record) if RECORD.match(record) else None
