"""From a site's settings, with the rasters, GIS files and MODFLOW model that they name, to its problem."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from glunet.core.errors import InputError
from glunet.core.grid import Grid
from glunet.core.problem import Problem, entries
from glunet.io import crs, places, site_files
from glunet.io.site_files import LAYER_MAPS, PLACES

TIMES = {"s": "second", "min": "minute", "h": "hour", "d": "day", "yr": "year"}


def problem(config: Mapping[str, Any]) -> Problem:
    """The `domain` must be whole by now, and a MODFLOW model read."""
    grid, read = Problem.grid_of(config), dict(config)
    crs.check(grid.crs, grid.units.length)
    needed = np.ones(grid.cell_shape, bool)
    if "outline" in config.get("domain", {}):
        needed = _area("domain.outline", config["domain"]["outline"], grid)
        read["domain"] = {**config["domain"], "outline": {"cells": needed}}
    if "aquifer" in config:
        read["aquifer"] = layer = dict(config["aquifer"])
        for name in filter(layer.__contains__, LAYER_MAPS):
            layer[name] = cell_values(f"aquifer.{name}", layer[name], grid, needed)
            if name in ("top", "bottom"):
                needed = needed & ~np.isnan(layer[name])
        if np.ndim(layer.get("unconfined", False)):
            layer["unconfined"] = cell_values("aquifer.unconfined", layer["unconfined"], grid, needed) > 0
    if "recharge" in config:
        read["recharge"] = cell_values("recharge", config["recharge"], grid, needed)
    for key in filter(config.__contains__, PLACES):
        read[key] = [_placed(f"{key}[{i}]", feature, PLACES[key], grid) for i, feature in enumerate(config[key])]
    return Problem.from_config(read)


def cell_values(key: str, entry: Any, grid: Grid, needed: np.ndarray) -> Any:
    """A map, as a number or as an array of the grid's cells."""
    if isinstance(entry, Real):
        return entry
    from glunet.io import maps

    with _under(key):
        return maps.read(entry, grid, needed)


def with_model(config: Mapping[str, Any]) -> tuple[Mapping[str, Any], np.ndarray | None]:
    """The settings with all that a MODFLOW model says in place of its path, and that model's K.

    This comes first, and so also checks that the files exist.
    """
    for key, path in site_files.of(config).items():
        if not path.exists():
            raise InputError(f"{key}: there is no file {path}, seen from {Path.cwd()}.")
    if not isinstance(config.get("modflow"), str):
        return config, None
    from glunet.io.mf6 import model

    with _under("modflow"):
        own, K = model.read(Path(config["modflow"]))
    return joined({key: value for key, value in config.items() if key != "modflow"}, own), K


def joined(config: Mapping[str, Any], model: Mapping[str, Any]) -> dict[str, Any]:
    """A model's settings with what a user may add to them: the porosity, and labels that it does not state."""
    if others := sorted(entries(config).keys() - {"aquifer"}):
        raise InputError(
            f"{others[0]}: a MODFLOW model has its own conditions. Leave this out, or add it to the model."
        )
    whole = {**config, **model}
    for group in "units", "domain", "aquifer":
        whole[group] = dict(model[group])
        for name, value in config.get(group, {}).items():
            own = model[group].get(name)
            if own is None and (group == "units" or name in ("crs", "porosity")):
                whole[group][name] = value
            elif group == "aquifer" or not _agree(name, value, own):
                stated = "its own" if group == "aquifer" else own
                raise InputError(f"{group}.{name}: the MODFLOW model has {stated}. Leave this out.")
    return whole


def _agree(name: str, value: Any, own: Any) -> bool:
    if name == "crs":
        return crs.same(value, own)
    if name == "time":
        return value.lower().removesuffix("s") in (own.removesuffix("s"), TIMES[own])
    return bool(np.allclose(value, own, rtol=1e-9)) if isinstance(value, list) else crs.short_unit(value) == own


def _placed(key: str, feature: Mapping[str, Any], place: str, grid: Grid) -> dict[str, Any]:
    entry = feature[place]
    if place == "area":
        return {**feature, place: {"cells": _area(f"{key}.{place}", entry, grid)}}
    if not (isinstance(entry, Mapping) and "parts" in entry):
        with _under(f"{key}.{place}"):
            entry = {"parts": places.path(entry, grid)}
    return {**feature, place: entry}


def _area(key: str, entry: Any, grid: Grid) -> np.ndarray:
    """A stored problem, and a MODFLOW model, give the cells themselves."""
    with _under(key):
        if not (isinstance(entry, Mapping) and "cells" in entry):
            return places.area(entry, grid)
        if [len(row) for row in entry["cells"]] != [grid.cells[0]] * grid.cells[1]:
            raise InputError(f"its cells are not those of a grid of the shape {grid.cell_shape}. Give a polygon.")
        return np.array(entry["cells"]) > 0


@contextmanager
def _under(key: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{key}: {error}") from None
