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
from glunet.uq.errorbars.surrogate import MethodInputs, fixed_noise, mean_squared_error

MAX_FIELDS, MAX_VALUES = 1024, 20_000_000  # an exact GP is cubic in its data, and holds them all
COMPONENTS = 256
TUNED_COMPONENTS = 32  # the leading ones matter most, so the kernel is tuned on those


class GaussianProcess(WithNoise):
    def __init__(self, inputs: MethodInputs) -> None:
        self.shape = 3, *inputs.train.problem.grid.node_shape
        count = min(MAX_FIELDS, max(16, MAX_VALUES // math.prod(self.shape)))
        log_K, flows = inputs.train[:count].read()
        count = len(log_K)
        _impute(flows[:, 0])
        self.unit = flows.std(axis=0, dtype=float).mean(axis=(1, 2), keepdims=True)
        self.kle = PCA(count - 1, svd_solver="full").fit(log_K.reshape(count, -1))
        self.flows = PCA(min(COMPONENTS, count - 1), svd_solver="full")
        scores = self.flows.fit_transform((flows / self.unit).reshape(count, -1))
        self.spread = np.sqrt(self.flows.explained_variance_)
        targets = scores / self.spread
        coefficients = self._coefficients(log_K)

        linear = ConstantKernel(0.5) * DotProduct(0, "fixed")  # for the small fluctuations
        smooth = ConstantKernel(0.5) * RBF(1.0, (0.1, 30))
        tuned = GaussianProcessRegressor(linear + smooth + WhiteKernel(0.1))
        with warnings.catch_warnings():  # a part that is not needed goes to its bound, as it should
            warnings.simplefilter("ignore", ConvergenceWarning)
            tuned.fit(coefficients, targets[:, :TUNED_COMPONENTS])
        self.process = GaussianProcessRegressor(tuned.kernel_, optimizer=None).fit(coefficients, targets)

        # One kernel serves all components, so the variance is one number for each field times one map.
        self.pattern = mean_squared_error(lambda log_K, _: self._posterior(log_K)[0], inputs.validation)
        self.fit_noise(inputs.validation)

    def moments(self, log_K: Tensor, problem: Problem) -> tuple[Tensor, Tensor]:
        mean, std = self._posterior(log_K)
        return mean, std**2 * self.pattern

    def draws(self, log_K: Tensor, problem: Problem, count: int) -> Tensor:
        """Each draw departs from the mean along one combination of the components."""
        mean, std = self._posterior(log_K)
        scores = fixed_noise(count, len(self.spread)).numpy() * self.spread
        directions = (scores @ self.flows.components_).reshape(count, 1, *self.shape) * self.unit
        return mean + (std * torch.from_numpy(directions)).to(mean)

    def _posterior(self, log_K: Tensor) -> tuple[Tensor, Tensor]:
        """The mean (n, 3, y, x), and the standard deviation (n, 1, 1, 1) of any standardised component."""
        n = len(log_K)
        targets, std = self.process.predict(self._coefficients(log_K.numpy()), return_std=True)
        scores = targets.reshape(n, -1) * self.spread
        mean = self.flows.inverse_transform(scores).reshape(n, *self.shape) * self.unit
        return torch.from_numpy(mean).to(log_K), torch.tensor(std.reshape(n, -1, 1, 1)[:, :1])

    def _coefficients(self, log_K: np.ndarray) -> np.ndarray:
        """√λ z, scaled so that a typical field has length one."""
        # Centring first keeps the digits of a field far from K = 1, which `transform` would project and then centre.
        centred = log_K.reshape(len(log_K), -1) - self.kle.mean_
        return (centred @ self.kle.components_.T).astype(float) / np.sqrt(self.kle.explained_variance_.sum())


def _impute(pressures: np.ndarray) -> None:
    """In (n, y, x), put each node's mean for its NaNs, so that they add nothing to any principal component."""
    missing = np.isnan(pressures)
    if missing.any():
        means = np.ma.array(pressures, mask=missing).mean(axis=0)
        np.copyto(pressures, means.filled(means.mean()), where=missing)


build = GaussianProcess
