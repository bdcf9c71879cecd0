"""ESRI and GRASS ASCII grids. GDAL reads the header and the .prj, but not the values: it takes a damaged one for 0."""

import re
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from glunet.core.errors import InputError
from glunet.io.readers import formats, names
from glunet.io.readers.numerals import is_number, number
from glunet.io.readers.stack import Shape, Stack, arrange, layout
from glunet.io.readers.text import COMMENT, Text

# Each kind of header needs one key of each group.
NEEDED = {
    "AAIGrid": ["ncols", "nrows", "xllcorner xllcenter", "yllcorner yllcenter", "cellsize dx", "cellsize dy"],
    "GRASSASCIIGrid": ["north", "south", "east", "west", "rows", "cols"],
}
OPTIONAL = {"AAIGrid": ["nodata_value"], "GRASSASCIIGrid": ["null", "type", "multiplier"]}
ITEM = re.compile(r"\s*([a-z_]+)[\s:,;]+(\S+?)[\s,;]*", re.IGNORECASE)


def recognises(text: Text) -> bool:
    return any(re.match(r"\s*(ncols[\s,;]|nrows[\s,;]|north:)\s*[-+.\d]", line, re.I) for _, line in text.head[:7])


def parse(text: Text, shape: Shape | None, key: str | None, files: ExitStack) -> Stack:
    from rasterio.io import MemoryFile

    from glunet.io.readers import geotiff

    driver, items, start = _header(text)
    grass = driver == "GRASSASCIIGrid"
    line, null = items.pop("null" if grass else "nodata_value", (0, "*" if grass else "-9999"))
    items.pop("type", None)
    numbers = {name: number(*item) for name, item in items.items()}
    multiplier = numbers.pop("multiplier", 1)  # GDAL passes over it
    counts = [numbers[name] for name in (("rows", "cols") if grass else ("nrows", "ncols"))]
    if not all(count.is_integer() and count > 0 for count in counts):
        raise InputError("the header's numbers of rows and columns must be positive and whole. Mend them.")
    own = layout(tuple(map(int, counts)))[1]

    order = [name for group in NEEDED[driver] for name in group.split() if name in numbers]
    header = "".join(f"{name}{':' * grass} {numbers[name]:.17g}\n" for name in dict.fromkeys(order))
    memory = files.enter_context(MemoryFile(f"{header}{'0.5 ' * own[1]}\n".encode() + b" " * 99, filename="grid.asc"))
    beside = (formats.unzipped(text.path).with_suffix(suffix) for suffix in (".prj", ".PRJ"))
    if prj := next((path for path in beside if path.is_file() and path.stat().st_size), None):
        files.enter_context(MemoryFile(prj.read_bytes(), dirname=memory.name.split("/")[2], filename="grid.prj"))
    with geotiff.opened(memory.name, driver) as raster:
        geometry = geotiff.geometry_of(raster, located=True)
    if prj and not geometry.crs:
        raise InputError(f"{prj} names no CRS that GDAL knows. Mend or delete it.")

    text.separator = text.find_separator([(at, content) for at, content in text.head if at >= start])
    if not is_number(null):
        text.no_data = null
    values = _values(text, start, own)
    missing = np.isnan(values) | (is_number(null) and np.isclose(values, number(line, null), rtol=1e-6, atol=0))
    stack = arrange(np.ma.array(multiplier * values, mask=missing), shape, "cells")
    comments = [(at, content) for at, content in text.head if COMMENT.match(content)]
    return replace(stack, geometry=geometry, logarithm=names.heed_titles(comments))


def _header(text: Text) -> tuple[str, dict[str, tuple[int, str]], int]:
    """GDAL's driver, each key's line and value, and the first line of values."""
    driver = "GRASSASCIIGrid" if any(re.match(r"\s*north:", line, re.I) for _, line in text.head[:7]) else "AAIGrid"
    known = " ".join(NEEDED[driver] + OPTIONAL[driver]).split()
    items: dict[str, tuple[int, str]] = {}
    for line, content in text.head:
        if COMMENT.match(content):
            continue
        marks = "nan", "NaN", *(items[name][1] for name in ("null", "nodata_value") if name in items)
        if not content.lstrip()[:1].isalpha() or content.split()[0] in marks:
            break
        match = ITEM.fullmatch(content[:200])
        if not match or match[1].lower() not in known or match[1].lower() in items:
            raise InputError(
                f"line {line}: {content.strip()[:60]!r} is not understood. A header has each of these once at most: "
                f"{', '.join(dict.fromkeys(known))}."
            )
        items[match[1].lower()] = line, match[2]
    for group in NEEDED[driver]:
        if sum(name in items for name in group.split()) != 1:
            raise InputError(f"the header needs one line of {' or '.join(group.split())}. Export the grid again.")
    return driver, items, max(line for line, _ in items.values()) + 1


def _values(text: Text, start: int, shape: tuple[int, int]) -> np.ndarray:
    values, size = np.empty(shape).ravel(), 0
    for block in text.blocks(start):
        if size + len(block.values) <= len(values):
            values[size : size + len(block.values)] = block.values
        size += len(block.values)
    if size != len(values):
        raise InputError(
            f"found {size:,} values, but the header's {shape[0]} rows and {shape[1]} columns take {len(values):,}. "
            "Check that the file is complete."
        )
    return values.reshape(shape)
