"""The networks: how each is built, what it minimises, and how it scores an instance.

torchmil makes the layers of all but MI-Net. The forward passes are written out, since they differ from its own.
"""

from functools import partial
from math import ceil, inf, sqrt
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from milrun.core.budget import require
from milrun.core.outcomes.outcome import Objective
from milrun.core.problem import Problem
from milrun.methods.base import Count, Grid
from milrun.methods.neural.batches import BagLoader, Batch, Tensor
from milrun.methods.neural.network import Dropout, Module, Network, as_columns, cross_entropy

_HEADS = 4
_NYSTROM_LANDMARKS = 16
_MAX_EXACT = 1024  # instances; among more, TransMIL's first layer attends through the landmarks
_MAX_HELD_VALUES = 32_000_000  # of one step's instances; with more, each part is read again for the backward pass


def attention_logits(pool: Module, embedded: Tensor) -> Tensor:
    """Eqs. 8 and 9 of Ilse et al. before the soft-max, as (bags, instances, scores)."""
    hidden = pool.fc1(embedded).tanh()
    if pool.gated:
        hidden = hidden * pool.fc_gated(embedded).sigmoid()
    return pool.fc2(hidden)


def attended(attention: Tensor, logits: Tensor, mask: Tensor) -> Tensor:
    """Each bag's mean of its instances' logits, weighted by the soft-max of their attention, as (bags, scores).

    A classifier is linear, so this equals its logit of the weighted mean embedding, and is quicker to differentiate.
    """
    return (attention.masked_fill(~mask[..., None], -inf).softmax(dim=1) * logits).sum(dim=1)


class AttentionNetwork(Network):
    """A network that pools a bag's instances by the attention of Ilse et al."""

    def _forward(self, network: Module, values: Tensor, mask: Tensor) -> Tensor:
        embedded = network.feat_ext(values)
        return attended(attention_logits(network.pool, embedded), network.classifier(embedded), mask).squeeze(1)

    def _attention(self, network: Module, values: Tensor, mask: Tensor) -> Tensor:
        return attention_logits(network.pool, network.feat_ext(values))


