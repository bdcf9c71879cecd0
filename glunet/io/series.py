"""The VTK files that one name stands for: NAME.EXT for one field, or NAME_0000.EXT and on for a stack.

The second line of each file says which name it was written for, and as which field. Only such files are ever deleted.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from glunet.io import files, overwriting, scratch

MIN_DIGITS = 4
MAX_TITLE = 255  # bytes, in a legacy .vtk file
# What every output holds, as XML and legacy files name an array.
OUR_ARRAYS = [re.compile(rb'Name="%s"|\n%s \d \d+ double\n' % (name, name)) for name in (b"K", b"p", b"velocity")]


class Series:
    def __init__(self, path: Path, count: int, staging: Path) -> None:
        self.path, self.staging = path, staging
        digits = max(MIN_DIGITS, len(str(count - 1)))
        self.targets = [path] if count == 1 else [path.with_stem(f"{path.stem}_{i:0{digits}}") for i in range(count)]
        self.legacy = path.suffix.lower() == ".vtk"

    def label(self, member: Path) -> bytes:
        """A file that is renamed no longer matches its label, and so is kept."""
        escaped = quote(self.path.name, errors="surrogateescape").replace("-", "%2D")  # an XML comment may not hold --
        title = f"written by glunet as field{member.stem.removeprefix(self.path.stem)} of {escaped}"[:MAX_TITLE]
        return (f"{title}\n" if self.legacy else f"<!-- {title} -->\n").encode()

    @contextmanager
    def member(self, index: int) -> Iterator[Path]:
        """Yield the scratch file to which that field is to be written."""
        file = self.staging / self.targets[index].name
        yield file
        first, rest = file.read_bytes().split(b"\n", 1)
        if self.legacy:  # the second line is a title, which the label replaces
            rest = rest.split(b"\n", 1)[1]
        file.write_bytes(first + b"\n" + self.label(file) + rest)
        files.flush(file)

    def check_room(self) -> None:
        """Refuse to overwrite a file that is not an output, such as a mesh or an input of the user's."""
        for target in self.targets:
            if overwriting.holds_something(target) and not (self._is_labelled(target) or _has_our_arrays(target)):
                raise overwriting.in_the_way(target)

    def put_in_place(self) -> None:
        with scratch.turn_in(self.path.parent):
            for target in self.targets:
                (self.staging / target.name).replace(target)
            for stale in self._labelled_files() - set(self.targets):
                stale.unlink(missing_ok=True)

    def _labelled_files(self) -> set[Path]:
        name = re.compile(rf"{re.escape(self.path.stem)}(_\d{{{MIN_DIGITS},}})?{re.escape(self.path.suffix)}")
        return {file for file in self.path.parent.iterdir() if name.fullmatch(file.name) and self._is_labelled(file)}

    def _is_labelled(self, path: Path) -> bool:
        if path.is_file() and not path.is_symlink():
            with suppress(OSError), path.open("rb") as file:
                file.readline(MAX_TITLE)
                return file.read(len(label := self.label(path))) == label
        return False


@contextmanager
def replacing(path: Path, count: int) -> Iterator[Series]:
    """No file takes its place before all are written, so a failed run leaves the earlier series as it was."""
    with scratch.beside(path) as staging:
        series = Series(path, count, staging)
        series.check_room()
        staging.mkdir()
        yield series
        series.put_in_place()


def _has_our_arrays(path: Path) -> bool:
    """An output that was written for another name, or by glunet 0.1.0, which wrote no label."""
    content = path.read_bytes() if path.is_file() else b""
    return all(array.search(content) for array in OUR_ARRAYS)
