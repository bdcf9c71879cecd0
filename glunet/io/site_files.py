"""The files that a site's settings name. Needs only the standard library, because the Snakefile hashes them."""

from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from glunet.io.mf6.files import named
from glunet.io.readers import formats

LAYER_MAPS = "top", "bottom", "porosity", "anisotropy"
PLACES = {"rivers": "path", "drains": "path", "fixed_heads": "area"}
SIDECARS = {".shp": (".shx", ".dbf", ".prj"), ".asc": (".prj",), ".txt": (".prj",)}


def of(config: Mapping[str, Any]) -> dict[str, Path]:
    """By their keys in the settings of a problem or of a case."""
    entries = {key: entry.get("file") if isinstance(entry, Mapping) else entry for key, entry in _entries(config)}
    return {key: Path(entry) for key, entry in entries.items() if isinstance(entry, str | PathLike)}


def with_parts(path: Path) -> list[Path]:
    """A file, and those that are read along with it if they exist."""
    if formats.suffix(path) == ".nam":
        return named(path)
    endings = SIDECARS.get(formats.suffix(path), ())
    beside = (formats.unzipped(path).with_suffix(case(each)) for each in endings for case in (str.lower, str.upper))
    return [path, *beside]


def _entries(config: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    yield "modflow", config.get("modflow")
    yield "domain.outline", config.get("domain", {}).get("outline")
    for name in LAYER_MAPS:
        yield f"aquifer.{name}", config.get("aquifer", {}).get(name)
    yield "recharge", config.get("recharge")
    for key, place in PLACES.items():
        for i, feature in enumerate(config.get(key, ())):
            yield f"{key}[{i}].{place}", feature[place]
    yield "field.mean", config.get("field", {}).get("mean")
