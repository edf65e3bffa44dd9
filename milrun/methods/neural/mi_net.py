"""The method MI-Net."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from milrun.methods.neural.network import Dropout, Module, Network, Tensor


@dataclass(kw_only=True, eq=False, repr=False)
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
