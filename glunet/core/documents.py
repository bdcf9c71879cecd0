"""Reading a file of settings, in YAML or JSON, as its author meant it.

YAML 1.1 takes 050 for 40, 1:30 for 90, `no` for false and 1e-4 for text. So here every scalar but null is text, and the
schema says what is a number.
"""

import codecs
from pathlib import Path
from typing import Any

import yaml

from glunet.core.errors import InputError


class _Loader(yaml.SafeLoader):
    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        tag = super().resolve(kind, value, implicit)
        kept = kind is not yaml.ScalarNode or tag.endswith((":null", ":merge"))
        return tag if kept else self.DEFAULT_SCALAR_TAG

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key, _ in node.value:
            name, line = str(key.value), key.start_mark.line + 1
            if name in lines:
                raise InputError(f"line {line}: {name} is given twice, first on line {lines[name]}. Join the two.")
            lines[name] = line
        return node


def read_text(path: Path) -> str:
    """In UTF-8, in the encoding that a byte order mark names, or else in Windows-1252."""
    content = path.read_bytes()
    try:
        if content.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
            return content.decode("utf-32")
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return content.decode("utf-16")
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")


def load(path: Path) -> dict[str, Any]:
    text = read_text(path)
    if text.lstrip().startswith("{"):  # JSON may be indented with tabs
        text = text.replace("\t", " ")
    try:
        content = yaml.load(text, _Loader)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except yaml.MarkedYAMLError as error:
        place = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        cause = ", ".join(filter(None, [error.context, error.problem]))
        raise InputError(f"{path}: {place}{cause}. Check the indentation, brackets and quotes.") from None
    except (yaml.YAMLError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path}: this is not YAML ({cause}). Save the settings as UTF-8 text.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: found no settings. Give lines of the form `key: value`.")
    return content
