"""Text files, whose extensions say little: a .txt or .dat may hold any of these formats."""

from contextlib import ExitStack
from pathlib import Path

from glunet.core.errors import InputError
from glunet.io.readers import esri, gslib, modflow, table
from glunet.io.readers.stack import Shape, Stack
from glunet.io.readers.text import Text


def read(path: Path, shape: Shape | None, key: str | None, files: ExitStack) -> Stack:
    text = Text(path)
    if text.head and text.head[0][1].strip() == "DSAA":
        raise InputError("this is a Surfer grid, which is not read. Export it as GeoTIFF or ESRI ASCII.")
    kind = next((kind for kind in (esri, modflow, gslib) if kind.recognises(text)), table)
    return kind.parse(text, shape, key, files)
