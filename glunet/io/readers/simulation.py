"""A MODFLOW 6 simulation as one field: the model's own K, along with its conditions."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from glunet.io.mf6 import model
from glunet.io.readers.geometry import Axis, Geometry
from glunet.io.readers.stack import Shape, Stack, arrange


def read(path: Path, shape: Shape | None, key: str | None, files: ExitStack) -> Stack:
    site, K = model.read(path)
    domain = site["domain"]
    (west, south), (dx, dy) = domain["origin"], np.divide(domain["size"], domain["cells"])
    rows, columns = Axis(True, south + dy / 2, dy), Axis(False, west + dx / 2, dx)
    geometry = Geometry(rows, columns, transposed=False, crs=domain.get("crs"), units=site["units"], binding=True)
    return replace(arrange(K[::-1], shape, "cells"), geometry=geometry, site=site)  # in MODFLOW's order
