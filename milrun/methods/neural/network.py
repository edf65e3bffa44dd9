"""What the networks share: seeding, training with early stopping, and scoring from stored weights."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import prod
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field
from sklearn.base import clone

from milrun.core.bags import Array, Bags
from milrun.core.device import CPU, check_device
from milrun.core.errors import InputError
from milrun.core.outcomes.outcome import Objective
from milrun.core.problem import Problem
from milrun.core.storage import order_of_values
from milrun.methods.base import Count, Grid, Method, NonNegative, Positive
from milrun.methods.neural.batches import BagLoader, Batch, Tensor, scaled_tensor, validation_mask
from milrun.methods.registry import EXTRAS, require_extra
from milrun.numerics.units import origin_and_unit
from milrun.scorers.base import Scorer

Module = Any
Dropout = Annotated[float, Field(ge=0, lt=1)]


class _Attempt(NamedTuple):
    loss: float  # the least of `losses`
    weights: dict[str, Array]
    epoch: int
    losses: Array


class Network(Method):
    """A network that embeds each instance and then pools them, trained by AdamW. It needs the extra `deep`.

    Parameters
    ----------
    hidden : int
        The width of the layer that embeds each instance.
    dropout : float
        The share of an embedding's values that are set to 0 in each step of training.
    learning_rate : float
        AdamW's step size.
    weight_decay : float
        AdamW's decay of the weights, relative to the step size.
    batch_size : int
        The number of bags in a step.
    max_instances : int or None
        A larger bag gives a new sample of this many instances at each step. None takes all, as scoring always does.
    max_epochs : int
        The most passes over the training bags.
    min_steps : int
        Steps to take before an epoch's weights may be kept. Attention can take that long to find rare witnesses, and
        until it does, the held-out loss is lowest for a network that has learnt nothing.
    patience : int
        It stops after this many epochs without a lower loss on the held-out bags, and keeps the best epoch's weights.
    attempts : int
        Whether attention finds rare witnesses can turn on the first weights. So training starts anew, up to this many
        times in all, until the held-out loss is below that of chance. The best attempt is kept.
    validation_share : float
        The share of each class that is held out for that, in whole groups. 0 trains on all bags for `max_epochs`.
    device : str
        Where torch computes, such as "cpu" or "cuda". Only the CPU has been tried.

    Attributes
    ----------
    weights_ : dict of arrays
        The network's weights, from which it is rebuilt to score.
    origin_ : array
        The mean training instance, which is subtracted from each instance.
    unit_ : float
        What all features are then divided by.
    best_epoch_ : int
        The epoch that `weights_` is from, counting from 1.
    validation_losses_ : array
        The held-out bags' loss after each epoch from `min_steps` on; empty if none was held out.
    """

    hidden: Annotated[int, Field(ge=4, le=16384)] = 128
    dropout: Dropout = 0.0
    learning_rate: Positive = 1e-3
    weight_decay: NonNegative = 0.01
    batch_size: Count = 8
    max_instances: Count | None = 1024
    max_epochs: Count = 50
    min_steps: Annotated[int, Field(ge=0)] = 200
    patience: Count = 5
    attempts: Count = 3
    validation_share: Annotated[float, Field(ge=0, le=0.5)] = 0.2
    device: str = CPU

    default_grid: ClassVar[Grid] = {"learning_rate": [1e-3, 3e-3]}
    streams: ClassVar[bool] = True
    optional_libraries: ClassVar[tuple[str, ...]] = EXTRAS["deep"]

    def _architecture(self, shape: tuple[int, int], embedding: Module, width: int) -> Module:
        """The untrained network, for bags of this shape. Only ABMIL is asked for a `width` of several scores."""
        raise NotImplementedError

    def _forward(self, network: Module, values: Tensor, mask: Tensor) -> Tensor:
        """Each bag's logit."""
        raise NotImplementedError

    def _losses(self, network: Module, values: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        """Each bag's training loss."""
        return cross_entropy(self._forward(network, values, mask), labels)

    def _attention(self, network: Module, values: Tensor, mask: Tensor) -> Tensor:
        """A score for each instance of one bag."""
        raise NotImplementedError

    def _embedding(self, n_features: int) -> list[Module]:
        """The layers that each instance passes through by itself."""
        from torch import nn

        from milrun.methods.neural.layers import InputLayer

        return [InputLayer(n_features, self.hidden), nn.ReLU()]

    @contextmanager
    def _seeded(self, seed: int) -> Iterator[None]:
        """Seed torch's generator, which gives the first weights and the dropout, and then put it back."""
        require_extra("deep", type(self).__name__)
        check_device(self.device)
        import torch

        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(seed)
            yield

    def _build(self, n_features: int, width: int = 1) -> Module:
        from torch import nn

        from milrun.methods.neural import layers

        embedding = nn.Sequential(*self._embedding(n_features), layers.Dropout(self.dropout))
        return self._architecture((1, n_features), embedding, width).to(self.device)

    def _tensors(self, *arrays: Array) -> list[Tensor]:
        import torch

        return [torch.from_numpy(array).to(self.device) for array in arrays]

    def _fit(self, problem: Problem) -> None:
        """It gets a task, or any problem if the network `takes_any_outcome`."""
        rng, root = np.random.default_rng(self.random_state), problem.root
        objective = problem.objective(bool(self.class_weight))
        strata = problem.outcome.strata(problem.supervised.y, problem.groups)
        shape = problem.outcome.shaped(objective.weights).shape[1:]  # of one bag's scores
        self.origin_, self.unit_ = root.remember("units", lambda: origin_and_unit(root.supervised.bags))
        with self._seeded(int(rng.integers(2**62))):
            loader = BagLoader(problem, self.origin_, self.unit_, self.device)
            is_validation = np.zeros(len(strata), dtype=bool)
            if self.validation_share:
                is_validation = validation_mask(strata, problem.groups, self.validation_share, rng)
                if not is_validation.any():
                    warnings.warn("too few bags or groups to hold any out, so nothing stops early", stacklevel=2)
            held_out, attempts = objective.at(np.flatnonzero(is_validation)), []
            for _ in range(self.attempts if is_validation.any() else 1):
                network = self._build(len(self.origin_), prod(shape))
                attempts.append(self._train(network, loader, objective, is_validation, rng))
                if is_validation.any() and attempts[-1].loss < _mean_loss(held_out, np.zeros(held_out.weights.shape)):
                    break
        _, self.weights_, self.best_epoch_, self.validation_losses_ = min(attempts, key=lambda attempt: attempt.loss)
        if not all(np.isfinite(values).all() for values in self.weights_.values()):
            raise InputError(f"{type(self).__name__} diverged; lower its learning_rate")
        self.scorer_ = TrainedNetwork(self._on_device(CPU), self.weights_, self.origin_, self.unit_, shape)

    def _on_device(self, device: str) -> "Network":
        """An unfitted copy that computes there."""
        copy: Network = clone(self).set_params(device=device)
        return copy

    def _train(
        self, network: Module, loader: BagLoader, objective: Objective, is_validation: Array, rng: np.random.Generator
    ) -> _Attempt:
        from torch.optim import AdamW

        optimiser = AdamW(network.parameters(), self.learning_rate, weight_decay=self.weight_decay, fused=True)
        training, losses = np.flatnonzero(~is_validation), []
        steps = -(-len(training) // self.batch_size)
        per_step = replace(objective, weights=steps * objective.weights)  # a step's weights then sum to about 1
        for epoch in range(1, self.max_epochs + 1):
            network.train()
            for step in np.array_split(rng.permutation(training), steps):
                optimiser.zero_grad()
                self._backward(network, loader, per_step, loader.batches(step, self.max_instances, rng))
                optimiser.step()
            if epoch * steps < self.min_steps and epoch < self.max_epochs:
                continue
            if is_validation.any():
                losses.append(self._validation_loss(network, loader, objective, np.flatnonzero(is_validation)))
            if len(losses) < 2 or losses[-1] < min(losses[:-1]):
                best_epoch = epoch
                weights = {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}
            elif epoch - best_epoch >= self.patience:
                break
        return _Attempt(min(losses, default=np.nan), weights, best_epoch, np.array(losses))

    def _backward(self, network: Module, loader: BagLoader, objective: Objective, batches: list[Batch]) -> None:
        """Add the gradient of one step's loss, whose bags come in these batches."""
        for batch in batches:
            positive, weights = objective.response[batch.positions, 0] > 0, objective.weights[batch.positions, 0]
            labels, costs = self._tensors(positive.astype(np.float32), weights.astype(np.float32))
            (self._losses(network, *loader.padded(batch), labels) @ costs).backward()

    def _validation_loss(self, network: Module, loader: BagLoader, objective: Objective, positions: Array) -> float:
        import torch

        batches = loader.batches(positions)
        with torch.no_grad():
            scores = torch.cat([self._forward(network.eval(), *loader.padded(batch)) for batch in batches])
        return _mean_loss(objective.at(np.concatenate([batch.positions for batch in batches])), as_columns(scores))

    def _scorer_to_use(self) -> Scorer:
        assert isinstance(self.scorer_, TrainedNetwork)
        return replace(self.scorer_, network=self.scorer_.network._on_device(self.device))


class TrainedNetwork(Scorer, tag="network/1"):
    """The architecture of an unfitted `network`, with these `weights`, on instances less `origin` and over `unit`."""

    network: Network
    weights: dict[str, Array]
    origin: Array
    unit: float
    shape: tuple[int, ...] = ()  # of one bag's scores

    def _apply(self, output: Any, bags: Bags) -> Iterator[tuple[Array, Array]]:
        """`output` of the trained network for each bag by itself, and the order in which its instances were given."""
        with self.network._seeded(0):
            module = self.network._build(len(self.origin), prod(self.shape)).eval()
        import torch

        module.load_state_dict({name: torch.tensor(values) for name, values in self.weights.items()})
        for bag in bags:
            order = order_of_values(Bags.from_sizes(bag, [len(bag)]))  # TransMIL's scores depend on it
            values = scaled_tensor(bag[order], self.origin, self.unit)[None].to(self.network.device)
            with torch.inference_mode():
                result = output(module, values, torch.ones(values.shape[:2], dtype=torch.bool, device=values.device))
            yield as_columns(result).reshape(-1, *self.shape), order

    def __call__(self, bags: Bags) -> Array:
        return np.concatenate([logit for logit, _ in self._apply(self.network._forward, bags)])

    def instances(self, bags: Bags) -> Array:
        attention = self._apply(self.network._attention, bags)
        return np.concatenate([scores[np.argsort(order)] for scores, order in attention])


def _mean_loss(objective: Objective, scores: Array) -> float:
    return float(objective(scores)[0].sum() / objective.weights.sum())


def as_columns(scores: Tensor) -> Array:
    """A tensor's values in double precision, with a row for each entry along its first axis."""
    return np.asarray(scores.detach().cpu().numpy(), dtype=np.float64).reshape(len(scores), -1)


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """The logistic loss of each logit."""
    import torch

    return torch.nn.functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")
