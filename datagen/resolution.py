"""A few fields solved again on a grid twice as fine, to show how much the grid matters."""

from pathlib import Path

from glunet.core.settings import Provenance, SolverSettings
from glunet.io import hdf5


def solve_finer(mc: Path, solver: SolverSettings, output: Path, provenance: Provenance) -> None:
    with hdf5.create(output, provenance):
        pass
