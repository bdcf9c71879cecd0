"""A five-point matrix, factorised by red-black elimination and LAPACK's banded Cholesky.

Colour the nodes like a chessboard. No two red nodes touch, so with those first the system A p = b reads

    ⎡  R  −L ⎤ ⎡ p_red   ⎤   ⎡ b_red   ⎤
    ⎣ −Lᵀ  B ⎦ ⎣ p_black ⎦ = ⎣ b_black ⎦

where R and B are diagonal, and L holds the conductances from each red node to its four neighbours. With M = R⁻¹L,

    (B − LᵀM) p_black = b_black + Mᵀ b_red
    p_red = R⁻¹ b_red + M p_black

The Schur complement B − LᵀM has half the unknowns of A and the same bandwidth, so it costs half as much.

Nodes are numbered row by row, in rows padded to an odd length W. Red node k is then node 2k, and black node k is node
2k + 1. The black neighbours of red node k are k − (W + 1)/2 to the south, k − 1 to the west, k to the east, and
k + (W − 1)/2 to the north. Below, an array of one colour has the axes (field, k).
"""

import numpy as np
from scipy.linalg import get_lapack_funcs

# Above this ratio of conductances within one field, single precision no longer gives four digits.
SINGLE_PRECISION_CONTRAST = 1e4


class Banded:
    """From the `diagonal` (n, y, x), and the conductances `east` (n, y, x − 1) and `north` (n, y − 1, x).

    With `single`, fields of low contrast are factorised in float32, which is faster.
    """

    def __init__(self, diagonal: np.ndarray, east: np.ndarray, north: np.ndarray, single: bool = False) -> None:
        self.shape = ny, nx = diagonal.shape[1:]
        self.width = nx if nx % 2 else nx + 1
        self.count = (ny * self.width + 1) // 2  # of each colour
        self.margin = (self.width + 1) // 2
        # From the index of a red node to those of its black neighbours, in rising order.
        self.offsets = south_offset, west_offset, _, _ = -self.margin, -1, 0, self.margin - 1

        self.red_diagonal, black_diagonal = self._split(diagonal, fill=1.0)
        red_east, black_east = self._split(east)
        red_north, black_north = self._split(north)
        # A red node's link to the south is its southern neighbour's link to the north, and likewise to the west.
        red_south = self._neighbours(self._with_margins(black_north), south_offset)
        red_west = self._neighbours(self._with_margins(black_east), west_offset)
        links = red_south, red_west, red_east, red_north  # L
        self.multipliers = [link / self.red_diagonal for link in links]  # M

        distances, bands = self._schur_complement(black_diagonal, links)
        contrast = diagonal.max(axis=(1, 2)) / diagonal.min(axis=(1, 2))
        in_single = single & (contrast < SINGLE_PRECISION_CONTRAST)
        self.factors = [
            self._cholesky(distances, field_bands, np.float32 if use_single else np.float64)
            for field_bands, use_single in zip(bands, in_single, strict=True)
        ]

    def solve(self, b: np.ndarray) -> np.ndarray:
        """A⁻¹b. Both are (n, y, x)."""
        b_red, b_black = self._split(b)

        # b_black + Mᵀ b_red
        padded = self._with_margins(b_black)
        for multiplier, offset in zip(self.multipliers, self.offsets, strict=True):
            self._neighbours(padded, offset)[:] += multiplier * b_red

        # Each field's p_black takes the place of that right-hand side.
        p_black = self._neighbours(padded, 0)
        for values, factor in zip(p_black, self.factors, strict=True):
            substitute = get_lapack_funcs("pbtrs", dtype=factor.dtype)
            values[:], _ = substitute(factor, values, lower=True)

        # R⁻¹ b_red + M p_black
        p_red = b_red / self.red_diagonal
        for multiplier, offset in zip(self.multipliers, self.offsets, strict=True):
            p_red += multiplier * self._neighbours(padded, offset)
        return self._merge(p_red, p_black)

    def _schur_complement(
        self, black_diagonal: np.ndarray, links: tuple[np.ndarray, ...]
    ) -> tuple[list[int], np.ndarray]:
        """The lower bands of B − LᵀM: their distances from the diagonal, and their entries (field, column, band).

        Eliminating a red node couples each pair i ≤ j of its neighbours by −Mᵢ Lⱼ, in the column of neighbour i.
        """
        bands = {0: self._with_margins(black_diagonal)}
        for i, column in enumerate(self.offsets):
            for j, row in enumerate(self.offsets[i:], start=i):
                distance = row - column
                if distance not in bands:
                    bands[distance] = np.zeros_like(bands[0])
                self._neighbours(bands[distance], column)[:] -= self.multipliers[i] * links[j]
        return list(bands), np.stack([self._neighbours(band, 0) for band in bands.values()], axis=2)

    def _cholesky(self, distances: list[int], bands: np.ndarray, dtype: type[np.floating]) -> np.ndarray:
        """One field's factor (distance, column), in LAPACK's band storage. NaN if the matrix is singular."""
        # Fill-in decays exponentially along the band. A floor keeps it clear of slow subnormal numbers.
        storage = np.full((self.count, self.width + 1), np.finfo(dtype).eps ** 2, dtype)
        storage[:, distances] = bands
        factorise = get_lapack_funcs("pbtrf", dtype=dtype)
        factor, failed = factorise(storage.T, lower=True, overwrite_ab=True)
        return factor * np.nan if failed else factor

    def _split(self, values: np.ndarray, fill: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """Values (n, y, x) → those of the red nodes, and of the black. Nodes that have no value get `fill`."""
        n, rows, columns = values.shape
        padded = np.full((n, self.shape[0] + 1, self.width), fill)  # a spare row gives both colours one count
        padded[:, :rows, :columns] = values
        flat = padded.reshape(n, -1)[:, : 2 * self.count]
        return flat[:, 0::2], flat[:, 1::2]

    def _merge(self, red: np.ndarray, black: np.ndarray) -> np.ndarray:
        """The inverse of `_split`."""
        ny, nx = self.shape
        flat = np.stack([red, black], axis=2).reshape(len(red), -1)
        return flat[:, : ny * self.width].reshape(-1, ny, self.width)[:, :, :nx]

    def _with_margins(self, black: np.ndarray) -> np.ndarray:
        """With zeros at both ends, so that the red nodes of the first and last rows have four neighbours too."""
        padded = np.zeros((len(black), self.count + 2 * self.margin))
        self._neighbours(padded, 0)[:] = black
        return padded

    def _neighbours(self, padded: np.ndarray, offset: int) -> np.ndarray:
        """A view of an array with margins: for each k, the value of black node k + offset."""
        start = self.margin + offset
        return padded[:, start : start + self.count]
