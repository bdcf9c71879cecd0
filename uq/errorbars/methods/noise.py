"""What the ensemble, dropout, Laplace and the GP share: their own variance, scaled and with a noise level added."""

import torch
from torch import Tensor

from glunet.core.problem import Problem
from glunet.io.dataset import Group
from glunet.uq.errorbars.surrogate import Prediction, Surrogate, batches, relative_size, uncertain

FIELDS, EVERY = 128, 7  # validation fields, and the step between their nodes, that fit two numbers a channel


class WithNoise(Surrogate):
    """Predicts the variance scale × own + noise. Both are fitted for each channel, by maximum likelihood."""

    size: int  # the number of draws behind `moments`

    def moments(self, g: Tensor, problem: Problem) -> tuple[Tensor, Tensor]:
        """The method's own mean, and variance in float64."""
        draws = self.draws(g, problem, self.size)
        mean = draws.mean(dim=0)
        return mean, (draws - mean).double().square().sum(dim=0) / (self.size - 1)

    def predict(self, g: Tensor, problem: Problem) -> Prediction:
        mean, variance = self.moments(g, problem)
        return Prediction(mean, (self.scale * variance + self.noise).sqrt().to(mean) * uncertain(problem))

    def novelty(self, g: Tensor, problem: Problem) -> Tensor:
        """The relative size of the method's own spread, which the constant noise would only dilute."""
        mean, variance = self.moments(g, problem)
        return relative_size(variance.sqrt(), mean)

    def fitted(self) -> dict[str, float]:
        return {"variance scale (velocity)": self.scale[1:].mean().item()}

    def fit_noise(self, validation: Group) -> float:
        """Returns the mean of ln σ² + error²/σ² that the fit reaches."""
        samples, fits, loss = [], [], 0.0
        for g, y, problem in batches([validation[:FIELDS]]):
            mean, variance = self.moments(g, problem)
            pairs = torch.stack([(y - mean).double().square(), variance])
            samples.append(
                [pairs[:, :, c, mask].flatten(1)[:, ::EVERY].clone() for c, mask in enumerate(uncertain(problem))]
            )
        for channel in zip(*samples, strict=True):
            squared, own = torch.cat(channel, dim=1)
            parts = torch.stack([own.clamp(min=1e-12 * squared.mean()), torch.ones_like(own)])
            weights = squared.mean() / 2 / parts.mean(dim=1)
            for _ in range(60):  # multiplicative steps keep both positive
                total = weights @ parts
                weights = weights * (parts @ (squared / total**2) / (parts @ (1 / total))).sqrt()
            fits.append(weights)
            loss += (total.log() + squared / total).mean().item() / 3
        self.scale, self.noise = torch.stack(fits).T[..., None, None]
        return loss
