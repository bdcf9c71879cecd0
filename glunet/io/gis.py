"""A case's maps for a GIS: rasters of means and chances, and the outlines of capture zones."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from shapely.geometry import mapping

from glunet.core.grid import Grid
from glunet.core.problem import Problem
from glunet.io import crs, files, geotiff, variables, zones
from glunet.io.map_names import coded, file_stem
from glunet.io.readers.geotiff import opened


def write_maps(
    folder: Path,
    problem: Problem,
    moments: Mapping[str, np.ndarray],
    captures: Mapping[str, tuple[Sequence[float], np.ndarray]],
) -> list[Path]:
    """Write them, remove those of questions that are gone, and return the files written.

    Each of `moments` is a mean and a standard deviation, as (2, cell y, cell x). Each of `captures` has its times, and
    a map of chances for each of those and then for any time.
    """
    grid, written = problem.grid, []
    stems = {question: file_stem(question, captures) for question in captures}
    _remove_stale(folder, stems)
    for name, (mean, std) in moments.items():
        unit = variables.unit("p", problem) if name == "pressure" else ""
        written.append(_write_raster(folder / f"{name}.tif", {"mean": mean, "std": std}, unit, grid))
    for question, (times, chance) in captures.items():
        names = [*(f"within {time:.15g} {grid.units.time or ''}".strip() for time in times), "any time"]
        raster, vector = (folder / f"{stems[question]}.{ending}" for ending in ("tif", "geojson"))
        _write_raster(raster, dict(zip(names, chance, strict=True)), "1", grid, question=json.dumps(question))
        files.write_text(vector, json.dumps(_collection(question, times, chance, grid)) + "\n")
        written += [raster, vector]
    return written


def _write_raster(path: Path, bands: Mapping[str, np.ndarray], unit: str, grid: Grid, **tags: str) -> Path:
    with files.atomic(path) as scratch:
        scratch.write_bytes(geotiff.encode(bands, [unit] * len(bands), grid, tags))
    geotiff.remove_sidecars(path)
    return path


def _collection(question: str, times: Sequence[float], chance: np.ndarray, grid: Grid) -> dict[str, Any]:
    features = [
        {
            "type": "Feature",
            "properties": {"question": question, "chance": level, "within": time, "area": zone.area},
            "geometry": mapping(zone),
        }
        for time, band in zip([*map(float, times), None], chance, strict=True)
        for level, zone in zones.outlines(band, grid).items()
    ]
    signature = {"software": variables.SOFTWARE, "format_version": files.FORMAT_VERSION, "question": question}
    system = {"crs": {"type": "name", "properties": {"name": _crs_name(grid.crs)}}} if grid.crs else {}
    return {"type": "FeatureCollection", **signature, **system, "features": features}


def _crs_name(text: str) -> str:
    """As in the GeoJSON of 2008. GDAL also takes WKT there."""
    system = crs.parse(text)
    code = system.to_authority(min_confidence=100)
    return "urn:ogc:def:crs:{}::{}".format(*code) if code else system.to_wkt()


def _remove_stale(folder: Path, stems: Mapping[str, str]) -> None:
    """A copy that a user has renamed still holds its question, but no longer has that question's name."""
    for path in [*folder.glob("*.tif"), *folder.glob("*.geojson")]:
        question = _question_of(path)
        if question is not None and path.stem in (question, coded(question)) and path.stem != stems.get(question):
            path.unlink()
            geotiff.remove_sidecars(path)


def _question_of(path: Path) -> str | None:
    """None unless the file is one of ours."""
    try:
        if path.suffix == ".tif":
            with opened(str(path.absolute()), "GTiff") as raster:
                software, question = raster.tags()["TIFFTAG_SOFTWARE"], json.loads(raster.tags()["question"])
        else:
            content = json.loads(path.read_bytes())
            software, question = content["software"], content["question"]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return str(question) if software == variables.SOFTWARE else None