class ABMIL(AttentionNetwork):
    """Attention-based MIL: a bag is the mean of its instances' embeddings, weighted by a learnt attention.

    It needs the extra `deep`. An instance's score is its attention before the soft-max. It takes any outcome in one
    network, where each class or target has its own attention and classifier on the shared layers.

    Parameters
    ----------
    gated : bool
        Whether the attention has the paper's gate.

    References
    ----------
    Ilse, Tomczak & Welling, "Attention-based deep multiple instance learning", 2018.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> ABMIL().fit(bags, y).score(new, truth) > 0.8
    True
    """

    gated: bool = False

    takes_any_outcome: ClassVar[bool] = True

    def _architecture(self, shape: tuple[int, int], embedding: Module, width: int) -> Module:
        from torch import nn
        from torchmil import models

        network = models.ABMIL(shape, att_dim=self.hidden // 2, gated=self.gated, feat_ext=embedding)
        if width > 1:
            network.pool.fc2 = nn.Linear(self.hidden // 2, width, bias=False)
            network.classifier = nn.Linear(self.hidden, width)
        return network

    def _solve(self, problem: Problem) -> None:
        self._fit(problem)

    def _backward(self, network: Module, loader: BagLoader, objective: Objective, batches: list[Batch]) -> None:
        """The outcome's loss is taken on all the batches together, since that of survival compares bags."""
        import torch
        from torch.utils.checkpoint import checkpoint

        def forward(batch: Batch) -> Tensor:
            return self._forward(network, *loader.padded(batch))

        positions = np.concatenate([batch.positions for batch in batches])
        if sum(batch.rows.size for batch in batches) * loader.bags.n_features > _MAX_HELD_VALUES:
            scores = torch.cat([checkpoint(partial(forward, batch), use_reentrant=False) for batch in batches])
        else:
            scores = torch.cat([forward(batch) for batch in batches])
        _, gradient = objective.at(positions)(as_columns(scores))
        scores.backward(*self._tensors(gradient.astype(np.float32).reshape(scores.shape)))


class DSMIL(Network):
    """Dual-stream MIL: the top-scoring instance, and attention to the instances that resemble it.

    It needs the extra `deep`. A bag's logit is the mean of the two streams'. An instance's score is its attention,
    times the bag's size.

    Parameters
    ----------
    smooth : bool
        Whether the first stream takes the log of the mean exp of its instances' logits. The paper takes their maximum,
        which teaches one instance of a bag at a time, and so can miss rare witnesses.

    References
    ----------
    Li, Li & Eliceiri, "Dual-stream multiple instance learning network for whole slide image classification with
    self-supervised contrastive learning", 2021.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> DSMIL().fit(bags, y).score(new, truth) > 0.8
    True
    """

    smooth: bool = True

    default_grid: ClassVar[Grid] = {"smooth": [True, False], "learning_rate": [1e-3, 3e-3]}

    def _architecture(self, shape: tuple[int, int], embedding: Module, width: int) -> Module:
        from torchmil import models

        return models.DSMIL(shape, att_dim=self.hidden // 2, feat_ext=embedding)

    def _streams(self, network: Module, values: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each bag's logit from its instances' own, and from attention; and that attention before the soft-max."""
        embedded = network.feat_ext(values)
        logits, queries = network.inst_classifier(embedded), network.q_nn(embedded)
        critical = queries.take_along_dim(logits.argmax(dim=1, keepdim=True), dim=1)
        attention = (queries * critical).sum(dim=2, keepdim=True) / sqrt(queries.shape[2])
        if self.smooth:
            top = logits[..., 0].masked_fill(~mask, -inf).logsumexp(dim=1) - mask.sum(dim=1).log()
        else:
            top = logits[..., 0].amax(dim=1)
        return top, attended(attention, network.bag_classifier(embedded), mask)[:, 0], attention

    def _forward(self, network: Module, values: Tensor, mask: Tensor) -> Tensor:
        top, pooled, _ = self._streams(network, values, mask)
        return (top + pooled) / 2

    def _losses(self, network: Module, values: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        top, pooled, _ = self._streams(network, values, mask)
        return (cross_entropy(top, labels) + cross_entropy(pooled, labels)) / 2

    def _attention(self, network: Module, values: Tensor, mask: Tensor) -> Tensor:
        return self._streams(network, values, mask)[2].softmax(dim=1) * values.shape[1]


class CLAM(AttentionNetwork):
    """Single-branch CLAM: gated attention, with a loss that tells the most attended instances from the least.

    It needs the extra `deep`. An instance's score is its attention before the soft-max.

    Parameters
    ----------
    n_sampled : int
        How many of a bag's most attended instances, and of its least, that loss is taken on.
    bag_weight : float
        The bag's share of the whole loss.
    subtyping : bool
        Whether the most attended instances are also taught to be not of the other class, as the paper has it for
        classes that exclude each other.

    References
    ----------
    Lu, Williamson, Chen, Chen, Barbieri & Mahmood, "Data-efficient and weakly supervised computational pathology on
    whole-slide images", 2021.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> CLAM().fit(bags, y).score(new, truth) > 0.8
    True
    """

    n_sampled: Count = 8
    bag_weight: Annotated[float, Field(gt=0, le=1)] = 0.7
    subtyping: bool = False
    dropout: Dropout = 0.25
    min_steps: Annotated[int, Field(ge=0)] = 600  # the instance loss holds the attention where it first was

    def _architecture(self, shape: tuple[int, int], embedding: Module, width: int) -> Module:
        from torchmil import models

        return models.CLAM_SB(shape, att_dim=self.hidden // 2, k_sample=self.n_sampled, gated=True, feat_ext=embedding)

    def _losses(self, network: Module, values: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        embedded = network.feat_ext(values)
        attention = attention_logits(network.pool, embedded)
        logits = attended(attention, network.classifier(embedded), mask)[:, 0]
        clustering = self._clustering_losses(network, attention[..., 0], embedded, mask, labels)
        return self.bag_weight * cross_entropy(logits, labels) + (1 - self.bag_weight) * clustering

    def _clustering_losses(
        self, network: Module, attention: Tensor, embedded: Tensor, mask: Tensor, labels: Tensor
    ) -> Tensor:
        """Each bag's instance loss.

        torchmil 1.0.2's loops over the bags, ignores the mask, and pairs every instance's scores with every label.
        """
        import torch

        count, bags = min(self.n_sampled, mask.shape[1]), torch.arange(len(mask), device=mask.device)[:, None]
        ends = [(sign * attention).masked_fill(~mask, -inf).topk(count).indices for sign in (1, -1)]
        chosen = embedded[bags, torch.cat(ends, dim=1)]
        negative, positive = (classifier(chosen).diff(dim=2)[..., 0] for classifier in network.inst_classifiers)
        own, other = (torch.where(labels[:, None] == label, positive, negative) for label in (1, 0))
        hinge = torch.nn.functional.softplus  # with two classes, the smooth SVM loss is softplus(1 - margin)
        losses = (hinge(1 - own[:, :count]) + hinge(1 + own[:, count:])) / 2
        if self.subtyping:
            losses = (losses + hinge(1 + other[:, :count])) / 2
        return (losses * mask[:, :count]).sum(dim=1) / mask[:, :count].sum(dim=1)


class TransMIL(Network):
    """Two layers of self-attention among a bag's instances, read out through a class token.

    It needs the extra `deep`. An instance's score is the class token's attention to it, times the bag's size.
    Instances are put in an order that depends only on their values, so the position encoding sees no layout.

    Parameters
    ----------
    exact : bool
        Whether attention is exact: the class token's last always, and the first layer's in bags of up to 1,024
        instances. Otherwise it goes through 16 Nyström landmarks. Each is the mean of many instances, which hides a
        rare witness.

    References
    ----------
    Shao, Bian, Chen, Wang, Zhang, Ji & Zhang, "TransMIL: transformer based correlated multiple instance learning for
    whole slide image classification", 2021.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> TransMIL(max_epochs=10).fit(bags, y).score(new, truth) > 0.8
    True
    """

    hidden: Annotated[int, Field(ge=_HEADS, le=16384, multiple_of=_HEADS)] = 64
    max_instances: Count | None = None  # a sample would have another layout, and another kind of attention
    exact: bool = True

    def _architecture(self, shape: tuple[int, int], embedding: Module, width: int) -> Module:
        from torchmil import models

        return models.TransMIL(shape, self.hidden, n_heads=_HEADS, n_landmarks=_NYSTROM_LANDMARKS, feat_ext=embedding)

    def _tokens(self, network: Module, values: Tensor) -> Tensor:
        """The class token and the instances, after the first layer and the position encoding.

        There is no mask: the paper too pads a bag with its own instances, to a square number.
        """
        import torch
        from torch.nn.functional import conv2d, pad, scaled_dot_product_attention

        embedded, side = network.feat_ext(values), ceil(sqrt(values.shape[1]))
        first = network.cls_token.expand(len(values), -1, -1)
        tokens, layer = torch.cat([first, embedded, embedded[:, : side**2 - values.shape[1]]], dim=1), network.layers[0]
        if side**2 > _MAX_EXACT:
            tokens = layer(tokens)
        else:
            projected = layer.att_module.qkv_nn(layer.norm1(tokens)).unflatten(2, (3, _HEADS, -1))
            tokens = tokens + scaled_dot_product_attention(*projected.permute(2, 0, 3, 1, 4)).transpose(1, 2).flatten(2)
        # The encoding sums convolutions of 7, 5 and 3 a side, which is one convolution by the sum of their kernels.
        layers = network.pos_layer.proj, network.pos_layer.proj1, network.pos_layer.proj2
        kernel = sum(pad(layer.weight, [margin] * 4) for margin, layer in enumerate(layers))
        grid = tokens[:, 1:].unflatten(1, (side, side)).permute(0, 3, 1, 2)
        grid = grid + conv2d(grid, kernel, sum(layer.bias for layer in layers), padding=3, groups=self.hidden)
        return torch.cat([tokens[:, :1], grid.permute(0, 2, 3, 1).flatten(1, 2)], dim=1)

    def _read_out(self, network: Module, values: Tensor) -> tuple[Tensor, Tensor]:
        """Each bag's logit, and the class token's exact attention as (bags, tokens, heads)."""
        tokens, layer = self._tokens(network, values), network.layers[1]
        normalised = layer.norm1(tokens)
        queries, keys, contents = layer.att_module.qkv_nn.weight.unflatten(0, (3, _HEADS, -1))
        # With one query, it is far cheaper to take it back through the keys' weights than to project each token.
        query = (queries * normalised[:, :1, None]).sum(dim=3, keepdim=True) / sqrt(queries.shape[1])
        attention = ((query * keys).sum(dim=2) @ normalised.mT).softmax(dim=2)
        update = (contents * (attention @ normalised)[:, :, None]).sum(dim=3).flatten(1)
        return network.classifier(network.norm(tokens[:, 0] + update))[:, 0], attention.mT

    def _forward(self, network: Module, values: Tensor, mask: Tensor) -> Tensor:
        return self._read_out(network, values)[0] if self.exact else network(values)

    def _attention(self, network: Module, values: Tensor, mask: Tensor) -> Tensor:
        size = values.shape[1]
        if self.exact:
            return self._read_out(network, values)[1][:, 1 : size + 1].mean(dim=2) * size
        require(4 * (_HEADS + 1) * size**2, f"TransMIL's attention among {size:,} instances")
        return network(values, return_att=True)[1] * size


class MINet(Network):
    """Three layers embed each instance, each unit's maximum over the bag is taken, and a classifier reads those.

    It needs the extra `deep`. The layers have `hidden` units, then half and a quarter as many. An instance's score is
    that of a bag which holds it alone. The paper trains by SGD for a fixed time; here it is trained as the other
    networks are.

    References
    ----------
    Wang, Yan, Tang, Bai & Liu, "Revisiting multiple instance neural networks", 2018.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> MINet(max_epochs=10).fit(bags, y).score(new, truth) > 0.8
    True
    """

    hidden: Annotated[int, Field(ge=4, le=16384)] = 256
    dropout: Dropout = 0.5
    max_instances: Count | None = None  # a sample's maxima would be lower than its bag's

    def _embedding(self, n_features: int) -> list[Module]:
        from torch import nn

        half, quarter = self.hidden // 2, self.hidden // 4
        later = [nn.Linear(self.hidden, half), nn.ReLU(), nn.Linear(half, quarter), nn.ReLU()]
        return [*super()._embedding(n_features), *later]

    def _architecture(self, shape: tuple[int, int], embedding: Module, width: int) -> Module:
        from torch import nn

        return nn.ModuleDict({"embedding": embedding, "classifier": nn.Linear(self.hidden // 4, 1)})

    def _forward(self, network: Module, values: Tensor, mask: Tensor) -> Tensor:
        # A padded row would be a second draw of its instance's dropout. No unit is below 0, so 0 leaves it out.
        return network.classifier((network.embedding(values) * mask[..., None]).max(dim=1).values)[:, 0]

    def _attention(self, network: Module, values: Tensor, mask: Tensor) -> Tensor:
        return network.classifier(network.embedding(values))
