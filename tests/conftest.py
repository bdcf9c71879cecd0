from dataclasses import replace

import numpy as np
import pytest
from hypothesis import settings

from glunet.core.conditions import Well
from glunet.core.problem import Problem
from glunet.core.settings import FieldSettings
from glunet.io import dataset, hdf5

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=12, database=None)
settings.load_profile("seeded")

# Nothing here is symmetric, so swapped axes or channels cannot pass.
WELLS = Well((0.1, 0.55), (0.05, 0.3), 0.7), Well((1.3, 1.9), (0.6, 0.93), -0.7)
PROBLEMS = {
    "closed": Problem((2.0, 1.0), (12, 9), WELLS),
    "closed, per cell": Problem((2.0, 1.0), (9, 12), WELLS, at="cells"),
    "left to right": Problem((2.0, 1.0), (11, 8), (), (3.0, 1.0, None, None)),
    "bottom to top, with a well": Problem((2.0, 1.0), (10, 7), WELLS[1:], (None, None, 0.5, -1.0), "cells"),
    "only the left open": Problem((2.0, 1.0), (8, 8), WELLS[:1], (2.0, None, None, None)),
    "only the right open": Problem((2.0, 1.0), (7, 9), WELLS[:1], (None, 2.0, None, None)),
    "only the bottom open": Problem((2.0, 1.0), (8, 5), WELLS[1:], (None, None, 2.0, None)),
    "only the top open": Problem((2.0, 1.0), (6, 5), WELLS[1:], (None, None, None, 2.0), "cells"),
    "two neighbouring sides": Problem((2.0, 1.0), (8, 6), WELLS, (1.0, None, None, 0.2)),
    "three sides": Problem((2.0, 1.0), (8, 6), WELLS[:1], (1.0, 0.0, None, 0.2)),
    "all sides": Problem((2.0, 1.0), (9, 7), WELLS[1:], (1.0, 0.0, 0.4, 0.7)),
}


@pytest.fixture(params=PROBLEMS)
def problem(request):
    return PROBLEMS[request.param]


@pytest.fixture(scope="session")
def field_settings():
    return FieldSettings(length=0.1, mean=0)


@pytest.fixture(scope="session")
def small_case(tmp_path_factory, field_settings):
    """Solved data sets on 25×21 nodes, by name."""
    from glunet.datagen.fields.prior import Prior
    from glunet.datagen.solvers.solver import Solver

    problem, folder = Problem(cells=(24, 20)), tmp_path_factory.mktemp("case")
    prior, solve = Prior.build(replace(field_settings, length=0.25, terms=60), problem.grid), Solver(problem)
    paths = {}
    for name, count in {"train": 64, "validation": 64, "calibration": 100, "test": 96}.items():
        K, paths[name] = np.exp(prior.draw(0, name, 0, count)), folder / f"{name}.h5"
        with hdf5.create(paths[name], {}) as file:
            dataset.write(file, solve(K))
    return paths


@pytest.fixture(scope="session")
def trained(small_case, tmp_path_factory):
    """A function from a model's name to its weights and its calibrated model file, each made once."""
    import functools

    from glunet.model.train import train
    from glunet.uq.errorbars.predictor import calibrate

    folder = tmp_path_factory.mktemp("models")

    @functools.cache
    def make(model, seed=0, **training):
        name = f"{model}-{seed}-{len(training)}"
        weights, calibrated = folder / f"{name}.safetensors", folder / f"{name}-calibrated.safetensors"
        train(model, {"epochs": 3} | training, None, seed, small_case["train"], small_case["validation"], weights, {})
        calibrate(weights, small_case["validation"], small_case["calibration"], 0, calibrated, {})
        return weights, calibrated

    return make
