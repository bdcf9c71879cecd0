"""The Karhunen–Loève expansion, ln K = mean + Σ √λᵢ zᵢ φᵢ (Eq. 20 of the paper).

The eigenpairs are those of the covariance matrix at the grid points, unweighted, so all terms together reproduce it.
That matrix commutes with the grid's mirror symmetries. Each mode is therefore even or odd in each mirror, and both the
eigenproblem and every draw split into blocks on a quarter of the grid (a half, if the anisotropy is rotated).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.linalg
from scipy.sparse.linalg import LinearOperator, eigsh

from glunet.datagen.fields.covariance import CovarianceMatrix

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
        by_block = np.stack([z[:, terms] @ modes for terms, modes in self._blocks], axis=1)
        signs = scipy.linalg.hadamard(len(self.images), by_block.dtype)
        by_mirror = signs @ by_block
        return by_mirror.reshape(len(z), -1).take(self._grid_order, axis=1)

    @cached_property
    def _blocks(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The terms of each block, and their modes."""
        members = [np.flatnonzero(self.block == block) for block in range(len(self.images))]
        return [(terms, self.modes[terms]) for terms in members]

    @cached_property
    def _grid_order(self) -> np.ndarray:
        """Where each point of the grid is among the images."""
        _, places = np.unique(self.images, return_index=True)
        return places


def expand(covariance: CovarianceMatrix, terms: int) -> KLE:
    """The leading `terms` modes. Their signs and order follow a rule, so they do not depend on the LAPACK in use."""
    images = _images(covariance)
    signs = scipy.linalg.hadamard(len(images))  # (block, mirror)
    per_block = int(1.15 * terms / len(signs)) + 2 * SPARE
    while True:
        values, modes = zip(*(_block_modes(covariance, images, row, per_block) for row in signs), strict=True)
        eigenvalues = np.concatenate(values)
        kept = _falling_order(eigenvalues)[:terms]
        cut = max(eigenvalues[kept].min(), 1e-12 * eigenvalues.max())
        # A block has given all that it should if it has run out, or if its spare modes lie below the cut.
        if all(len(found) < per_block or found[-SPARE] <= cut for found in values):
            break
        per_block *= 2  # a strong anisotropy fills the blocks unevenly
    block = np.repeat(np.arange(len(signs)), [len(found) for found in values])
    return KLE(eigenvalues[kept], np.concatenate(modes)[kept], block[kept], images)


def _images(covariance: CovarianceMatrix) -> np.ndarray:
    """(mirror, representative point), for the mirrors that leave the covariance as it is. The first is the identity."""
    index = np.arange(covariance.size).reshape(covariance.shape)
    half_turn = index[::-1, ::-1]
    along_the_axes = np.allclose(covariance.table, covariance.table[::-1], rtol=1e-12, atol=0)
    mirrored = [index, index[:, ::-1], index[::-1], half_turn] if along_the_axes else [index, half_turn]
    images = np.reshape(mirrored, (len(mirrored), -1))
    is_representative = images[0] == images.min(axis=0)
    return images[:, is_representative]


def _block_modes(
    covariance: CovarianceMatrix, images: np.ndarray, signs: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` leading eigenvalues of one symmetry class, with √λ φ at the representative points."""
    # A point on a mirror's axis is its own image: it counts twice in an even mode, and an odd mode vanishes there.
    multiplicity = signs @ (images == images[0])
    nonzero = multiplicity > 0
    points, weight = images[:, nonzero], multiplicity[nonzero] ** -0.5

    if len(weight) <= max(DENSE, 8 * count):
        rising, vectors = _by_lapack(covariance, points, signs, weight)
    else:
        rising, vectors = _by_lanczos(covariance, points, signs, weight, count)
    values = np.maximum(rising[::-1][:count], 0)
    vectors = vectors[:, ::-1][:, :count]

    modes = np.zeros((len(values), len(nonzero)), np.float32)
    for members, rotation in _alignments(values, vectors):
        amplitude = np.sqrt(values[members] / len(signs))
        aligned = vectors[:, members] @ (rotation * amplitude)
        modes[np.ix_(members, nonzero)] = aligned.T / weight
    return values, modes


def _by_lapack(
    covariance: CovarianceMatrix, points: np.ndarray, signs: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """All eigenpairs of a block, rising."""
    matrix = sum(sign * covariance.between(points[0], image) for sign, image in zip(signs, points, strict=True))
    return scipy.linalg.eigh(weight[:, None] * matrix * weight, driver="evd", overwrite_a=True)


def _by_lanczos(
    covariance: CovarianceMatrix, points: np.ndarray, signs: np.ndarray, weight: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The `count` leading eigenpairs of a block, rising."""
    # The shift lets Lanczos finish where a smooth kernel's eigenvalues sink into rounding error.
    shift = 1e-4 * covariance.table.sum()

    def product(vector: np.ndarray) -> np.ndarray:
        at_images = np.outer(signs, weight * vector)
        field = np.bincount(points.ravel(), at_images.ravel(), covariance.size)
        return weight * covariance.times(field)[points[0]] + shift * vector

    n = len(weight)
    matrix = LinearOperator((n, n), product, dtype=float)
    values, vectors = eigsh(matrix, count, v0=_fixed_vectors(n, 1), tol=1e-10)
    return values - shift, vectors


def _alignments(falling: np.ndarray, vectors: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each set of equal eigenvalues, with the rotation that aligns its eigenvectors with fixed vectors.

    Within such a set any rotation, and any sign, is as good, and each LAPACK makes its own choice.
    """
    labels = _equal_sets(falling)
    largest_set = int(np.bincount(labels).max())
    overlap = vectors.T @ _fixed_vectors(len(vectors), largest_set)
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        q, r = np.linalg.qr(overlap[members, : len(members)])
        yield members, q * np.sign(r.diagonal())


def _falling_order(eigenvalues: np.ndarray) -> np.ndarray:
    """Equal ones keep the order that they have, so that rounding does not choose it."""
    falling = np.argsort(-eigenvalues)
    labels = np.empty_like(falling)
    labels[falling] = _equal_sets(eigenvalues[falling])
    return np.argsort(labels, kind="stable")


def _equal_sets(falling: np.ndarray) -> np.ndarray:
    """Labels, from 0 up, that are the same for eigenvalues that are equal up to rounding."""
    gaps = -np.diff(falling)
    rounding = 1e-8 * falling[1:] + 1e-13 * falling[0]
    return np.r_[0, np.cumsum(gaps > rounding)]


def _fixed_vectors(length: int, count: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((count, length)).T
