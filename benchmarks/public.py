"""A model on three public permeability fields, none of which played any part in training or tuning.

    ./run python benchmarks/public.py FOLDER [MODEL]

docs/general-model.md says where the files come from. Each is given the paper's wells on a unit square.
"""

import sys
from pathlib import Path

from glunet.app import batches
from glunet.core import defaults
from glunet.core.settings import FileSettings
from glunet.datagen.solvers.solver import Solver
from glunet.io.permeability import open_fields
from glunet.uq.studies.general import measure, summarise

FILES = {
    "SPE9": ("PERMVALUES.DATA", (15, 25, 24)),
    "SPE10 model 1": ("PERM_SPE10MODEL1.INC", (20, 100)),
    "SPE10 model 2, layers 84 and 85": ("spe10_layers_84_85_permx.txt", (2, 220, 60)),
}

if __name__ == "__main__":
    predictor = batches.load(Path(sys.argv[2]) if sys.argv[2:] else defaults.MODEL)
    print("| fields | velocity error | 95% coverage | solved by default | worst by default |\n|---|---|---|---|---|")
    for label, (name, shape) in FILES.items():
        with open_fields(Path(sys.argv[1]) / name, {}, FileSettings(shape=shape), "cells") as fields:
            (K,) = fields.batches(len(fields))
        _, *scores = summarise(measure(predictor, Solver(fields.problem)(K))).values()
        print(f"| {label} | {' | '.join(f'{score:.1%}' for score in scores)} |")
