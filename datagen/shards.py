"""Solving a range of a data set's samples over MPI ranks. A sample depends on its index, and on nothing else."""

import time
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from glunet import dataset, hdf5, progress, seeds
from glunet.datagen import geology, parallel, realisations
from glunet.datagen.prior import BLOCK, Prior
from glunet.datagen.solvers import solver
from glunet.problem import Problem

Draw = Callable[[int, int], tuple[np.ndarray, np.ndarray | None]]  # K, and the flow if it is known already


def solve_shard(settings: Mapping[str, Any], source: Path, output: Path) -> None:
    with hdf5.read(source) as file:
        problem, start, stop = hdf5.read_problem(file), settings["start"], settings["stop"]
        if settings["set"].startswith("mixed"):
            draw = _mixed(settings, problem)
        elif "input" in file:
            rows = realisations.rows(settings["set"], settings["samples"] | {settings["set"]: stop}, len(file["input"]))
            draw, stop = _stored(file, rows.start), len(rows)
        else:
            draw = _gaussian(settings, Prior.load(source))
        solve = solver(problem, **settings["solver"])

        def work(first: int) -> tuple[np.ndarray, np.ndarray, float]:
            K, known = draw(first, min(first + step, stop))
            fresh = K if known is None else K[: 1 if first == start else 0]
            started = time.process_time()
            flow = solve(fresh)
            seconds = time.process_time() - started
            if known is None:
                return K, flow.astype(np.float32), seconds
            if first == start:
                realisations.check_problem(known[0], flow[0])
            return K, known, seconds * (stop - start)

        step = min(BLOCK, dataset.fields_at_once(problem))
        if results := parallel.share(work, range(start, stop, step)):
            with hdf5.create(output, settings) as shard, progress.bar(stop - start, f"solve {output.stem}") as bar:
                dataset.allocate(shard, problem, stop - start)
                shard.attrs["seconds"] = 0.0
                for first, (K, flow, seconds) in results:
                    part = slice(first - start, first - start + len(K))
                    shard["input"][part, 0], shard["output"][part] = K, flow
                    shard.attrs["seconds"] += seconds
                    bar.update(len(K))


def _gaussian(settings: Mapping[str, Any], prior: Prior) -> Draw:
    @lru_cache(maxsize=2)  # on a large grid a block is handed out a field or two at a time
    def block(index: int) -> np.ndarray:
        name = settings["set"]
        return prior.draw(settings["seed"], name, index * BLOCK, (index + 1) * BLOCK, latin=name == "train")

    return lambda start, stop: (np.exp([block(i // BLOCK)[i % BLOCK] for i in range(start, stop)]), None)


def _stored(file: Any, offset: int) -> Draw:
    def draw(start: int, stop: int) -> tuple[np.ndarray, np.ndarray | None]:
        part = slice(offset + start, offset + stop)
        return file["input"][part, 0], file["output"][part] if "output" in file else None

    return draw


def _mixed(settings: Mapping[str, Any], problem: Problem) -> Draw:
    def draw(start: int, stop: int) -> tuple[np.ndarray, None]:
        streams = (seeds.stream(settings["seed"], settings["set"], i) for i in range(start, stop))
        g = np.array([geology.mixed(rng, problem.field_shape) for rng in streams])
        return np.exp(settings["mean"] + g, dtype=np.float32), None

    return draw
