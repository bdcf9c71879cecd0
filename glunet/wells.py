"""Wells on a grid."""

from collections.abc import Iterable

import numpy as np

from glunet.problem import Problem, Well


def corner_sources(problem: Problem, wells: Iterable[Well]) -> np.ndarray:
    """∫ f × the bilinear function of each cell's corners, as (2, 2, y, x). It keeps where in a cell a well is."""

    def along(axis: int, span: tuple[float, float]) -> np.ndarray:
        h = problem.spacing[axis]
        start, stop = (np.clip(end / h - np.arange(problem.cells[axis]), 0, 1) for end in span)
        return h * (stop - start) * np.array([2 - start - stop, start + stop]) / 2

    total = np.zeros((2, 2, *problem.cells[::-1]))
    for well in wells:
        total += well.density * np.einsum("ay,bx->abyx", along(1, well.y), along(0, well.x))
    return total


def node_sources(problem: Problem, wells: Iterable[Well]) -> np.ndarray:
    """∫ f × the hat function of each node."""
    corners = corner_sources(problem, wells)
    return sum(np.pad(corners[j, i], [(j, 1 - j), (i, 1 - i)]) for j, i in np.ndindex(2, 2))  # type: ignore[return-value]


def cell_sources(problem: Problem, wells: Iterable[Well]) -> np.ndarray:
    """∫ f over each cell."""
    return corner_sources(problem, wells).sum(axis=(0, 1))
