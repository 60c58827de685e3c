"""What the encodings share: limits, features, and writing the result."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform

from poolx.batches import drop, holds_nodes, put, resized
from poolx.graph import host
from poolx.propagate import propagate
from poolx.schema import NODE_FEATURES
from poolx.structure import SIZE_LIMIT, WORK_LIMIT, Array, Limits, offsets
from poolx.transforms.inputs import Input, is_codes, one_hot

_REPLACED = ("x", "edge_index", "edge_attr", "edge_type")


class Size(NamedTuple):
    """How many nodes and directed edges each graph has after a transform."""

    nodes: Tensor
    edges: Tensor


@dataclass
class Blueprint:
    """A transformed batch without its features. An index of -1 stands for nothing.

    Attributes:
        edge_arc: The input arc whose features each edge has.
        node_parts: Tables of features, each with the row or rows that every node takes.
        codes: Further columns of codes for the nodes, with their vocabulary sizes.
        members: Pairs `(part, whole)` of nodes, where the whole adds the part's features; and
            each graph's first pair.
        extras: Attributes with one row per node.
    """

    node_type: Array
    edge_index: Array
    edge_type: Array
    edge_arc: Array
    node_parts: list[tuple[Array | None, Array]]
    codes: tuple[Array, list[int]] | None = None
    members: tuple[Array, Array] | None = None
    extras: dict[str, Array] = field(default_factory=dict)


class Plan(NamedTuple):
    """Each graph's numbers of nodes and edges, and how to go on from there."""

    nodes: Array
    edges: Array
    build: Callable[[], Blueprint]


class Encoding(BaseTransform, ABC):
    """Turns a `Data` or a whole `Batch` into graphs with `node_type` and `edge_type`.

    Real features come out after a one-hot type. Category codes stay integers, with -1 for none.
    If the nodes get both, the codes are in `x_codes`. Other attributes pass through as they are,
    so those of nodes stay aligned with the input's nodes, which `origin` points to.

    Args:
        node_vocabulary: The number of codes in each column of `x`, to get one-hot counts.
        edge_vocabulary: The same for `edge_attr`.
        size_limit: The most nodes plus edges that one graph may get.
        work_limit: The most search steps for one graph.

    Attributes:
        invariant: Whether relabelling the input only relabels the result.
    """

    takes_batches = True
    invariant = True
    num_node_types: int
    num_edge_types: int
    _consumed: tuple[str, ...] = ()

    def __init__(
        self,
        *,
        node_vocabulary: Sequence[int] | None = None,
        edge_vocabulary: Sequence[int] | None = None,
        size_limit: int = SIZE_LIMIT,
        work_limit: int = WORK_LIMIT,
    ) -> None:
        self.node_vocabulary, self.edge_vocabulary = node_vocabulary, edge_vocabulary
        self.limits = Limits(size_limit, work_limit)

    @abstractmethod
    def plan(self, graphs: Input) -> Plan: ...

    def size(self, data: Data) -> Size:
        """The size of each graph's result, without building it."""
        sizes = self.plan(Input(data))[:2]
        return Size(*(torch.from_numpy(np.minimum(v, 2**61).astype(np.int64)) for v in sizes))

    def __call__(self, data: Data) -> Data:
        return self.forward(data)  # It copies anyway.

    def forward(self, data: Data) -> Data:
        graphs = Input(data, self.node_vocabulary, self.edge_vocabulary)
        for key in graphs.found.keys() - {*_REPLACED, *self._consumed}:
            if holds_nodes(key) or key.startswith("edge_") or key in NODE_FEATURES:
                raise ValueError(
                    f"{type(self).__name__} cannot carry {key!r} over to the new nodes and edges: "
                    "add it afterwards, delete it, or make it part of x or edge_attr"
                )
        nodes, edges, build = self.plan(graphs)
        self.limits.check_size(nodes + edges, "nodes and edges")
        node_ptr, edge_ptr = (offsets(sizes.astype(np.int64)) for sizes in (nodes, edges))
        blueprint = build()
        per_node = self._node_features(blueprint) | {"node_type": blueprint.node_type}
        per_edge = {
            "edge_index": blueprint.edge_index,
            "edge_attr": self._edge_features(blueprint, graphs.arc_table),
            "edge_type": blueprint.edge_type,
        }
        columns = {key: (v, node_ptr) for key, v in (per_node | blueprint.extras).items()}
        columns |= {key: (v, edge_ptr) for key, v in per_edge.items()}
        if blueprint.members is not None and ("x_codes" in per_node or is_codes(per_node["x"])):
            columns["member_index"] = blueprint.members
        out = resized(data, node_ptr)
        for key in self._consumed:
            drop(out, key)
        device = graphs.device
        put(
            out, {k: (torch.from_numpy(v).to(device), p) for k, (v, p) in columns.items()}, node_ptr
        )
        return out

    def _node_features(self, blueprint: Blueprint) -> dict[str, Array]:
        parts = [_rows(table, index) for table, index in blueprint.node_parts if table is not None]
        codes = [part for part in parts if is_codes(part)]
        reals = [part for part in parts if not is_codes(part)]
        if codes and not reals:
            return {"x": _joined(codes + ([blueprint.codes[0]] if blueprint.codes else []))}
        if blueprint.members is not None:
            reals = [_with_members(part, blueprint.members[0]) for part in reals]
        if blueprint.codes is not None:
            reals.append(one_hot(*blueprint.codes, "a tuple or cell"))
        x = _joined([_types(blueprint.node_type, self.num_node_types), *reals])
        return {"x": x, "x_codes": _joined(codes)} if codes else {"x": x}

    def _edge_features(self, blueprint: Blueprint, table: Array | None) -> Array:
        parts = [] if table is None else [_rows(table, blueprint.edge_arc)]
        if parts and is_codes(parts[0]):
            return parts[0]
        return _joined([_types(blueprint.edge_type, self.num_edge_types), *parts])

    def __repr__(self) -> str:
        hidden = ("limits", "num_node_types", "num_edge_types", "invariant")
        options = (f"{k}={v!r}" for k, v in vars(self).items() if k not in hidden and v is not None)
        return f"{type(self).__name__}({', '.join(options)})"


def _rows(table: Array, index: Array) -> Array:
    width = table.shape[1] * (index.shape[1] if index.ndim == 2 else 1)
    return table.take(index, axis=0).reshape(len(index), width)


def _types(types: Array, count: int) -> Array:
    return np.eye(count, dtype=np.float32).take(types, axis=0)


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def _with_members(values: Array, members: Array) -> Array:
    """Summing in float64 keeps float32 results free of the members' order."""
    part, whole = torch.from_numpy(members)
    sums = propagate(torch.from_numpy(values).double(), part, whole, len(values))
    return values + host(sums).astype(values.dtype)
