"""From a file's extension to its reader."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from glunet.core.errors import InputError
from glunet.io.readers.stack import Shape, Stack, blame, layout

# Each module has read(path, shape, key, files) -> Stack, and leaves what must stay open on the ExitStack `files`.
FORMATS = {
    "npy": (".npy", ".npz"),
    "hdf5": (".h5", ".hdf5"),
    "matlab": (".mat",),
    "table": (".csv", ".tsv", ".txt", ".dat"),
    "gslib": (".gslib", ".sgems"),
    "eclipse": (".grdecl", ".inc", ".data", ".prop"),
}
SUFFIXES = {suffix: module for module, suffixes in FORMATS.items() for suffix in suffixes}


@contextmanager
def open_stack(path: Path, shape: Shape | None = None, key: str | None = None) -> Iterator[Stack]:
    """The fields of a file. `shape` is ([nz,] ny, nx) of a flat list; `key` picks an array, column or keyword."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"{path}: the extension names no known format. Use one of {', '.join(SUFFIXES)}.")
    reader = import_module(f"glunet.io.readers.{SUFFIXES[suffix]}")
    with ExitStack() as files:
        with blame(path):
            if shape is not None:
                if len(shape := tuple(shape)) not in (2, 3) or min(shape) < 1:
                    raise InputError("--shape takes NY,NX or NZ,NY,NX, as positive whole numbers.")
                layout(shape)
            if not path.stat().st_size:
                raise InputError("the file is empty. Save it again.")
            stack = reader.read(path, shape, key, files)
        yield replace(stack, name=str(path))
