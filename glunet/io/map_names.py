"""The names of a question's files under maps/. The Snakefile reads this, so it needs only the standard library."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable

from glunet.core.questions import MAPS

PLAIN = re.compile(r"\w([\w .,()+%-]*[\w)%])?")
DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)  # no file has these names on Windows
LONGEST = 200  # bytes: of the 255 of a file's name, the rest is for its ending and for its scratch file's


def file_stem(name: str, among: Iterable[str] = ()) -> str:
    """Of a question's files: its name, if every file system takes that and tells it from the names it is `among`."""
    folded = _folded(name)
    has_twin = any(other != name and _folded(other) == folded for other in among)
    is_free = folded not in map(_folded, MAPS) and (name == folded or not has_twin)
    is_plain = PLAIN.fullmatch(name) and not DEVICES.fullmatch(name) and len(name.encode()) <= LONGEST
    return name if is_plain and is_free else coded(name)


def _folded(name: str) -> str:
    """As macOS and Windows compare names."""
    return unicodedata.normalize("NFKC", name).casefold()


def coded(name: str) -> str:
    """Its words and a digest. No plain name has a tilde."""
    words = "-".join(re.findall(r"\w+", name))[:40] or "question"
    return f"{words}~{hashlib.sha256(json.dumps(name).encode()).hexdigest()[:12]}"
