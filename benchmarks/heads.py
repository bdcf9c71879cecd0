"""The error of the heads: in fields of high contrast, and in a well far smaller than a cell.

./run python benchmarks/heads.py [SEEDS]
"""

import sys
from itertools import product

import numpy as np
from scipy.ndimage import gaussian_filter

import glunet
from glunet import Problem, Well
from glunet.core.settings import SolverSettings
from glunet.datagen.solvers.medium import Medium
from glunet.datagen.solvers.solver import Solver

GRIDS = (8, 8), (20, 16), (32, 32)
SIZE, WIDTH = 1000.0, 0.3  # of the square, and of the well in it


def patterns(rng: np.random.Generator, shape: tuple[int, int]) -> list[np.ndarray]:
    """From 0 for the tightest rock to 1 for the most permeable."""
    uniform, smooth = rng.random(shape), gaussian_filter(rng.standard_normal(shape), 1.2)
    return [uniform > 0.1, uniform > 0.35, uniform > 0.5, uniform, smooth > 0, (smooth - smooth.min()) / np.ptp(smooth)]


def contrasts(seeds: int) -> None:
    """Between sides at 1 and 0, so all errors are shares of the range. Each field also comes with 5% of zeros."""
    print("| K on | contrast | fields | cells split by, mean | worst error | unsplit | worst overshoot |")
    print("|---" * 7 + "|")
    for at, digits in product(("nodes", "cells"), (2, 4, 8, 14)):
        rows = []
        for cells in GRIDS:
            problem = Problem(cells=cells, sides=(1, 0, None, None), at=at)
            solver, finer = Solver(problem), Solver(problem, SolverSettings(refine=8))
            shape = problem.grid.field_shape
            for seed in range(seeds if cells[0] < 32 else 1):
                rng = np.random.default_rng([seed, digits, *cells])
                for pattern, zeros in product(patterns(rng, shape), (0, 0.05)):
                    medium = Medium.of(10.0 ** (digits * (pattern - 1.0)) * (rng.random(shape) >= zeros), problem)
                    flow, factor = solver.flow(medium)  # before the bounds are imposed
                    p, unsplit, truth = (f["output"][0] for f in (flow, solver.split(medium, 1), finer.flow(medium)[0]))
                    errors = (np.sqrt(np.nanmean((each - truth) ** 2)) for each in (p, unsplit))
                    rows.append([factor, *errors, max(np.nanmax(p) - 1, -np.nanmin(p), 0)])
        worst = " | ".join(f"{value:.1%}" for value in np.max(rows, axis=0)[1:])
        print(f"| {at} | 1e{digits} | {len(rows)} | {np.mean(rows, axis=0)[0]:.1f} | {worst} |", flush=True)


def drawdown(x: float, y: float) -> float:
    """In a square well of unit rate, with 0 on all sides: a double sine series, summed in closed form along y."""
    k = np.pi * np.arange(1, 400_000) / SIZE
    along_x = 2 / SIZE * (np.sin(k * x) * np.sinc(k * WIDTH / 2 / np.pi)) ** 2
    w = k * WIDTH
    own = (w + np.expm1(-w)) / (k * w**2)
    images = sum(np.exp(-k * (2 * d - WIDTH)) * (np.expm1(-w) / w) ** 2 for d in (y, SIZE - y))
    repeated = (2 - np.exp(-2 * k * y) - np.exp(-2 * k * (SIZE - y))) / np.expm1(np.minimum(2 * k * SIZE, 700))
    return along_x @ (own + (repeated - images) / (2 * k))


def wells(seeds: int) -> None:
    print("\n| cells a side | places | worst error of a small well's drawdown |\n|---|---|---|")
    for cells in 16, 37, 64, 65, 128, 256:
        inside = np.random.default_rng(cells).uniform(0, SIZE, (2 * seeds, 2)).clip(1, SIZE - 1)
        errors = []
        for x, y in (500, 500), (3, 400), (2, 997), *inside:
            well = Well((x - WIDTH / 2, x + WIDTH / 2), (y - WIDTH / 2, y + WIDTH / 2), -1)
            problem = Problem((SIZE, SIZE), (cells, cells), [well], (0, 0, 0, 0))
            errors.append(glunet.simulate(np.ones(problem.grid.node_shape), problem).well_pressure[0] / drawdown(x, y))
        print(f"| {cells} | {len(errors)} | {abs(np.add(errors, 1)).max():.3%} |", flush=True)


if __name__ == "__main__":
    for part in wells, contrasts:
        part(int(sys.argv[1]) if sys.argv[1:] else 4)
