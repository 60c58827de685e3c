"""A network built from a list of pooling levels."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.nn import MessagePassing

from poolx import hierarchy
from poolx.errors import at_least
from poolx.graph import Graph, attributes_of
from poolx.hierarchy import Level
from poolx.models.encoder import GraphEncoder
from poolx.models.layers import Layers
from poolx.models.network import Network, Output, ignores_filler, summed_losses
from poolx.models.norms import Norm, norm_for
from poolx.models.readout import Readout, TypePooling
from poolx.part import mlp
from poolx.pool import Pool, Pooled, Structure
from poolx.precompute import Precompute
from poolx.schema import Schema

# Clusters with more nodes than this share one embedding of their size.
_LARGEST_SIZE = 31


class Hierarchical(Network):
    """Message passing on the input and on each pooled level, and a readout over all of them.

    Args:
        schema: The data's features and targets.
        levels: The pooled levels, as `Level`s, pools or names of methods.
        width: The width of all hidden features.
        layers: How many message-passing layers come before the first pooling.
        conv: `"gin"`, `"gin+"`, or a PyG convolution as a class or by name, such as `"GATv2Conv"`.
        conv_options: Further arguments of the convolution.
        dropout: The share of each layer's output that is dropped in training.
        norm: Normalise each node over its features, or each feature over the batch. If absent,
            the latter, unless all nodes have the same features.
        readout: Whether each level's nodes are summed or averaged. See `TypePooling` for more.
        type_pooling: Read out each `node_type` of the input by itself, as each level is.
    """

    precompute: Precompute

    def __init__(
        self,
        schema: Schema,
        levels: Sequence[Level | Pool | str] = (),
        *,
        width: int = 64,
        layers: int = 2,
        conv: str | type[MessagePassing] = "gin",
        conv_options: dict[str, Any] | None = None,
        dropout: float = 0.0,
        norm: Norm | None = None,
        readout: Readout = "sum",
        type_pooling: bool = True,
    ) -> None:
        super().__init__()
        norm = norm or norm_for(schema)
        self.steps = steps = hierarchy.plan(levels, at_least("width", width, 1))
        self.precompute = Precompute([step.settled for step in steps])
        self.encoder = GraphEncoder(schema, width)
        self.pools = nn.ModuleList(step.pool for step in steps)
        self.layers = nn.ModuleList(
            Layers(count, width, conv, conv_options, dropout, norm)
            for count in (layers, *(step.level.layers for step in steps))
        )
        self.tags, self.sizes = nn.ParameterDict(), nn.ModuleDict()
        for level, step in enumerate(steps, 1):
            if step.level.exchange:
                self.tags[str(level)] = nn.Parameter(torch.randn(3, width))
            if step.level.embed_size:
                self.sizes[str(level)] = nn.Embedding(_LARGEST_SIZE + 1, width)
        self.input_types = max(schema.nodes.types, 1) if type_pooling else 1
        self.readout = TypePooling(width, self.input_types + len(steps), readout)
        self.head = mlp(width, width, schema.outputs)

    @property
    def takes_padding(self) -> bool:
        selecting = {part for step in self.steps for part in step.pool.select.modules()}
        parts = (part for part in self.modules() if part not in selecting)
        return all(self.precompute.names) and all(map(ignores_filler, parts))

    @property
    def depths(self) -> list[int]:
        """The number of message-passing layers that follow each level, the input first."""
        return [len(layers.convs) for layers in self.layers if isinstance(layers, Layers)]

    def levels(self, data: Data) -> list[Graph]:
        """Every level with its final features, the input first."""
        return [graph.expanded() for graph in self._levels(data)]

    def _levels(self, data: Data) -> list[Graph]:
        reading = _Neural(self, self.precompute.structures(data), "padded" in attributes_of(data))
        return hierarchy.run(self.encoder(data, compact=True), self.steps, reading)

    def forward(self, data: Data) -> Output:
        graphs = self._levels(data)
        types = [
            torch.full_like(graph.batch, self.input_types - 1 + level)
            for level, graph in enumerate(graphs)
        ]
        if self.input_types > 1:
            types[0] = graphs[0].attributes["node_type"]
        h = self.readout(
            torch.cat([graph.x for graph in graphs]),
            torch.cat(types),
            torch.cat([graph.batch for graph in graphs]),
            graphs[0].num_graphs,
        )
        return Output(self.head(h), summed_losses(graphs))


class _Neural:
    """The network's `Reading` of one batch."""

    def __init__(
        self, network: Hierarchical, structures: list[Structure | None], padded: bool
    ) -> None:
        self.network, self.structures, self.padded = network, structures, padded

    def pool(self, level: int, source: Graph) -> Pooled:
        pooled = self.network.steps[level - 1].pool.coarsen(source, self.structures[level - 1])
        if pooled.x.size(1) != source.x.size(1):
            raise ValueError(
                f"level {level} has width {pooled.x.size(1)}, "
                f"but its reducer must keep the network's width of {source.x.size(1)}"
            )
        if str(level) in self.network.sizes:
            size = pooled.assignment.sizes.clamp(max=_LARGEST_SIZE)
            table: Any = self.network.sizes[str(level)].weight  # Its own backward pass is slower.
            return pooled.with_features(pooled.x + table.index_select(0, size))
        return pooled

    def refine(self, level: int, graph: Graph) -> Tensor:
        return self.network.layers[level](graph, self.padded)

    def tags(self, level: int) -> Tensor:
        return self.network.tags[str(level)]
