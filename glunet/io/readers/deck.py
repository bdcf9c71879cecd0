"""The lines and records of an Eclipse deck. Needs only the standard library, because the Snakefile follows INCLUDE."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from glunet.core.errors import InputError
from glunet.io.readers.text import Row, lines

TOKEN = re.compile(r"""--.*|'[^']*'|"[^"]*"|/|(?:(?!--)[^\s/])+""")


def rows(path: Path, on_include: Callable[[Path], None] = lambda path: None) -> Iterator[Row]:
    """The tokens of each line, up to a comment or a slash, with included files in their place."""

    def expand(file: Path, within: tuple[Path, ...]) -> Iterator[Row]:
        own = ((line, tokens) for line, text in lines(file) if (tokens := _tokens(text)))
        for line, tokens in own:
            if tokens == ["TITLE"]:  # free text follows
                next(own, None)
            elif tokens[0].upper() == "INCLUDE":
                name = "".join(record(chain([(line, tokens[1:])], own), "INCLUDE"))
                included = path.parent / name.replace("\\", "/")
                on_include(included)
                if not included.is_file() or included in within:
                    raise InputError(f"line {line}: INCLUDE {name!r} is missing or includes itself. Mend its path.")
                # A line's number is of no use without its file's name, so it travels as the INCLUDE's.
                yield from ((line, tokens) for _, tokens in expand(included, (*within, included)))
            else:
                yield line, tokens

    return expand(path, ())


def includes(path: Path) -> list[Path]:
    """The files that a deck names at any depth, up to the first fault, which its reader will report."""
    named: list[Path] = []
    with suppress(InputError):
        for _ in rows(path, named.append):
            pass
    return named


def until_slash(rows: Iterator[Row], word: str) -> Iterator[Row]:
    for line, tokens in rows:
        if tokens[-1:] == ["/"]:
            yield line, tokens[:-1]
            return
        yield line, tokens
    raise InputError(f"{word} does not end with a slash, so the file may be truncated. Restore it, or add the '/'.")


def record(rows: Iterator[Row], word: str) -> list[str]:
    return [token for _, tokens in until_slash(rows, word) for token in tokens]


def _tokens(text: str) -> list[str]:
    tokens = [token for token in TOKEN.findall(text) if not token.startswith("--")]
    return [token.strip("'\" ") for token in (tokens[: tokens.index("/") + 1] if "/" in tokens else tokens)]
