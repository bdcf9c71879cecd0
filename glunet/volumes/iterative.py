"""The black nodes' system of `Banded` on a grid too wide for bands, by Krylov iteration.

The black nodes form a chessboard again, which lies diagonally. Colour it, move the links between two red nodes onto the
diagonal, and eliminate those. Each such round halves the unknowns, and SuperLU factorises the few that are left. Moving
links is the only approximation, and the result preconditions the iteration.
"""

from functools import cache, partial

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, bicgstab, cg, splu

from glunet.volumes.banded import Substitution

ROUNDS = 3
MAX_ITERATIONS = 60  # then SuperLU alone costs less, as it does in rock of very high contrast
MAX_DRIFT = 0.5  # of a diagonal entry, beyond which an earlier preconditioner is made again


class Iterative:
    """For the matrices of one field, one after another. A solve leaves the share `tolerance` of its residual."""

    def __init__(self, tolerance: float, symmetric: bool) -> None:
        self.tolerance, self.rounds = tolerance, ROUNDS
        self.krylov = cg if symmetric else bicgstab
        self.elimination: Elimination | None = None

    def __call__(self, distances: list[int], bands: np.ndarray, width: int) -> Substitution:
        A = sparse.dia_array((bands.T.copy(), np.negative(distances)), shape=(len(bands), len(bands)))
        if not self.elimination or abs(A.diagonal() / self.elimination.diagonal - 1).max() > MAX_DRIFT:
            self.elimination = None  # the next needs the room
            self.elimination = Elimination(A, width, self.rounds)
        linked = np.count_nonzero(abs(bands) > 0, axis=1) > 1
        return partial(self._solve, A, width, linked.astype(float))

    def _solve(self, A: sparse.dia_array, width: int, level: np.ndarray, b: np.ndarray) -> np.ndarray:
        assert self.elimination
        scale = np.linalg.norm(b) or 1.0  # the test for a breakdown is absolute
        preconditioner = LinearOperator(A.shape, self.elimination.solve, dtype=float)
        x, failed = self.krylov(A, b / scale, rtol=self.tolerance, maxiter=MAX_ITERATIONS, M=preconditioner)
        if failed:
            self.rounds, self.elimination = 0, Elimination(A, width, 0)
            return self.elimination.solve(b)
        # Raising all heads alike makes the residuals sum to zero, so the water budget closes however rough x is.
        x *= scale
        return x + level * (level @ (b - A @ x)) / (level @ (A @ level) or np.inf)


class Elimination:
    """Its unknowns are sorted by the round that eliminates them, so each round takes a slice."""

    def __init__(self, matrix: sparse.dia_array, width: int, rounds: int) -> None:
        self.diagonal = matrix.diagonal()
        self.order, counts = _order(len(self.diagonal), width, rounds)
        self.rounds, A = [], matrix.tocsr()[self.order][:, self.order]
        for red in counts:
            red_rows, black_rows = A[:red], A[red:]
            inverse = 1 / red_rows[:, :red].sum(axis=0)  # by columns, whose sums a water table leaves positive
            upper, lower = red_rows[:, red:], black_rows[:, :red]
            lower.data *= inverse[lower.indices]
            self.rounds.append((inverse, lower, upper))
            A = black_rows[:, red:] - lower @ upper
        self.rest = splu(A.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})

    def solve(self, b: np.ndarray) -> np.ndarray:
        x = rest = b[self.order]
        parts = []
        for inverse, lower, _ in self.rounds:
            red, rest = rest[: len(inverse)], rest[len(inverse) :]
            rest -= lower @ red
            parts.append((red, rest))
        rest[:] = self.rest.solve(rest)
        for (inverse, _, upper), (red, black) in zip(self.rounds[::-1], parts[::-1], strict=True):
            red -= upper @ black
            red *= inverse
        solution = np.empty_like(x)
        solution[self.order] = x
        return solution


@cache
def _order(count: int, width: int, rounds: int) -> tuple[np.ndarray, list[int]]:
    """Of the black nodes, and how many each round eliminates."""
    y, x = np.divmod(2 * np.arange(count) + 1, width)
    eliminated = np.full(count, rounds)
    for k in range(rounds):
        eliminated[(eliminated == rounds) & ((x + y if k % 2 else x) % 2 == 1)] = k
        x, y = (x, y) if k % 2 else (x // 2, y // 2)
    return np.argsort(eliminated, kind="stable"), np.bincount(eliminated)[:rounds].tolist()
