"""From a data set's raw features to hidden ones."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from poolx.graph import Graph, host
from poolx.propagate import propagate, runs_on_host
from poolx.schema import NODE_FEATURES, Features, Schema, as_columns, codes_and_reals
from poolx.structure.hashing import first_and_inverse, row_hashes


class GraphEncoder(nn.Module):
    """Embeds codes and types and projects real features, for nodes and for edges.

    Nodes without features get a learned constant; edges without features get none. A node adds
    the embedded codes of the members that `member_index` lists for it.
    """

    def __init__(self, schema: Schema, width: int) -> None:
        super().__init__()
        self.nodes = FeatureEncoder(schema.nodes, width)
        self.edges = None if schema.edges == Features() else FeatureEncoder(schema.edges, width)

    def forward(self, data: Data, *, compact: bool = False) -> Graph:
        """With `compact`, each distinct edge is encoded once: see `Graph.edge_code`."""
        graph = Graph.from_data(data)
        found = graph.attributes
        values, members = [found.get(key) for key in NODE_FEATURES], found.get("member_index")
        x = self.nodes(graph.num_nodes, values, found.get("node_type"), members)
        if self.edges is None:
            return replace(graph, x=x, edge_attr=None)
        attr, types, rows, code = graph.edge_attr, found.get("edge_type"), graph.num_edges, None
        if compact and runs_on_host(x) and attr is not None and not attr.requires_grad:
            hashes = row_hashes(
                host(as_columns(attr.float() if attr.dtype == torch.bfloat16 else attr))
            )
            hashes = hashes if types is None else row_hashes(host(types), hashes)
            first, code = map(torch.from_numpy, first_and_inverse(hashes))
            attr, types, rows = attr[first], None if types is None else types[first], len(first)
        elif compact and "padded" in found and self.edges.combinations < rows:
            attr, types, code = self.edges.enumerated(rows, attr, types)
            rows = self.edges.combinations
        return replace(graph, x=x, edge_attr=self.edges(rows, [attr], types), edge_code=code)


class FeatureEncoder(nn.Module):
    """The sum of an embedding per column of codes, one of the type, and a linear map of the rest.

    The code -1 stands for no code.
    """

    def __init__(self, features: Features, width: int) -> None:
        super().__init__()
        self.features = features
        self.vocabulary = torch.tensor(features.vocabulary, dtype=torch.long)
        self.first_row = self.vocabulary.cumsum(0) - self.vocabulary
        scale = (len(self.vocabulary) + 1) ** -0.5
        self.types = nn.Parameter(torch.randn(max(features.types, 1), width) * scale)
        self.codes = None
        if features.vocabulary:
            self.codes = nn.Parameter(torch.randn(sum(features.vocabulary), width) * scale)
        self.linear = nn.Linear(features.width, width, bias=False) if features.width else None
        self.radices = [max(features.types, 1), *(size + 1 for size in features.vocabulary)]
        self.combinations: Any = math.inf if features.width else math.prod(self.radices)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        # These move as buffers do. They are none, since weight averaging would round them down.
        self.vocabulary, self.first_row = fn(self.vocabulary), fn(self.first_row)
        return super()._apply(fn, recurse)

    def forward(
        self,
        rows: int,
        values: list[Tensor | None],
        types: Tensor | None,
        members: Tensor | None = None,
    ) -> Tensor:
        codes, real = self._checked(values, types)
        row = torch.arange(rows, device=self.types.device)
        if self.features.types and types is not None:
            h = propagate(self.types, types.long(), row, rows)
        else:
            h = self.types[0].expand(rows, -1)
        if codes is not None and self.codes is not None:
            entry = (codes.clamp(min=0) + self.first_row).flatten()
            row = row.unsqueeze(1).expand_as(codes).flatten()
            own = propagate(self.codes, entry, row, rows, (codes >= 0).flatten())
            h = h + own
            if members is not None:
                h = h + propagate(own, members[0], members[1], rows)
        if real is not None and self.linear is not None:
            h = h + self.linear(real.to(h.dtype))
        return h

    def enumerated(
        self, rows: int, attr: Tensor | None, types: Tensor | None
    ) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
        """The codes and type of every combination, and which of those each row has.

        Unlike a search for the distinct rows, this gives shapes that are known beforehand.
        """
        codes, _ = self._checked([attr], types)
        number = torch.zeros(rows, dtype=torch.long, device=self.types.device)
        if self.features.types and types is not None:
            number += types
        for digit, radix in zip(
            () if codes is None else codes.t() + 1, self.radices[1:], strict=True
        ):
            number = torch.add(digit, number, alpha=radix)
        ranges = [torch.arange(radix, device=number.device) for radix in self.radices]
        every = torch.cartesian_prod(*ranges).view(self.combinations, -1)
        return every[:, 1:] - 1, every[:, 0], number

    def _checked(
        self, values: list[Tensor | None], types: Tensor | None
    ) -> tuple[Tensor | None, Tensor | None]:
        """The codes and the real features, if they and the types fit the schema."""
        codes, real = codes_and_reals(values)
        given = [0 if part is None else part.size(1) for part in (codes, real)]
        if given != [len(self.features.vocabulary), self.features.width]:
            raise ValueError(
                f"the data has {given[0]} columns of codes and {given[1]} of real features, "
                f"but the model was built for {self.features}"
            )
        if self.features.types and types is not None:
            _require(((types >= 0) & (types < self.features.types)).all(), "node or edge type")
        if codes is not None:
            _require(((codes >= -1) & (codes < self.vocabulary)).all(), "category code")
        return codes, real


class VocabularyError(ValueError):
    """The data has a code or a type that the model has no embedding for."""


def _require(known: Tensor, what: str) -> None:
    message = f"a {what} lies outside the model's vocabulary"
    if not runs_on_host(known):
        torch._assert_async(known, message)  # Reading it would wait for the GPU.
    elif not known:
        raise VocabularyError(message)
