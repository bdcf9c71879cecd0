"""A five-point matrix, factorised by red-black elimination and LAPACK's banded Cholesky or LU.

Colour the nodes like a chessboard. No two red nodes touch, so with those first the system A p = b reads

    ⎡  R  −L ⎤ ⎡ p_red   ⎤   ⎡ b_red   ⎤
    ⎣ −Lᵀ  B ⎦ ⎣ p_black ⎦ = ⎣ b_black ⎦

where R and B are diagonal, and L holds the conductances from each red node to its four neighbours. With M = R⁻¹L,

    (B − LᵀM) p_black = b_black + Mᵀ b_red
    p_red = R⁻¹ b_red + M p_black

The Schur complement B − LᵀM has half the unknowns of A and the same bandwidth, so it costs half as much. Where A is not
symmetric, the links back from the black nodes take the place of Lᵀ.

Nodes are numbered row by row, in rows padded to an odd length W. Red node k is then node 2k, and black node k is node
2k + 1. The black neighbours of red node k are k − (W + 1)/2 to the south, k − 1 to the west, k to the east, and
k + (W − 1)/2 to the north. Below, an array of one colour has the axes (field, k).
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import get_lapack_funcs

# Above this ratio of conductances within one field, single precision no longer gives four digits.
SINGLE_PRECISION_CONTRAST = 1e4

Substitution = Callable[[np.ndarray], np.ndarray]


class Banded:
    """From the `diagonal` (n, y, x), and the conductances `east` (n, y, x − 1) and `north` (n, y − 1, x).

    `back` holds those to the west and to the south, in the same shapes, where they differ. With `single`, fields of
    low contrast are factorised in float32, which is faster. `instead` takes LAPACK's place, and gets one field's
    bands of the Schur complement and the length of a row.
    """

    def __init__(
        self,
        diagonal: np.ndarray,
        east: np.ndarray,
        north: np.ndarray,
        back: tuple[np.ndarray, np.ndarray] | None = None,
        single: bool = False,
        instead: Callable[[list[int], np.ndarray, int], Substitution] | None = None,
    ) -> None:
        self.shape = ny, nx = diagonal.shape[1:]
        self.width = nx if nx % 2 else nx + 1
        self.count = (ny * self.width + 1) // 2  # of each colour
        self.margin = (self.width + 1) // 2
        # From the index of a red node to those of its black neighbours, in rising order.
        self.offsets = -self.margin, -1, 0, self.margin - 1

        self.red_diagonal, black_diagonal = self._split(diagonal, fill=1.0)
        self.symmetric = back is None
        forth = self._split(east), self._split(north)
        backward = forth if back is None else (self._split(back[0]), self._split(back[1]))
        links = self._links(forth, backward)  # L
        back_links = links if self.symmetric else self._links(backward, forth)
        self.multipliers = [link / self.red_diagonal for link in links]  # M
        self.back_multipliers = self.multipliers if self.symmetric else [L / self.red_diagonal for L in back_links]

        distances, bands = self._schur_complement(black_diagonal, back_links)
        if instead:
            self.factors = [instead(distances, field_bands, self.width) for field_bands in bands]
            return
        contrast = diagonal.max(axis=(1, 2)) / diagonal.min(axis=(1, 2))
        in_single = single & (contrast < SINGLE_PRECISION_CONTRAST)
        factorise = self._cholesky if self.symmetric else self._lu
        self.factors = [
            factorise(distances, field_bands, np.float32 if use_single else np.float64)
            for field_bands, use_single in zip(bands, in_single, strict=True)
        ]

    def solve(self, b: np.ndarray) -> np.ndarray:
        """A⁻¹b. Both are (n, y, x)."""
        b_red, b_black = self._split(b)

        # b_black + Mᵀ b_red
        padded = self._with_margins(b_black)
        for multiplier, offset in zip(self.back_multipliers, self.offsets, strict=True):
            self._neighbours(padded, offset)[:] += multiplier * b_red

        # Each field's p_black takes the place of that right-hand side.
        p_black = self._neighbours(padded, 0)
        for values, factor in zip(p_black, self.factors, strict=True):
            values[:] = factor(values)

        # R⁻¹ b_red + M p_black
        p_red = b_red / self.red_diagonal
        for multiplier, offset in zip(self.multipliers, self.offsets, strict=True):
            p_red += multiplier * self._neighbours(padded, offset)
        return self._merge(p_red, p_black)

    def _schur_complement(
        self, black_diagonal: np.ndarray, links: tuple[np.ndarray, ...]
    ) -> tuple[list[int], np.ndarray]:
        """The bands of B − LᵀM: their distances below the diagonal, and their entries (field, column, band).

        Eliminating a red node couples each pair of its neighbours by −Mᵢ Lⱼ, in the column of neighbour i. Of a
        symmetric matrix, the lower bands are enough.
        """
        bands = {0: self._with_margins(black_diagonal)}
        for i, column in enumerate(self.offsets):
            for j in range(i if self.symmetric else 0, len(self.offsets)):
                distance = self.offsets[j] - column
                if distance not in bands:
                    bands[distance] = np.zeros_like(bands[0])
                self._neighbours(bands[distance], column)[:] -= self.multipliers[i] * links[j]
        return list(bands), np.stack([self._neighbours(band, 0) for band in bands.values()], axis=2)

    def _links(self, forth: tuple, back: tuple) -> tuple[np.ndarray, ...]:
        """From each red node to its four neighbours. A link is stored with the western or southern node of its pair."""
        (red_east, _), (red_north, _) = forth
        (_, black_west), (_, black_south) = back
        red_south = self._neighbours(self._with_margins(black_south), self.offsets[0])
        red_west = self._neighbours(self._with_margins(black_west), self.offsets[1])
        return red_south, red_west, red_east, red_north

    def _cholesky(self, distances: list[int], bands: np.ndarray, dtype: type[np.floating]) -> Substitution:
        """For one field. It gives NaN if the matrix is singular."""
        factorise, substitute = get_lapack_funcs(("pbtrf", "pbtrs"), dtype=dtype)
        factor, failed = factorise(self._storage(0, distances, bands, dtype), lower=True, overwrite_ab=True)
        return lambda b: b * np.nan if failed else substitute(factor, b, lower=True)[0]

    def _lu(self, distances: list[int], bands: np.ndarray, dtype: type[np.floating]) -> Substitution:
        factorise, substitute = get_lapack_funcs(("gbtrf", "gbtrs"), dtype=dtype)
        storage = self._storage(2 * self.width, distances, bands, dtype)  # pivoting needs a band of room
        factor, pivots, failed = factorise(storage, self.width, self.width, overwrite_ab=True)
        return lambda b: b * np.nan if failed else substitute(factor, self.width, self.width, b, pivots)[0]

    def _storage(self, above: int, distances: list[int], bands: np.ndarray, dtype: type[np.floating]) -> np.ndarray:
        """LAPACK's band storage (distance, column), with so many rows above the diagonal."""
        # Fill-in decays exponentially along the band. A floor keeps it clear of slow subnormal numbers.
        storage = np.full((self.count, above + self.width + 1), np.finfo(dtype).eps ** 2, dtype)
        storage[:, np.add(above, distances)] = bands
        return storage.T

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
