"""Each method, fitted on the training points with its settings chosen on those or on the validation points."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from statistics import NormalDist

import torch
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from torch import Tensor

from glunet.model.gln import GGLN
from glunet.uq.studies.scores import nll
from glunet.uq.studies.toy.data import Points
from glunet.uq.studies.toy.laplace import Posterior
from glunet.uq.studies.toy.network import ACTIVATIONS, Network, dropout, train_to_tolerance, train_with_dropout

MEMBERS, RATES, MASKS = (5, 50), (0.01, 0.05, 0.2), 200
HYPERPLANES, EPOCHS = (6, 8, 10), (10, 30, 90)
Z95 = NormalDist().inv_cdf(0.975)
SLACK = 1.2  # the ensembles' tolerance in units of the estimated noise: close to it, yet within most members' reach

Predict = Callable[[Tensor], tuple[Tensor, Tensor]]


@dataclass
class Fit:
    """`predict` gives the mean and the method's own standard deviation. A measurement scatters by `noise` on top."""

    method: str
    activation: str | None
    predict: Predict
    noise: float
    settings: dict[str, float] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return ", ".join(filter(None, (self.method, self.activation)))

    def total(self, std: Tensor) -> Tensor:
        return (std**2 + self.noise**2).sqrt()

    def nll(self, points: Points) -> float:
        mean, std = self.predict(points.x)
        return nll(points.y - mean, self.total(std)).mean().item()


def fit_all(train: Points, validation: Points) -> list[Fit]:
    """Draws from torch's global generator."""
    gp = gaussian_process(train)
    fits = [gp, gated_linear_network(train, validation)]
    for activation in ACTIVATIONS:
        fits += networks(Network(activation), train, validation, SLACK * gp.noise)
    return fits


def gaussian_process(train: Points) -> Fit:
    """A squared-exponential kernel, whose height, length and noise maximise the marginal likelihood."""
    # From a long length and much noise, the search can settle on calling everything noise.
    kernel = ConstantKernel() * RBF(train.x.std().item() / 10) + WhiteKernel(train.y.var().item() / 100)
    gp = GaussianProcessRegressor(kernel).fit(train.x[:, None].numpy(), train.y.numpy())
    variance = float(gp.kernel_.k2.noise_level)

    def predict(x: Tensor) -> tuple[Tensor, Tensor]:
        mean, std = map(torch.from_numpy, gp.predict(x[:, None].numpy(), return_std=True))
        return mean, (std**2 - variance).sqrt()

    return Fit("GP", None, predict, variance**0.5, {"length": float(gp.kernel_.k1.k2.length_scale)})


def gated_linear_network(train: Points, validation: Points) -> Fit:
    """The G-GLN predicts the scatter of the measurements, so its standard deviation holds the noise already."""

    def candidate(hyperplanes: int, epochs: int) -> Fit:
        model = GGLN(hyperplanes=hyperplanes, seed=seed).fit(train.x.numpy(), train.y.numpy(), epochs)

        def predict(x: Tensor) -> tuple[Tensor, Tensor]:
            mean, std = map(torch.from_numpy, model.predict(x.numpy()))
            return mean, std

        return Fit("G-GLN", None, predict, 0.0, {"hyperplanes": hyperplanes, "epochs": epochs})

    seed = int(torch.randint(2**31, ()))
    return min((candidate(*pair) for pair in product(HYPERPLANES, EPOCHS)), key=lambda fit: fit.nll(validation))


def networks(network: Network, train: Points, validation: Points, tolerance: float) -> Iterator[Fit]:
    """The small ensemble is the start of the large one, and Laplace's network is its first member."""

    def from_draws(method: str, draws: Callable[[Tensor], Tensor], **settings: float) -> Fit:
        def predict(x: Tensor) -> tuple[Tensor, Tensor]:
            outputs = draws(x).double()
            return outputs.mean(dim=0), outputs.std(dim=0)

        return Fit(method, network.activation, predict, likeliest_noise(predict, validation), settings)

    members = train_to_tolerance(network, train, max(MEMBERS), tolerance)
    rmse = (network(members, train.x) - train.y).square().mean(dim=1).sqrt()
    for n in MEMBERS:
        draws = partial(network, members[:n])
        yield from_draws(f"Ensemble of {n}", draws, tolerance=tolerance, converged=int((rmse[:n] < tolerance).sum()))

    noise = (network(members[:1], validation.x) - validation.y).square().mean().sqrt().item()
    posterior = Posterior(network, members[0], train.x, noise)
    yield Fit(
        "Laplace",
        network.activation,
        lambda x: (network(members[:1], x)[0].double(), posterior.std(x)),
        noise,
        {"prior_precision": posterior.precision},
    )

    for rate, weights in zip(RATES, train_with_dropout(network, train, torch.tensor(RATES)), strict=True):
        draws = partial(dropout_draws, network, weights, rate, int(torch.randint(2**31, ())))
        yield from_draws(f"Dropout {rate:.0%}", draws, rate=rate)


def dropout_draws(network: Network, weights: Tensor, rate: float, seed: int, x: Tensor) -> Tensor:
    """Outputs (mask, point). A mask serves every x, in every call, so that each draw is one function."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return network(weights.expand(MASKS, -1), x, lambda h: dropout(h, rate, (MASKS, 1, h.shape[2])))


def likeliest_noise(predict: Predict, points: Points) -> float:
    """The noise that, added to a method's own spread, best explains its errors at `points`."""
    mean, std = predict(points.x)
    error = points.y - mean
    levels = torch.linspace(0, 1, 201).to(error) * error.abs().max()
    losses = nll(error, std.hypot(levels[:, None])).mean(dim=1)
    return levels[losses.argmin()].item()
