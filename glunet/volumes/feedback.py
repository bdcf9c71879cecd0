"""How a water table's thickness feeds back on its heads, by finite volumes, for a solver that cannot tell by itself."""

import numpy as np

from glunet.volumes.two_point import ROUGH, Factors, TwoPoint

MAX_DRIFT = 0.1  # of a thickness, beyond which the matrices are made again


class Feedback:
    """For one field: from a change of the heads at a frozen thickness, to that with the thickness following them.

    With A the matrix at a frozen thickness and J Newton's, it is J⁻¹A. So a solver on the same cells that has only
    Picard's steps gets nearly Newton's. Heads and changes are (1, cell), without the ring.
    """

    def __init__(self, scheme: TwoPoint, K: np.ndarray) -> None:
        self.scheme, self.K = scheme, K
        self.thickness = np.full(K.shape, np.inf)  # at which the matrices were made

    def __call__(self, heads: np.ndarray, change: np.ndarray, exact: bool) -> np.ndarray:
        scheme = self.scheme
        if not scheme.water_table:
            return change
        heads, change = (scheme.ringed(each.reshape(1, *scheme.aquifer.free.shape)) for each in (heads, change))
        heads = np.where(scheme.unknown, heads, scheme.given)
        if exact or abs(scheme.thickness(heads) / self.thickness - 1).max() > MAX_DRIFT:
            self.thickness, self.faces = scheme.thickness(heads), scheme.faces(self.K, heads)
            connected = scheme.aquifer.connected(heads[:, scheme.leak_cells])
            self.thickness = np.where(exact, np.inf, self.thickness)  # such matrices serve once
            self.leakance = scheme.to_cells @ (scheme.leaks.conductance * connected[0])
            self.factors = Factors(scheme, scheme.matrix(self.faces, heads, connected, exact), scheme.iterative(ROUGH))
        outflow = self.leakance * change
        for each in self.faces:
            flux = each.conductance * (change[each.low] - change[each.high])
            outflow[each.low] += flux
            outflow[each.high] -= flux
        return scheme.inside(self.factors.solve(outflow)).reshape(1, -1)
