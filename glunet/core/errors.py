"""The faults that users are meant to read."""

import difflib
import errno
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A fault that the user can mend. The message names the cause and the remedy, and is shown without a traceback."""


def suggestion(unknown: str, known: list[str]) -> str:
    close = difflib.get_close_matches(unknown, known, 1)
    return f"Did you mean {close[0]}?" if close else f"Use {', '.join(known)}."


@contextmanager
def reported() -> Iterator[None]:
    """End the program with one message if the fault lies in the input or in the user's files."""
    try:
        yield
    except InputError as error:
        raise SystemExit(f"glunet: {error}") from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            remedy = "Finished results are intact: make room, and run the same command again."
        elif error.filename:
            remedy = "Check the path and its permissions."
        else:
            raise
        raise SystemExit(f"glunet: {error.filename or 'writing failed'}: {error.strerror}. {remedy}") from None
