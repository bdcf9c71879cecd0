"""Short hashes of what a result depends on: settings, code and the user's files."""

import ast
import hashlib
import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from glunet.io import files, site_files
from glunet.io.readers import deck, formats

PACKAGE = Path(files.__file__).parents[1]
DIGESTS = Path(".snakemake/glunet/digests")
SETTLED = 2.0  # seconds, after which no file system gives a further edit the same time
PATTERN = "[0-9a-f]{12}"

# The tables of extensions. A job depends on the entries that its rule names, so that adding one reruns nothing.
# A module that is named in any other text counts as imported there.
TABLES = {
    "glunet.model.catalogue": ["NETWORKS"],
    "glunet.uq.errorbars.methods": ["METHODS"],
    "glunet.io.readers.formats": ["FORMATS", "MEASUREMENTS", "SITE"],
}


def of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def of_file(path: Path) -> str:
    """Of its content, and that of the files which it includes. It is read again only once one of them is touched."""
    note = DIGESTS / f"{of(str(path.absolute()))}.json"
    with suppress(OSError, ValueError):
        known = json.loads(note.read_bytes())
        if all(_status(Path(part)) == status for part, status in known["parts"].items()):
            return known["fingerprint"]

    started = time.time()
    is_deck = formats.SUFFIXES.get(formats.suffix(path)) == "eclipse"
    parts = [path, *deck.includes(path)] if is_deck else site_files.with_parts(path)
    fingerprint = of([_digest(part) if part.is_file() else None for part in parts])
    statuses = {str(part): _status(part) for part in parts}
    if all(status["changed"] < started - SETTLED for status in statuses.values() if status):
        files.write_json(note, {"fingerprint": fingerprint, "parts": statuses})
    return fingerprint


def _status(path: Path) -> dict[str, float] | None:
    """Unlike the time of modification, that of the last change cannot be set back."""
    if not path.is_file():
        return None
    status = path.stat()
    return {"size": status.st_size, "inode": status.st_ino, "modified": status.st_mtime, "changed": status.st_ctime}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def of_code(name: str) -> str:
    """Of `module` or `module:name`, with all of glunet that importing it runs."""
    return of([name, {module: _read(module)[0] for module in modules(name.partition(":")[0])}])


def modules(first: str) -> set[str]:
    """A module, what it imports, and their packages. `glunet` itself only holds the names of the API."""
    found: set[str] = set()
    pending = [first]
    while pending:
        module = pending.pop()
        if module.startswith("glunet.") and module not in found and _source(module):
            found.add(module)
            pending += [module.rpartition(".")[0], *_read(module)[1]]
    return found


@cache
def _source(module: str) -> Path | None:
    stem = PACKAGE.joinpath(*module.split(".")[1:])
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """The fingerprint of one module with the data files that it names beside it, and what it may import."""
    source = _source(module)
    assert source
    text = source.read_bytes()
    tree = ast.parse(text)
    tree.body = [statement for statement in tree.body if not _assigns(statement, TABLES.get(module, []))]
    package = module if source.name == "__init__.py" else module.rpartition(".")[0]
    code = json.dumps(syntax(tree))
    named = re.findall(r"'(glunet\.[\w.]+)(?::\w+)?'", code)
    beside = sorted(source.parent.iterdir()) if b"__file__" in text else []
    data = [_digest(path) for path in beside if f"'{path.name}'" in code and path.is_file()]
    return of([code, data]), [*_imports(tree, package), *named]


def syntax(node: Any) -> Any:
    """A syntax tree as JSON, whole but for docstrings.

    Every field is there under its name. Empty ones are left out, since each version of Python adds some.
    """
    if isinstance(node, list):
        return [syntax(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # versions differ in the empty text that they leave between the fields
        return {"JoinedStr": [part for part in syntax(node.values) if part != "''"]}
    if isinstance(node, ast.AST):
        fields = {name: syntax(value) for name, value in ast.iter_fields(node)}
        return {type(node).__name__: {name: value for name, value in fields.items() if value not in (None, [])}}
    return node


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)


def _assigns(statement: ast.stmt, names: list[str]) -> bool:
    targets = statement.targets if isinstance(statement, ast.Assign) else [getattr(statement, "target", None)]
    return any(isinstance(target, ast.Name) and target.id in names for target in targets)


def _imports(node: ast.AST, package: str) -> Iterator[str]:
    """Dotted names, of which some are modules. Imports inside functions count, and those for type checkers do not."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        base = [package.rsplit(".", node.level - 1)[0]] if node.level else []
        module = ".".join(filter(None, [*base, node.module]))
        yield module
        yield from (f"{module}.{alias.name}" for alias in node.names)
    elif not isinstance(node, ast.expr):
        only_types = isinstance(node, ast.If) and getattr(node.test, "id", None) == "TYPE_CHECKING"
        for child in getattr(node, "orelse", []) if only_types else ast.iter_child_nodes(node):
            yield from _imports(child, package)
