"""Wells on a grid."""

from collections.abc import Iterable

import numpy as np

from glunet.problem import Problem, Well


def sources(problem: Problem, wells: Iterable[Well], x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The exact rate of `wells` in each box between the lines x and y, which are given in cell widths."""
    hx, hy = problem.spacing
    total = np.zeros((len(y) - 1, len(x) - 1))
    for well in wells:
        total += well.density * np.outer(np.diff(np.clip(y * hy, *well.y)), np.diff(np.clip(x * hx, *well.x)))
    return total


def node_faces(cells: int) -> np.ndarray:
    """The lines between the boxes that surround the nodes of one axis, in cell widths."""
    return np.r_[0, np.arange(cells) + 0.5, cells]
