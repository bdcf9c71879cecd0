"""MODFLOW's arrays: the rows from north to south, on lines that may wrap, and perhaps under a control record.

FloPy loads an array only as part of a package, and passes over values beyond its shape.
"""

import re
from contextlib import ExitStack
from dataclasses import replace

from glunet.core.errors import InputError
from glunet.core.limits import MIN_CELLS
from glunet.io.readers import formats, names
from glunet.io.readers.geometry import Geometry
from glunet.io.readers.numerals import is_number, number
from glunet.io.readers.stack import Lazy, Shape, Stack
from glunet.io.readers.table import Lines, on_lines
from glunet.io.readers.text import COMMENT, SAMPLE, Text

FORMAT = r"\((?:free|(?:\dp,?)?(?P<count>\d*)\(?(?:\dp)?(?:[fgied]|e[sn])\d+(?:\.(?P<decimals>\d+))?\)?)\)"
RECORD = re.compile(
    r"internal(\s+(factor|iprn|[-+.\d])|\s*$)|(constant|external)\s+[-+.\d]|open/close"
    rf"|(internal|external|[-+.\d]).*{FORMAT}"
)
# As MODFLOW 6 writes it, and as MODFLOW-2005 does. What follows the record's last item is a comment.
INTERNAL = (
    re.compile(r"internal(\s+iprn\s+-?\d+)?(\s+factor\s+(?P<factor>\S+))?(\s+iprn\s+-?\d+)?\s*(#.*)?"),
    re.compile(rf"internal\s+(?P<factor>[-+.\d][^\s(']*)\s*'?{FORMAT}.*"),
)
EXTERNAL = re.compile(r".*(\.ref|\.npf_k(22|33)?(_layer\d+)?\.txt)", re.IGNORECASE)  # the names that FloPy gives
USUAL_WRAPS, WIDEST_WRAP = (10, 20), 25  # values a line


def recognises(text: Text) -> bool:
    return bool(EXTERNAL.fullmatch(formats.unzipped(text.path).name) or _heading(text)[1])


def parse(text: Text, shape: Shape | None, key: str | None, files: ExitStack) -> Stack:
    titles, found = _heading(text)
    line, record = found or (0, "internal")
    if not (match := next(filter(None, (form.fullmatch(record) for form in INTERNAL)), None)):
        raise InputError(
            f"line {line}: the control record {record.upper()[:40]!r} is not understood. "
            "Give the array itself, alone or under INTERNAL and its factor."
        )
    items, logarithm = match.groupdict(), names.heed_titles(titles)
    factor = number(line, items["factor"] or "1") or 1  # MODFLOW takes a factor of 0 for 1
    start = max([line, *(at for at, _ in titles)]) + 1
    text.separator = text.find_separator([(at, content) for at, content in text.head if at >= start])
    lines = Lines.of(text.blocks(start), files, one_grid=shape is None)
    if int(items.get("decimals") or 0) and not text.marks.first:
        raise InputError(f"line {line}: under this format, Fortran scales numbers that have no decimal point. Add it.")
    if not shape:
        _refuse_wraps(lines, int(items.get("count") or 0))

    stack = on_lines(lines, shape)
    scaled = Lazy(stack.values.shape, stack.values.dtype, lambda start, stop: factor * stack.values[start:stop])
    # The first layer of a section is its top one, as the first row of a layer is its northern one.
    return replace(stack, values=scaled, at="cells", geometry=Geometry(north_first=True), logarithm=logarithm)


def _refuse_wraps(lines: Lines, per_line: int) -> None:
    """Where all lines are full, rows that wrap look like a taller and narrower grid."""
    tall = lines.width <= WIDEST_WRAP and lines.height >= 2 * lines.width
    if (tall or lines.width in (*USUAL_WRAPS, per_line)) and lines.height >= 2 * MIN_CELLS and not lines.ragged:
        raise InputError(
            f"MODFLOW's rows may be wrapped at {lines.width} values, so the shape is not certain. "
            f"Give --shape NROW,NCOL: {lines.height},{lines.width} if each line is a row."
        )


def _heading(text: Text) -> tuple[list[tuple[int, str]], tuple[int, str] | None]:
    """The titles and comments above the values, and the control record if there is one."""
    titles: list[tuple[int, str]] = []
    for line, content in text.head:
        words = content[:SAMPLE].strip(" \t,;").lower()
        titled = not all(COMMENT.match(title) for _, title in titles)  # then "constant 5" may be prose, or a zone
        if RECORD.match(words) and not (titled and words.startswith(("constant", "external")) and "(" not in words):
            return titles, (line, words)
        if is_number(re.split(r"[\s,;]", words)[0]):
            break
        titles.append((line, content))
    return titles, None
