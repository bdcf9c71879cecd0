"""A five-point matrix on a grid too wide for bands: BiCGSTAB, preconditioned by repeated red-black elimination.

Eliminating the red nodes of a chessboard is exact, and leaves the black ones with nine points each. Colour those in
turn, move the links between two red nodes onto the diagonal, and eliminate again. Each round halves the unknowns, and
SuperLU factorises the few that are left. Moving links is the only approximation, and it keeps a level head level.
"""

import math

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, bicgstab, splu

ROUNDS = 4
MAX_ITERATIONS = 60  # then one exact round costs less, as it does in rock of very high contrast


class Iterative:
    """For one field, with its arrays as `Banded` takes them. A solve leaves the share `tolerance` of its residual."""

    def __init__(self, diagonal: np.ndarray, forth: tuple, back: tuple, tolerance: float) -> None:
        (_,), self.tolerance = diagonal, tolerance
        self.shape, nx = diagonal.shape, diagonal.shape[2]
        bands = [diagonal.ravel()]
        for along_x, along_y in forth, back:
            bands += [-np.pad(along_x[0], [(0, 0), (0, 1)]).ravel()[:-1], -along_y.ravel()]
        self.matrix = sparse.diags_array(bands, offsets=[0, 1, nx, -1, -nx], format="csr")
        self._eliminate(ROUNDS)

    def solve(self, b: np.ndarray) -> np.ndarray:
        if len(self.rounds) > 1 and (scale := np.linalg.norm(b)):
            preconditioner = LinearOperator(self.matrix.shape, self._substitute, dtype=float)
            unit = b.ravel() / scale  # the test for a breakdown is absolute
            x, failed = bicgstab(self.matrix, unit, rtol=self.tolerance, maxiter=MAX_ITERATIONS, M=preconditioner)
            if not failed:
                return scale * x.reshape(self.shape)
            self._eliminate(1)
        return self._substitute(b.ravel()).reshape(self.shape)

    def _eliminate(self, rounds: int) -> None:
        A, self.rounds = self.matrix, []
        y, x = np.indices(self.shape[1:]).reshape(2, math.prod(self.shape))
        for k in range(rounds):
            is_red = (x if k % 2 else x + y) % 2 == 1  # every second round has a chessboard that lies diagonally
            red, black = np.flatnonzero(is_red), np.flatnonzero(~is_red)
            red_rows, black_rows = A[red], A[black]
            # By columns, whose sums a water table leaves positive.
            inverse = 1 / (is_red.astype(float) @ A)[red]
            upper, lower = red_rows[:, black], black_rows[:, red]
            lower.data *= inverse[lower.indices]
            self.rounds.append((red, black, inverse, lower, upper))
            A, x, y = black_rows[:, black] - lower @ upper, x[black] >> k % 2, y[black] >> k % 2
        self.rest = splu(A.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})

    def _substitute(self, b: np.ndarray, k: int = 0) -> np.ndarray:
        if k == len(self.rounds):
            return self.rest.solve(b)
        red, black, inverse, lower, upper = self.rounds[k]
        x, b_red = np.empty_like(b), b[red]
        x[black] = x_black = self._substitute(b[black] - lower @ b_red, k + 1)
        x[red] = inverse * (b_red - upper @ x_black)
        return x
