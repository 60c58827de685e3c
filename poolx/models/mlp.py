"""The baseline that ignores all edges."""

from dataclasses import replace

from torch import nn
from torch_geometric.data import Data
from torch_geometric.nn import global_mean_pool

from poolx.errors import at_least
from poolx.models.encoder import GraphEncoder
from poolx.models.network import Network, Output, ignores_filler
from poolx.schema import Features, Schema


class MLP(Network):
    """An MLP on the mean of the nodes' features.

    Args:
        schema: The data's features and targets.
        width: The width of all hidden features.
        layers: How many hidden layers there are.
        dropout: The share of each layer's output that is dropped in training.
    """

    def __init__(
        self, schema: Schema, *, width: int = 64, layers: int = 2, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.encoder = GraphEncoder(replace(schema, edges=Features()), at_least("width", width, 1))
        self.head = nn.Sequential()
        for _ in range(at_least("layers", layers, 0)):
            self.head.extend([nn.Linear(width, width), nn.ReLU(), nn.Dropout(dropout)])
        self.head.append(nn.Linear(width, schema.outputs))

    @property
    def takes_padding(self) -> bool:
        return all(map(ignores_filler, self.modules()))

    def forward(self, data: Data) -> Output:
        graph = self.encoder(data)
        return Output(self.head(global_mean_pool(graph.x, graph.batch, graph.num_graphs)), {})
