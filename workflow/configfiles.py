"""The files of --configfile, which Snakemake reads by itself before the Snakefile can.

`python -m glunet.workflow.configfiles snakemake ARGUMENT...` runs Snakemake with files that it can read.
"""

import hashlib
import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from glunet.core import config, documents
from glunet.core.errors import reported
from glunet.io import files

OPTIONS = "--configfile", "--configfiles"
COPIES = Path(".snakemake/glunet/configs")


def read(paths: Iterable[Path], changes: Mapping[str, Any]) -> config.Settings:
    """The built-in config under the files, read again and strictly, and those under the `changes` of --config."""
    merged: config.Settings = {}
    for path in [Path(__file__).with_name("config.yaml"), *paths]:
        merged = config.merge(merged, documents.load(path))
    return config.merge(merged, changes)


def readable(arguments: Iterable[str]) -> list[str]:
    """Snakemake's arguments, with each config file checked, and replaced by a copy if it is not in UTF-8."""
    words, option = [], ""
    for word in arguments:
        if word.startswith("-"):
            option, joined, value = word.partition("=")
            if joined:
                word = f"{option}={_readable(value)}" if option in OPTIONS else word
                option = ""
        elif option in OPTIONS:
            word = _readable(word)
        words.append(word)
    return words


def _readable(name: str) -> str:
    path = Path(name)
    documents.load(path)
    text = documents.read_text(path)
    if text.encode() == path.read_bytes():
        return name
    copy = COPIES.absolute() / hashlib.sha256(text.encode()).hexdigest()[:12] / path.name
    files.write_text(copy, text)
    return str(copy)


if __name__ == "__main__":
    with reported():
        os.execvp(sys.argv[1], readable(sys.argv[1:]))
