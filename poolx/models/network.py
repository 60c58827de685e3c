"""What the Lightning module expects of a network."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.nn import Linear, aggr

from poolx.assignment import add_losses
from poolx.graph import Graph
from poolx.pool import Pooled
from poolx.precompute import Precompute

_ROW_BY_ROW = {
    *(nn.Dropout, nn.Embedding, nn.Linear, nn.ReLU),
    *(nn.ModuleDict, nn.ModuleList, nn.ParameterDict, nn.Sequential),
    *(aggr.MeanAggregation, aggr.SumAggregation),
}


class Output(NamedTuple):
    """One row of `values` per graph, or per node, and the pools' auxiliary losses by name."""

    values: Tensor
    losses: dict[str, Tensor]


class Network(nn.Module, ABC):
    """A module whose first argument is a `Schema`.

    Attributes:
        precompute: What to apply to a data set once, so that `forward` need not search it.
    """

    precompute: Precompute | None = None

    @property
    def takes_padding(self) -> bool:
        """Whether its shapes follow from the batch's, and it heeds the attribute `padded`."""
        return False

    @property
    def members(self) -> list["Network"]:
        """The networks that each get a loss of their own in training."""
        return [self]

    def hidden_matrices(self) -> list[Tensor]:
        """The weights of the linear maps outside `encoder` and `head`, which Muon may train."""
        return [
            module.weight
            for name, module in self.named_modules()
            if isinstance(module, nn.Linear | Linear)
            and name.partition(".")[0] not in ("encoder", "head")
            and min(module.weight.shape) > 1
        ]

    @abstractmethod
    def forward(self, data: Data) -> Output: ...


def ignores_filler(part: nn.Module) -> bool:
    """Whether a part is known to mix no graphs, and to read no value back from its device."""
    return type(part) in _ROW_BY_ROW or type(part).__module__.startswith("poolx.")


def summed_losses(graphs: Sequence[Graph]) -> dict[str, Tensor]:
    """Each auxiliary loss, summed over the levels that have it."""
    return add_losses(graph.losses for graph in graphs if isinstance(graph, Pooled))
