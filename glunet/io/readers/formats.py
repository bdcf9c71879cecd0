"""From a file's extension to its reader. Needs only the standard library, because the Snakefile reads it."""

from pathlib import Path

from glunet.core.errors import InputError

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
MEASUREMENTS = "glunet.io.readers.measurements"  # it has read_measurements(path), whatever the extension


def reader(path: Path) -> str:
    """The name of the module that reads a file of fields."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: the extension names no known format. Use one of {', '.join(SUFFIXES)}.")
    return f"glunet.io.readers.{SUFFIXES[path.suffix.lower()]}"
