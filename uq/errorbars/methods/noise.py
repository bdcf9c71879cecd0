"""What the ensemble, dropout, Laplace and the GP share: their own variance, scaled and with a noise level added."""

import torch
from torch import Tensor

from glunet.core.problem import Problem
from glunet.io.dataset import Group
from glunet.uq.errorbars.surrogate import Prediction, Surrogate, batches, off_walls, relative_size, unknowns

FIELDS, EVERY = 128, 7  # validation fields, and the step between their nodes, that fit two numbers a channel


class WithNoise(Surrogate):
    """Predicts the variance scale × own + noise. Both are fitted for each channel, by maximum likelihood."""

    size: int  # the number of draws behind `moments`

    def moments(self, log_K: Tensor, problem: Problem) -> tuple[Tensor, Tensor]:
        """The method's own mean, and variance in float64."""
        draws = self.draws(log_K, problem, self.size)
        mean = draws.mean(dim=0)
        return mean, (draws - mean).double().square().sum(dim=0) / (self.size - 1)

    def predict(self, log_K: Tensor, problem: Problem) -> Prediction:
        mean, variance = self.moments(log_K, problem)
        std = (self.scale * variance + self.noise).sqrt().to(mean)
        return Prediction(mean, std * off_walls(problem))

    def novelty(self, log_K: Tensor, problem: Problem) -> Tensor:
        """The relative size of the method's own spread, which the constant noise would only dilute."""
        mean, variance = self.moments(log_K, problem)
        return relative_size(variance.sqrt(), mean)

    def fitted(self) -> dict[str, float]:
        return {"variance scale (velocity)": self.scale[1:].mean().item()}

    def fit_noise(self, validation: Group) -> float:
        """Returns the mean of ln σ² + error²/σ² that the fit reaches."""
        samples: list[list[Tensor]] = [[], [], []]  # for each channel: rows of the squared error and the variance
        for log_K, truth, problem in batches([validation[:FIELDS]]):
            mean, variance = self.moments(log_K, problem)
            pairs = torch.stack([(truth - mean).double().square(), variance], dim=-1)
            mask = unknowns(truth, problem)
            for channel in range(3):
                samples[channel].append(pairs[:, channel][mask[:, channel]][::EVERY].clone())
        fits = torch.tensor([_likeliest(*torch.cat(rows).T) for rows in samples], dtype=torch.float64)
        self.scale, self.noise, losses = fits.T[..., None, None]
        return losses.mean().item()


def _likeliest(squared_error: Tensor, own: Tensor) -> tuple[float, float, float]:
    """The scale and the noise that minimise the mean of ln σ² + error²/σ², with σ² = scale × own + noise; and that."""
    typical = squared_error.mean()
    parts = torch.stack([own.clamp(min=1e-12 * typical), torch.ones_like(own)])
    weights = typical / 2 / parts.mean(dim=1)
    for _ in range(60):
        # The gradient is expected − observed. Steps by their ratio keep both weights positive.
        variance = weights @ parts
        observed = parts @ (squared_error / variance**2)
        expected = parts @ (1 / variance)
        weights = weights * (observed / expected).sqrt()
    scale, noise = weights.tolist()
    return scale, noise, (variance.log() + squared_error / variance).mean().item()
