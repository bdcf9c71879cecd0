"""Short hashes of what a result depends on: settings, code and the user's files."""

import ast
import hashlib
import json
import os
import re
from functools import cache
from pathlib import Path
from typing import Any

import glunet

PACKAGE = Path(glunet.__file__).parent
ECLIPSE = ".grdecl", ".inc", ".data", ".prop"


def of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def of_file(path: str) -> str:
    """With the files that it includes, if it is an Eclipse deck. Their names are relative to the first file."""
    found = [Path(path)]
    for file in found if found[0].suffix.lower() in ECLIPSE else ():
        text = re.sub(rb"--[^\n]*", b"", file.read_bytes())
        for _, name in re.findall(rb"(?im)^\s*INCLUDE\s+(['\"]?)(.+?)\1\s*/(?:\s|$)", text):
            included = found[0].parent / os.fsdecode(name).strip().replace("\\", "/")
            found += [included] if included.is_file() and included not in found else []
    return of([_of_content(file) for file in found])


def _of_content(path: Path) -> object:
    """By content where that is quick, so that copying a small file costs no solves."""
    status = path.stat()
    return (
        [status.st_size, status.st_mtime_ns]
        if status.st_size > 2**24
        else hashlib.sha256(path.read_bytes()).hexdigest()
    )


@cache
def of_code(module: str) -> str:
    """A module and all of glunet that it imports. Comments, docstrings and layout do not count."""
    seen: dict[str, str] = {}
    pending = [module]
    while pending:
        if (name := pending.pop()) not in seen:
            seen[name], imported = _parse(name)
            pending += imported
    return of(seen)


@cache
def _parse(module: str) -> tuple[str, list[str]]:
    stem = PACKAGE.joinpath(*module.split(".")[1:])
    if stem.is_dir():  # a package counts with the data files in it, such as templates
        data = [of_file(str(path)) for path in sorted(stem.glob("*.html"))]
        source = stem / "__init__.py"
    elif not (source := stem.with_suffix(".py")).exists():
        return "", []  # a name within a module
    else:
        data = []
    imported, tokens = [], []
    for node in ast.walk(ast.parse(source.read_bytes())):
        if isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[0] == "glunet":
            imported += [f"{node.module}.{alias.name}" for alias in node.names]
            imported += [str(node.module)] if node.module != "glunet" else []
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
        # Unlike ast.dump, this is the same under every version of Python.
        leaves = [v for _, v in ast.iter_fields(node) if isinstance(v, str | int | float)]
        tokens.append([type(node).__name__, len(list(ast.iter_child_nodes(node))), *leaves])
    return of([tokens, data]), imported
