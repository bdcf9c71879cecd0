"""The Gaussian process baseline: principal components of the flow, regressed on the KLE coefficients of ln K.

The expansion is that of the training fields themselves, so the method also serves realisations that came with none.
"""

import math
import warnings

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, WhiteKernel
from torch import Tensor

from glunet.core.problem import Problem
from glunet.uq.errorbars.methods.noise import WithNoise
from glunet.uq.errorbars.surrogate import Materials, batches, fixed_noise, mean_squared_error

MAX_FIELDS, MAX_VALUES, COMPONENTS = 1024, 20_000_000, 256  # an exact GP is cubic in its data, and holds them all


class GaussianProcess(WithNoise):
    def __init__(self, materials: Materials) -> None:
        nodes = 3 * math.prod(materials.train.problem.grid.node_shape)
        g, y = materials.train[: min(MAX_FIELDS, max(16, MAX_VALUES // nodes))].read()
        self.unit = y.std(axis=0, dtype=float).mean(axis=(1, 2), keepdims=True)
        self.kle = PCA(len(g) - 1, svd_solver="full").fit(g.reshape(len(g), -1))
        self.flows = PCA(min(COMPONENTS, len(g) - 1), svd_solver="full")
        scores = self.flows.fit_transform((y / self.unit).reshape(len(y), -1))

        # A linear part for the small fluctuations, a smooth part for the rest, and what neither explains.
        kernel = (
            ConstantKernel(0.5) * DotProduct(0, "fixed") + ConstantKernel(0.5) * RBF(1.0, (0.1, 30)) + WhiteKernel(0.1)
        )
        self.spread = np.sqrt(self.flows.explained_variance_)
        self.process = GaussianProcessRegressor(kernel)
        with warnings.catch_warnings():  # a part that is not needed goes to its bound, as it should
            warnings.simplefilter("ignore", ConvergenceWarning)
            # The leading components matter most, so the kernel is tuned on those.
            self.process.fit(self._coefficients(g), (scores / self.spread)[:, :32])
        self.process = GaussianProcessRegressor(self.process.kernel_, optimizer=None)
        self.process.fit(self._coefficients(g), scores / self.spread)

        # One kernel serves all components, so the variance is one number for each field times one map.
        self.shape = y.shape[1:]
        errors = (y - self._posterior(g)[0] for g, y, _ in batches([materials.validation]))
        self.pattern = mean_squared_error(errors)
        self.fit_noise(materials.validation)

    def moments(self, g: Tensor, problem: Problem) -> tuple[Tensor, Tensor]:
        mean, std = self._posterior(g)
        return mean, std**2 * self.pattern

    def draws(self, g: Tensor, problem: Problem, count: int) -> Tensor:
        """Each draw departs from the mean along one combination of the components."""
        mean, std = self._posterior(g)
        directions = (fixed_noise(count, len(self.spread)).numpy() * self.spread) @ self.flows.components_
        return mean + (std * torch.from_numpy(directions.reshape(count, 1, *self.shape) * self.unit)).to(mean)

    def _posterior(self, g: Tensor) -> tuple[Tensor, Tensor]:
        scores, std = self.process.predict(self._coefficients(g.numpy()), return_std=True)
        scores, std = scores.reshape(len(g), -1), std.reshape(len(g), -1)
        mean = self.flows.inverse_transform(scores * self.spread).reshape(-1, *self.shape) * self.unit
        return torch.from_numpy(mean).to(g), torch.from_numpy(std[:, :1, None, None].copy())

    def _coefficients(self, g: np.ndarray) -> np.ndarray:
        """√λ z, scaled so that a typical field has length one."""
        return self.kle.transform(g.reshape(len(g), -1)).astype(float) / np.sqrt(self.kle.explained_variance_.sum())


build = GaussianProcess
