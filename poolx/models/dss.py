"""DSS-GNN (Bevilacqua et al., 2022), on the subgraphs of a bag encoding."""

import torch
from torch import nn
from torch_geometric.data import Data
from torch_geometric.nn import global_mean_pool

from poolx.assignment import Assignment
from poolx.errors import at_least
from poolx.models.encoder import GraphEncoder
from poolx.models.layers import Layers
from poolx.models.network import Network, Output
from poolx.models.norms import Norm, norm_for
from poolx.models.readout import Readout, TypePooling
from poolx.part import mlp
from poolx.schema import Schema


class DSSGNN(Network):
    """One GIN layer runs in each subgraph, and another on the mean of each node's copies.

    Each copy then adds what the second gave its node. The readout is an MLP on each subgraph, and
    the mean of those. The data must have gone through `SubgraphBagEncoding`, whose separators
    this ignores.

    Args:
        schema: The data's features and targets.
        width: The width of all hidden features.
        layers: How many message-passing layers there are.
        dropout: The share of each layer's output that is dropped in training.
        norm: As for `GIN`.
        readout: Whether each subgraph's nodes are summed or averaged. See `TypePooling` for more.
    """

    def __init__(
        self,
        schema: Schema,
        *,
        width: int = 64,
        layers: int = 4,
        dropout: float = 0.0,
        norm: Norm | None = None,
        readout: Readout = "sum",
    ) -> None:
        super().__init__()
        self.encoder = GraphEncoder(schema, at_least("width", width, 1))
        self.within, self.across = (
            nn.ModuleList(
                Layers(1, width, dropout=dropout, norm=norm or norm_for(schema))
                for _ in range(at_least("layers", layers, 0))
            )
            for _ in range(2)
        )
        self.readout = TypePooling(width, 1, readout)
        self.head = mlp(width, width, schema.outputs)

    def forward(self, data: Data) -> Output:
        if "subgraph_id" not in data:
            raise ValueError("DSSGNN needs data with a bag encoding, such as transforms/bag.yaml")
        graph = self.encoder(data)
        own, copies = (m.nonzero()[:, 0] for m in (data.node_type == 0, data.node_type >= 2))
        whole, bag = graph.subgraph(own), graph.subgraph(copies)
        node = torch.searchsorted(whole.batch, bag.batch) + data.origin[copies]
        x = bag.x
        for within, across in zip(self.within, self.across, strict=True):
            mean = global_mean_pool(x, node, whole.num_nodes)
            shared = across(whole.with_features(mean)) - mean  # One residual term is enough.
            x = within(bag.with_features(x)) + shared.index_select(0, node)
        parts = Assignment.from_labels(data.subgraph_id[copies], bag.batch)
        h = self.readout(x, torch.zeros_like(node), parts.cluster, parts.num_clusters)
        return Output(self.head(global_mean_pool(h, parts.batch, graph.num_graphs)), {})
