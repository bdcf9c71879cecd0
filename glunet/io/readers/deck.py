"""An Eclipse deck with its included files in their place. Needs only the standard library, as the Snakefile reads it.

OPM's parser could follow INCLUDE itself, but does not say which files it read, and takes no gzip or byte-order mark.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from glunet.core.errors import InputError
from glunet.io.readers.formats import open_text

GAP = r"(?:\s|--[^\n]*+)*+"
# A line that starts with a letter is rare among the values, and the search for one is fast.
INCLUDE = re.compile(
    rf"""\n[ \t]*+INCLUDE(?![^\s-])[^\n]*+{GAP}(?:'([^'\n]*)'|"([^"\n]*)"|(\S+?(?=\s|/\s))){GAP}/[^\n]*""",
    re.IGNORECASE,
)
# These sections come last, set no array, and are often most of a deck.
RESULTS = re.compile(r"\n(?:SUMMARY|SCHEDULE)(?<!TITLE\nSUMMARY)[ \t=-]*+(?=\n)")
END = re.compile(r"\n[ \t]*+ENDINC(?![^\s-])", re.IGNORECASE)


def flatten(path: Path, on_include: Callable[[Path], None] = lambda path: None) -> str:
    """An INCLUDE of a missing file is left as it is, since the parser may skip it."""

    def expand(file: Path, within: tuple[Path, ...]) -> str:
        with open_text(file) as stream:
            text = "\n" + stream.read().rstrip("\x1a") + "\n"

        def include(match: re.Match[str]) -> str:
            name = match[match.lastindex or 0].strip()
            included = path.parent / name.replace("\\", "/")
            on_include(included)
            if not included.is_file():
                return f"\nINCLUDE\n'{included.absolute()}' /"
            if included.resolve() in within:
                raise InputError(f"INCLUDE {name!r} includes itself. Mend its path.")
            return END.split(expand(included, (*within, included.resolve())), maxsplit=1)[0]

        if file == path:
            text = RESULTS.split(text, maxsplit=1)[0] + "\n"
        return INCLUDE.sub(include, text)

    return expand(path, (path.resolve(),))


def includes(path: Path) -> list[Path]:
    """The files that a deck names at any depth, up to the first fault, which its reader will report."""
    named: list[Path] = []
    with suppress(InputError, OSError, EOFError):
        flatten(path, named.append)
    return named
