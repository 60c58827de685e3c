"""The cell isomorphism network (Bodnar et al., 2021), on the cells of a cell encoding."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from poolx.errors import at_least
from poolx.models.encoder import GraphEncoder
from poolx.models.network import Network, Output
from poolx.models.norms import Norm, norm_for, normaliser
from poolx.models.readout import Readout, TypePooling
from poolx.part import mlp
from poolx.propagate import propagate
from poolx.schema import Features, Schema


class CIN(Network):
    """Each cell hears its boundary, and the cells that share a coface with it, with that coface.

    Each dimension has its own weights, and layers are residual. The data must have gone through
    a cell encoding, such as `CellularRingEncoding`, of whose edges it reads only the boundaries.

    Args:
        schema: The data's features and targets.
        width: The width of all hidden features.
        layers: How many message-passing layers there are.
        dropout: The share of each layer's output that is dropped in training.
        norm: As for `GIN`.
        readout: Whether each dimension's cells are summed or averaged. See `TypePooling` for more.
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
        self.dimensions, norm = schema.nodes.types, norm or norm_for(schema)
        if self.dimensions < 2 or schema.edges.types != 3 * (self.dimensions - 1):
            raise ValueError("CIN needs data with a cell encoding, such as transforms/rings.yaml")
        self.encoder = GraphEncoder(replace(schema, edges=Features()), at_least("width", width, 1))
        self.layers = nn.ModuleList(
            CellLayer(width, self.dimensions, norm) for _ in range(at_least("layers", layers, 0))
        )
        self.dropout = nn.Dropout(dropout)
        self.readout = TypePooling(width, self.dimensions, readout)
        self.head = mlp(width, width, schema.outputs)

    def forward(self, data: Data) -> Output:
        graph = self.encoder(data)
        dimension, order = graph.attributes["node_type"].sort(stable=True)
        counts = dimension.bincount(minlength=self.dimensions).tolist()
        place = order.argsort()  # Within its dimension, once the lower ones are taken off.
        boundaries = []
        for d in range(self.dimensions - 1):
            face, coface = place[graph.edge_index[:, graph.attributes["edge_type"] == 3 * d + 1]]
            boundaries.append((face - sum(counts[:d]), coface - sum(counts[: d + 1])))
        x = graph.x.index_select(0, order)
        for layer in self.layers:
            x = x + self.dropout(layer(x.split(counts), boundaries))
        return Output(
            self.head(self.readout(x, dimension, graph.batch[order], graph.num_graphs)), {}
        )


class CellLayer(nn.Module):
    """`merge(MLP(h + sum of the faces), MLP(h + sum of relu(W [neighbour, coface])))`."""

    def __init__(self, width: int, dimensions: int, norm: Norm) -> None:
        super().__init__()

        def block(*widths: int) -> nn.Sequential:
            steps = [(nn.Linear(w, width, bias=False), normaliser(norm, width)) for w in widths]
            return nn.Sequential(*(part for step in steps for part in (*step, nn.ReLU())))

        self.below = nn.ModuleList(block(width, width) for _ in range(dimensions))
        self.beside = nn.ModuleList(block(width, width) for _ in range(dimensions))
        self.merge = nn.ModuleList(block(2 * width) for _ in range(dimensions))
        self.neighbour = nn.ModuleList(nn.Linear(width, width) for _ in range(dimensions - 1))
        self.coface = nn.ModuleList(nn.Linear(width, width, False) for _ in range(dimensions - 1))

    def forward(self, cells: list[Tensor], boundaries: list[tuple[Tensor, Tensor]]) -> Tensor:
        """`boundaries[d]` pairs cells of dimension `d` with those of `d + 1` that they bound."""
        below, beside = list(cells), list(cells)
        for d, (face, coface) in enumerate(boundaries):
            lower, upper, pair = cells[d], cells[d + 1], torch.arange(len(face), device=face.device)
            below[d + 1] = upper + propagate(lower, face, coface, len(upper))
            term = self.neighbour[d](lower).index_select(0, face)
            term = (term + self.coface[d](upper).index_select(0, coface)).relu()
            # A face's neighbours are the coface's whole boundary less itself. Listing them would
            # take the square of the boundary's size.
            others = propagate(term, pair, coface, len(upper)).index_select(0, coface) - term
            beside[d] = lower + propagate(others, pair, face, len(lower))
        halves = [(self.below[d](below[d]), self.beside[d](beside[d])) for d in range(len(cells))]
        return torch.cat([self.merge[d](torch.cat(both, dim=1)) for d, both in enumerate(halves)])
