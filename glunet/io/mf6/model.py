"""A MODFLOW 6 model of one steady layer, as the settings of a site and its K."""

from pathlib import Path
from typing import Any

import numpy as np

from glunet.io.mf6 import boundaries
from glunet.io.mf6.layer import Layer, aquifer, domain, refuse_cells
from glunet.io.mf6.loading import load
from glunet.io.mf6.simulation import survey
from glunet.io.readers.stack import blame


def read(path: Path) -> tuple[dict[str, Any], np.ndarray]:
    """`path` is mfsim.nam. Arrays are (rows, columns) with row 0 south, and K is 0 in inactive cells."""
    with blame(path):
        simulation = survey(path)
        values = load(simulation)
        layer = Layer.of(simulation.dis, values.arrays)
        settings: dict[str, Any] = {
            "units": simulation.units,
            "domain": domain(layer, simulation.dis),
            "aquifer": aquifer(layer, simulation, values.arrays),
        }
        for entries in values.lists:
            boundaries.check(entries, layer)
        fixed = boundaries.fixed_cells(values.lists, layer)
        with blame(simulation.ic.file):  # mf6 leaves such a cell dry for good
            dry = layer.convertible & ~fixed & (values.arrays["STRT"] <= layer.bottom)
            refuse_cells(dry, "STRT is not above the bottom of the convertible cell", "Raise it, or set IDOMAIN to 0.")

        if any(package.kind == "RCH" for package in simulation.boundaries):
            settings["recharge"] = boundaries.recharge(values, layer)
        named = boundaries.named(values.lists)
        settings["wells"] = boundaries.wells(named, layer, fixed)
        settings["modflow"] = {"features": boundaries.features(named, layer)}
    return settings, layer.south_first(values.arrays["K"], 0.0)
