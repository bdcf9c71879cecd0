"""The grid and the aquifer, from DIS, NPF and IC."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from glunet.core.errors import InputError
from glunet.io.mf6.loading import Arrays
from glunet.io.mf6.simulation import Package, Simulation
from glunet.io.mf6.spelling import numbers
from glunet.io.readers.stack import blame

ROUNDING = 1e-7  # FloPy writes nine digits


@dataclass(frozen=True)
class Layer:
    """Its arrays have MODFLOW's rows, north first."""

    origin: tuple[float, float]
    spacing: tuple[float, float]
    active: np.ndarray
    convertible: np.ndarray
    bottom: np.ndarray

    @classmethod
    def of(cls, dis: Package, arrays: Arrays) -> "Layer":
        top, bottom = arrays["TOP"], arrays["BOTM"]
        active = arrays.get("IDOMAIN", np.ones(top.shape)) > 0
        with blame(dis.file):
            if angle := _number(dis, "ANGROT") % 360:
                raise InputError(f"ANGROT turns the grid by {angle:g}°. Remove it, and work in the grid's own axes.")
            if not active.any():
                raise InputError("IDOMAIN leaves no cell active. Set it to 1 in the aquifer.")
            refuse_cells(active & ~(np.isfinite(top) & np.isfinite(bottom)), "TOP or BOTM is not finite")
            refuse_cells(active & (bottom >= top), "BOTM is not below TOP")
            origin = _number(dis, "XORIGIN"), _number(dis, "YORIGIN")
            spacing = _spacing("DELR", arrays["DELR"]), _spacing("DELC", arrays["DELC"])
        return cls(origin, spacing, active, active & (arrays["ICELLTYPE"] != 0), bottom)

    def south_first(self, array: np.ndarray, inactive: float) -> np.ndarray:
        return np.where(self.active[::-1], array[::-1], inactive)


def refuse_cells(faulty: np.ndarray, fault: str, remedy: str = "Mend it, or set IDOMAIN to 0 there.") -> None:
    if faulty.any():
        row, column = np.argwhere(faulty)[0] + 1
        raise InputError(f"{fault} in row {row}, column {column}. {remedy}")


def _number(package: Package, keyword: str) -> float:
    with blame(keyword):
        if not np.isfinite(value := float(numbers([package.option(keyword, "0")])[0])):
            raise InputError("it is not finite. Give a number.")
    return value


def _spacing(name: str, widths: np.ndarray) -> float:
    if not (np.isfinite(widths) & (widths > 0)).all():
        raise InputError(f"{name} is not a positive number throughout. Give the size of the cells.")
    if np.ptp(widths) > ROUNDING * widths[0]:
        raise InputError(
            f"{name} is uneven, from {widths.min():.9g} to {widths.max():.9g}. Put the model on an even grid."
        )
    return float(np.median(widths))


def domain(layer: Layer, dis: Package) -> dict[str, Any]:
    (rows, columns), (dx, dy) = layer.active.shape, layer.spacing
    settings = {
        "origin": list(layer.origin),
        "size": [columns * dx, rows * dy],
        "cells": [columns, rows],
        "at": "cells",
    }
    crs = {"crs": dis.option("CRS")} if dis.option("CRS") else {}
    outline = {} if layer.active.all() else {"outline": {"cells": layer.active[::-1].copy()}}
    return {**settings, **crs, **outline}


def aquifer(layer: Layer, simulation: Simulation, arrays: Arrays) -> dict[str, Any]:
    npf, convertible = simulation.npf, layer.convertible[layer.active]
    if simulation.newton and convertible.any():
        raise InputError("NEWTON weights convertible cells upstream, which changes the heads. Remove it.")
    with blame(npf.file):
        if "THICKSTRT" in npf.options:
            remedy = "Set ICELLTYPE to 0 and TOP to the starting head."
            refuse_cells(layer.active & (arrays["ICELLTYPE"] < 0), "THICKSTRT sets the thickness", remedy)
        anisotropy = _anisotropy(layer, npf, arrays)
    mixed = convertible.any() and not convertible.all()
    return {
        "top": layer.south_first(arrays["TOP"], np.nan),
        "bottom": layer.south_first(layer.bottom, np.nan),
        "unconfined": layer.south_first(layer.convertible, 0.0) if mixed else bool(convertible.all()),
        "anisotropy": anisotropy,
    }


def _anisotropy(layer: Layer, npf: Package, arrays: Arrays) -> float | np.ndarray:
    for name in ("K", "K22", "K33"):
        if name in arrays:
            refuse_cells(layer.active & ~(np.isfinite(arrays[name]) & (arrays[name] > 0)), f"{name} is not positive")
        elif f"{name}OVERK" in npf.options:
            raise InputError(f"{name}OVERK is set, but there is no {name}. Give it, or remove the option.")
    if "K22" not in arrays:  # and then mf6 uses no angle between the cells of a layer
        return 1.0
    over = 1 if "K22OVERK" in npf.options else arrays["K"]
    ratio = np.divide(arrays["K22"], over, out=np.ones(layer.active.shape), where=layer.active)
    for name, matters in ("ANGLE1", ratio != 1), ("ANGLE2", True), ("ANGLE3", True):
        turned = layer.active & matters & (arrays.get(name, 0) % 180 != 0)
        refuse_cells(turned, f"{name} turns the axes of K", "Remove it: K and K22 must lie along the grid.")
    ratios = ratio[layer.active]
    return float(np.median(ratios)) if np.ptp(ratios) <= ROUNDING * ratios[0] else layer.south_first(ratio, 1.0)
