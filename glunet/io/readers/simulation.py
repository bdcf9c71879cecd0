"""A MODFLOW 6 simulation as one field: the model's own K, along with its conditions."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from glunet.io.mf6 import model
from glunet.io.readers.geometry import Axis, Geometry
from glunet.io.readers.stack import Shape, Stack, arrange


def read(path: Path, shape: Shape | None, key: str | None, files: ExitStack) -> Stack:
    site, K = model.read(path)
    domain = site["domain"]
    along = zip(domain["origin"], domain["size"], domain["cells"], strict=True)
    columns, rows = (Axis(False, start + length / count / 2, length / count) for start, length, count in along)
    geometry = Geometry(rows, columns, transposed=False, crs=domain.get("crs"), units=site["units"], binding=True)
    return replace(arrange(K, shape, "cells"), geometry=geometry, site=site)
