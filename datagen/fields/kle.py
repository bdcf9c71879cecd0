"""The Karhunen–Loève expansion, ln K = mean + Σ √λᵢ zᵢ φᵢ (Eq. 20 of the paper).

The eigenpairs are those of the covariance matrix at the grid points, unweighted, so all terms together reproduce it.
That matrix commutes with the grid's mirror symmetries. Each mode is therefore even or odd in each mirror, and both the
eigenproblem and every draw split into blocks on a quarter of the grid (a half, if the anisotropy is rotated).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.linalg
from scipy.sparse.linalg import LinearOperator, eigsh

from glunet.datagen.fields.covariance import Covariance

DENSE = 1200  # the size up to which a block is decomposed whole; larger ones go to Lanczos
SPARE = 8  # modes computed beyond those wanted, so that a cut through equal eigenvalues sees all of them


@dataclass(frozen=True)
class KLE:
    eigenvalues: np.ndarray  # (term,), falling
    modes: np.ndarray  # (term, representative point): √λ φ
    block: np.ndarray  # (term,): the row of the Hadamard matrix that gives the mode's sign in each mirror
    images: np.ndarray  # (mirror, representative point): the flat index of each image

    @property
    def dimension(self) -> int:
        return len(self.eigenvalues)

    def __call__(self, z: np.ndarray) -> np.ndarray:
        """Coefficients (n, term) → flat fields (n, point) with mean zero."""
        parts = np.stack([z[:, terms] @ modes for terms, modes in self._blocks], axis=1)
        signs = scipy.linalg.hadamard(len(self.images), parts.dtype)
        return (signs @ parts).reshape(len(z), -1).take(self._unfold, axis=1)

    @cached_property
    def _blocks(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [(np.flatnonzero(self.block == b), self.modes[self.block == b]) for b in range(len(self.images))]

    @cached_property
    def _unfold(self) -> np.ndarray:
        return np.unique(self.images, return_index=True)[1]


def expand(covariance: Covariance, terms: int) -> KLE:
    """The leading `terms` modes. Their signs and order follow a rule, so they do not depend on the LAPACK in use."""
    index = np.arange(np.prod(covariance.shape)).reshape(covariance.shape)
    if np.allclose(covariance.table, covariance.table[::-1], rtol=1e-12, atol=0):
        mirrors = np.stack([index, index[:, ::-1], index[::-1], index[::-1, ::-1]]).reshape(4, -1)
    else:
        mirrors = np.stack([index, index[::-1, ::-1]]).reshape(2, -1)
    images = mirrors[:, mirrors.min(axis=0) == index.ravel()]

    count = int(1.15 * terms / len(images)) + 2 * SPARE
    while True:
        blocks = [_block_modes(covariance, images, signs, count) for signs in scipy.linalg.hadamard(len(images))]
        values = np.concatenate([values for values, _ in blocks])
        falling = np.argsort(-values)
        order = falling[np.lexsort((falling, _clusters(values[falling])))][:terms]
        cut = max(values[order].min(), 1e-12 * values.max())
        if all(len(found) < count or found[-SPARE] <= cut for found, _ in blocks):
            break
        count *= 2  # a strong anisotropy fills the blocks unevenly
    block = np.repeat(np.arange(len(blocks)), [len(found) for found, _ in blocks])
    return KLE(values[order], np.concatenate([modes for _, modes in blocks])[order], block[order], images)


def _block_modes(
    covariance: Covariance, images: np.ndarray, signs: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` leading eigenvalues of one symmetry class, with √λ φ at the representative points."""
    # A point on a mirror's axis is its own image: it counts twice in an even mode, and an odd mode vanishes there.
    multiplicity = signs @ (images == images[0])
    live = multiplicity > 0
    points, weight = images[:, live], multiplicity[live] ** -0.5
    n = len(weight)

    if n <= max(DENSE, 8 * count):
        matrix = sum(s * covariance.between(points[0], image) for s, image in zip(signs, points, strict=True))
        values, vectors = scipy.linalg.eigh(weight[:, None] * matrix * weight, driver="evd", overwrite_a=True)
    else:
        # The shift lets Lanczos finish where a smooth kernel's eigenvalues sink into rounding error.
        shift = 1e-4 * covariance.table.sum()

        def product(v: np.ndarray) -> np.ndarray:
            field = np.bincount(points.ravel(), np.outer(signs, weight * v).ravel(), images.max() + 1)
            return weight * covariance.times(field)[points[0]] + shift * v

        values, vectors = eigsh(LinearOperator((n, n), product, dtype=float), count, v0=_probes(n, 1), tol=1e-10)
        values -= shift
    values, vectors = np.maximum(values[::-1][:count], 0), vectors[:, ::-1][:, :count]

    # Within each set of equal eigenvalues any rotation, and any sign, is as good: align them with fixed probes.
    clusters = np.split(np.arange(len(values)), np.flatnonzero(np.diff(_clusters(values))) + 1)
    alignment = vectors.T @ _probes(n, max(map(len, clusters)))
    modes = np.zeros((len(values), len(live)), np.float32)
    for members in clusters:
        q, r = np.linalg.qr(alignment[members, : len(members)])
        rotation = q * np.sign(r.diagonal()) * np.sqrt(values[members] / len(signs))
        modes[np.ix_(members, live)] = (vectors[:, members] @ rotation).T / weight
    return values, modes


def _clusters(falling: np.ndarray) -> np.ndarray:
    """Labels that are the same for eigenvalues that are equal up to rounding."""
    return np.cumsum(np.r_[False, -np.diff(falling) > 1e-8 * falling[1:] + 1e-13 * falling[0]])


def _probes(n: int, count: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((count, n)).T
