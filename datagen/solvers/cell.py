"""The matrices of one cell, from the elements of FEniCSx. All cells of a grid are alike, so these are made once.

A cell's corners come in the order (0, 0), (1, 0), (0, 1), (1, 1), and its faces as left, right, bottom, top.
"""

from typing import Any

import basix
import basix.ufl
import numpy as np
from numpy.polynomial import legendre

CORNERS = np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]])


class Cell:
    """Operators on V (velocity, RTCF k), Q (pressure, degree k − 1 an axis) and Λ (its trace on the four faces).

    Q and Λ have Legendre polynomials for a basis, so the first coefficient of a cell or a face is its mean.

    points       (point, 2)       the Gauss points on the unit square, k + 1 an axis
    values       (2, point, V)    ux and uy there, scaled so that ∫ K⁻¹ u·v = Σ K⁻¹ (values u)·(values v)
    divergence   (Q, V)           ∫ q ∇·v
    squares      (Q,)             the mean of q² over the cell
    outflow      (Λ, V)           ∫ μ v·n over each face
    dual         (V, Λ + Q − 1)   velocities that have just one outflow, or one moment of ∇·v beyond the mean
    bilinear     (point, corner)  interpolation to the points
    corners      (2 × corner, V)  ux and uy at the corners
    """

    def __init__(self, spacing: tuple[float, float], degree: int) -> None:
        self.spacing, self.degree = spacing, degree
        hx, hy = spacing
        self.points, weights = quadrature("quadrilateral", degree)
        self.values = self.velocity(self.points) * np.sqrt(weights * hx * hy)[:, None]
        self.corners = self.velocity(CORNERS).reshape(8, -1)
        self.bilinear = tabulate(basix.ufl.element("Q", "quadrilateral", 1), self.points)[0]

        # The Piola map keeps fluxes, so these integrals are those on the unit square.
        _, d_dx, d_dy = velocity_element(degree).basix_element.tabulate(1, self.points)
        self.divergence = (self.pressure(self.points).T * weights) @ (d_dx[..., 0] + d_dy[..., 1])
        self.squares = weights @ self.pressure(self.points) ** 2
        along, line_weights = quadrature("interval", degree)
        moments = legendre.legvander(2 * along[:, 0] - 1, degree - 1).T * line_weights
        faces = []
        for axis, end in np.ndindex(2, 2):
            across = self.velocity(np.insert(along, axis, end, axis=1))[axis]
            faces.append((2 * end - 1) * spacing[1 - axis] * moments @ across)
        self.outflow = np.vstack(faces)
        self.dual = np.linalg.pinv(np.vstack([self.outflow, self.divergence[1:]]))

    def velocity(self, points: np.ndarray) -> np.ndarray:
        """The basis of V at points of the unit square, as (2, point, V)."""
        reference = velocity_element(self.degree).basix_element.tabulate(0, points)[0]
        return np.moveaxis(reference / self.spacing[::-1], 2, 0)

    def pressure(self, points: np.ndarray) -> np.ndarray:
        """The basis of Q at points of the unit square, as (point, Q), with x fastest."""
        x, y = 2 * points.T - 1
        return legendre.legvander2d(y, x, [self.degree - 1] * 2)

    def resistance(self, log_K: np.ndarray) -> np.ndarray:
        """K⁻¹ (point, cell), from ln K on the nodes."""
        return np.exp(-self.bilinear @ corner_values(log_K))

    def darcy(self, resistance: np.ndarray, velocity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pressure (Q, cell) and its trace (Λ, cell), both less the cell's mean, that drive a velocity (V, cell).

        This is Darcy's law, (K⁻¹u, v) = (p, ∇·v) − ⟨λ, v·n⟩, tested with `dual`. `resistance` is K⁻¹ (point, cell),
        or has an axis more in front, for x and y.
        """
        values = self.values.reshape(-1, len(velocity))
        gradient = (values @ velocity).reshape(2, *resistance.shape[-2:])
        gradient *= resistance
        drops = (values @ self.dual).T @ gradient.reshape(len(values), -1)
        traces, modes = np.split(drops, [len(self.outflow)])
        return np.vstack([np.zeros(velocity.shape[1]), modes]), -traces


def velocity_element(degree: int) -> Any:
    return basix.ufl.element("RTCF", "quadrilateral", degree)


def quadrature(shape: str, degree: int) -> tuple[Any, Any]:
    """Points and weights on the unit interval or square: degree + 1 Gauss points an axis."""
    return basix.make_quadrature(basix.CellType[shape], 2 * degree + 1)


def tabulate(element: Any, points: np.ndarray) -> np.ndarray:
    """A scalar element's basis and its derivatives along x and y, as (3, point, basis function)."""
    return element.basix_element.tabulate(1, points)[..., 0]


def corner_values(nodal: np.ndarray) -> np.ndarray:
    """(y, x) on nodes → (corner, cell), with the cells numbered row by row."""
    return np.stack([nodal[:-1, :-1], nodal[:-1, 1:], nodal[1:, :-1], nodal[1:, 1:]]).reshape(4, -1)
