"""Several networks of one architecture that predict together."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from poolx.assignment import add_losses
from poolx.errors import at_least
from poolx.models.network import Network, Output
from poolx.schema import Schema


class Ensemble(Network):
    """The mean of its members' values. `GraphModule` trains each on a loss of its own.

    Args:
        schema: The data's features and targets.
        network: Builds one member.
        members: How many there are.
    """

    def __init__(self, schema: Schema, network: Callable[[Schema], Network], members: int) -> None:
        super().__init__()
        count = at_least("members", members, 1)
        # A config builds its pools once, and the members must not share their weights.
        self.networks: Any = nn.ModuleList(copy.deepcopy(network(schema)) for _ in range(count))
        self.precompute = self.members[0].precompute

    @property
    def members(self) -> list[Network]:
        return list(self.networks)

    @property
    def takes_padding(self) -> bool:
        return self.members[0].takes_padding

    def hidden_matrices(self) -> list[Tensor]:
        return [matrix for member in self.members for matrix in member.hidden_matrices()]

    def forward(self, data: Data) -> Output:
        values, losses = zip(*(member(data) for member in self.members), strict=True)
        return Output(torch.stack(values).mean(dim=0), mean_losses(losses))


def build(network: Callable[[Schema], Network], schema: Schema, members: int) -> Network:
    return network(schema) if members == 1 else Ensemble(schema, network, members)


def mean_losses(parts: Sequence[dict[str, Tensor]]) -> dict[str, Tensor]:
    if len(parts) == 1:
        return parts[0]
    return {name: total / len(parts) for name, total in add_losses(parts).items()}
