"""From a file's extension to its reader. Needs only the standard library, because the Snakefile reads it."""

import gzip
from pathlib import Path
from typing import TextIO

from glunet.core.errors import InputError

# Each module has read(path, shape, key, files) -> Stack, and leaves what must stay open on the ExitStack `files`.
FORMATS = {
    "npy": (".npy", ".npz"),
    "hdf5": (".h5", ".hdf5"),
    "matlab": (".mat",),
    "netcdf": (".nc", ".nc4"),
    "geotiff": (".tif", ".tiff"),
    "spreadsheet": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "delimited": (".csv", ".tsv", ".txt", ".dat", ".asc", ".ref"),
    "gslib": (".gslib", ".sgems"),
    "eclipse": (".grdecl", ".inc", ".data", ".prop"),
    "simulation": (".nam",),
}
SUFFIXES = {suffix: module for module, suffixes in FORMATS.items() for suffix in suffixes}
TEXT = "delimited", "gslib", "eclipse"  # these may be in a .gz
MEASUREMENTS = "glunet.io.readers.measurements"  # it has read_measurements(path, settings), whatever the extension
SITE = "glunet.io.site"  # it reads the maps, places and MODFLOW model of a site


def reader(path: Path) -> str:
    """The name of the module that reads a file of fields."""
    if suffix(path) not in SUFFIXES:
        raise InputError(f"{path}: the extension names no known format. Use one of {', '.join(SUFFIXES)}.")
    if unzipped(path) != path and SUFFIXES[suffix(path)] not in TEXT:
        raise InputError(f"{path}: only text is read from a .gz. Unpack the file.")
    return f"glunet.io.readers.{SUFFIXES[suffix(path)]}"


def suffix(path: Path) -> str:
    return unzipped(path).suffix.lower()


def unzipped(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def open_text(path: Path) -> TextIO:
    """Numbers are ASCII, so a title or a name in another encoding does no harm."""
    opener = open if unzipped(path) == path else gzip.open
    return opener(path, "rt", encoding="utf-8-sig", errors="replace")
