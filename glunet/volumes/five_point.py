"""The five-point system of finite volumes, for a batch of fields, and its adjoint.

At each free node i, with the conductances tᵢⱼ to its neighbours j,

    (A p)ᵢ = Σⱼ tᵢⱼ (pᵢ − pⱼ) = bᵢ

and at all other nodes p = 0. Only slices and arithmetic are used here, so the arrays may also be those of a GPU library
that brings its own `factorise` and `zeros`.
"""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from glunet.volumes.banded import Banded

Array = Any


class Factors(Protocol):
    def solve(self, b: Array) -> Array: ...


class FivePoint:
    """Factorises once, for any number of solves. A field whose matrix is singular gets NaN, and spoils no other.

    tx    (n, y, x − 1)   the conductance between neighbours in x, in float64
    ty    (n, y − 1, x)   the same in y
    free  (y, x)          1 where p is unknown, and 0 where it is zero
    """

    def __init__(
        self,
        tx: Array,
        ty: Array,
        free: Array,
        factorise: Callable[[Array, Array, Array], Factors] = Banded,
        zeros: Callable[[tuple[int, ...]], Array] = np.zeros,
    ) -> None:
        self.free = free
        diagonal = zeros((len(tx), *free.shape))
        diagonal[:, :, :-1] += tx
        diagonal[:, :, 1:] += tx
        diagonal[:, :-1] += ty
        diagonal[:, 1:] += ty
        # A link to a fixed node counts on the diagonal alone.
        east = tx * (free[:, :-1] * free[:, 1:])
        north = ty * (free[:-1] * free[1:])

        # The cost grows with the square of a row's length, so rows run along the shorter axis.
        self.transposed = free.shape[1] > free.shape[0]
        if self.transposed:
            east, north = north, east
        self.factors = factorise(self._oriented(diagonal), self._oriented(east), self._oriented(north))

    def solve(self, b: Array) -> Array:
        """p (n, y, x) in float64, from the inflow b (n, y, x) to each node."""
        p = self.factors.solve(self._oriented(b * self.free))
        return self._oriented(p) * self.free

    def adjoint(self, p: Array, gradient: Array) -> tuple[Array, Array, Array]:
        """From a solution p and the gradient ∂J/∂p of a scalar J, the gradients of J by tx, ty and b.

        A is symmetric, so with λ = A⁻¹ ∂J/∂p:  ∂J/∂tᵢⱼ = −(λᵢ − λⱼ)(pᵢ − pⱼ)  and  ∂J/∂b = λ.
        """
        multiplier = self.solve(gradient)
        by_tx = -(multiplier[:, :, 1:] - multiplier[:, :, :-1]) * (p[:, :, 1:] - p[:, :, :-1])
        by_ty = -(multiplier[:, 1:] - multiplier[:, :-1]) * (p[:, 1:] - p[:, :-1])
        return by_tx, by_ty, multiplier

    def _oriented(self, values: Array) -> Array:
        return values.swapaxes(1, 2) if self.transposed else values
