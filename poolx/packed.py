"""A whole data set in flat arrays, from which a batch is a few gathers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch, Data, InMemoryDataset
from torch_geometric.utils import from_networkx

from poolx.batches import holds_nodes, new_batch, node_offsets, offsets_of, put
from poolx.graph import attributes_of, edge_indices, host
from poolx.structure import Array, bucket, check_edges, offsets, owners
from poolx.structure.arrays import ranges

_OF_EDGES = ("edge_index", "edge_attr", "edge_weight", "edge_type")


@dataclass(frozen=True)
class Packed:
    """The tensors of many graphs, joined as PyG joins them, with indices local to each graph.

    Attributes:
        values: The tensors by name. `x` is always there, if only with width 0.
        ptr: For each name, where each graph's share starts.
    """

    values: dict[str, Tensor]
    ptr: dict[str, Array]

    def __post_init__(self) -> None:
        # Equal offsets become one object, so that a batch works out each set of rows once.
        distinct: dict[bytes, Array] = {}
        for key, ptr in self.ptr.items():
            self.ptr[key] = distinct.setdefault(ptr.tobytes(), ptr)

    @staticmethod
    def of(graphs: "Graphs") -> "Packed":
        """Pack a PyG data set, a `Batch`, or `Data` or networkx graphs, alone or in a list.

        Attributes other than tensors and numbers are left out.
        """
        if isinstance(graphs, Packed):
            return graphs
        if isinstance(graphs, Data) and "batch" in graphs:
            return Packed.from_batch(graphs)
        if isinstance(graphs, InMemoryDataset) and _is_collated(graphs):
            ptr = {key: host(ptr) for key, ptr in graphs.slices.items() if isinstance(ptr, Tensor)}
            packed = Packed._from_tensors({key: graphs._data[key] for key in ptr}, ptr)
            if graphs._indices is None:
                return packed
            return Packed.from_batch(packed.batch(np.array(graphs.indices(), np.int64)))
        single = isinstance(graphs, Data) or hasattr(graphs, "adjacency")
        return Packed._from_rows([_tensors(graph) for graph in ([graphs] if single else graphs)])

    @staticmethod
    def from_batch(batch: Batch) -> "Packed":
        node_ptr = node_offsets(batch)
        values, ptr = _shares(batch, node_ptr)
        for key in filter(holds_nodes, ptr):
            first = torch.from_numpy(node_ptr[:-1].repeat(np.diff(ptr[key])))
            values[key] = values[key] - first
        if "x" not in values:
            values["x"], ptr["x"] = torch.empty(node_ptr[-1], 0), node_ptr
        return Packed._from_tensors(values, ptr)

    @staticmethod
    def _from_rows(rows: list[dict[str, Tensor]]) -> "Packed":
        if not rows:
            raise ValueError("there are no graphs")
        values, ptr = {}, {}
        for key in dict.fromkeys(key for row in rows for key in row):
            try:
                column = [row[key] for row in rows]
                values[key] = torch.cat(column, _dim(key))
            except KeyError:
                number = next(number for number, row in enumerate(rows) if key not in row)
                raise ValueError(f"graph {number} has no {key}, but others do") from None
            except RuntimeError as error:
                raise ValueError(f"the graphs' {key} do not fit together: {error}") from None
            dim = _dim(key)
            ptr[key] = offsets(np.array([value.shape[dim] for value in column]))
        return Packed._from_tensors(values, ptr)

    @staticmethod
    def _from_tensors(values: dict[str, Any], ptr: dict[str, Array]) -> "Packed":
        values = {key: value.cpu() for key, value in values.items() if isinstance(value, Tensor)}
        edges = values.get("edge_index", torch.empty(2, 0, dtype=torch.long))
        values["edge_index"] = edges = edge_indices(edges)
        ptr = {"edge_index": np.zeros_like(ptr["x"])} | ptr
        # Joined to others, an index past a graph's last node would point into the next graph.
        sizes = np.diff(ptr["x"]).repeat(np.diff(ptr["edge_index"]))
        if (outside := (host(edges) < 0) | (host(edges) >= sizes)).any():
            edge = outside.any(axis=0).argmax()
            graph = np.searchsorted(ptr["edge_index"], edge, side="right") - 1
            raise ValueError(
                f"graph {graph} has {sizes[edge]} nodes, so its edge {edges[:, edge].tolist()} "
                "is out of range"
            )
        return Packed(values, {key: ptr[key] for key in values})

    @staticmethod
    def concat(parts: Sequence["Packed"]) -> "Packed":
        values, ptr = {}, {}
        for key in parts[0].values:
            values[key] = _joined([part.values[key] for part in parts], _dim(key))
            ptr[key] = offsets(np.concatenate([np.diff(part.ptr[key]) for part in parts]))
        return Packed(values, ptr)

    def __len__(self) -> int:
        return len(self.ptr["x"]) - 1

    @property
    def nbytes(self) -> int:
        return sum(value.nbytes for value in self.values.values())

    def batch(self, graphs: Array | None = None) -> Batch:
        """These graphs, or all, as `Batch.from_data_list` would join them."""
        graphs = np.arange(len(self)) if graphs is None else graphs
        shares: dict[int, tuple[Tensor, Array, Array]] = {}
        for ptr in self.ptr.values():
            if id(ptr) not in shares:
                sizes = ptr[graphs + 1] - ptr[graphs]
                rows = torch.from_numpy(ranges(ptr[graphs], sizes))
                shares[id(ptr)] = rows, offsets(sizes), sizes
        node_ptr = shares[id(self.ptr["x"])][1]
        columns = {}
        for key, value in self.values.items():
            rows, ptr, sizes = shares[id(self.ptr[key])]
            if holds_nodes(key):
                first = torch.from_numpy(node_ptr[:-1].repeat(sizes))
                value = value.gather(-1, rows.expand(*value.shape[:-1], -1)) + first
            else:
                value = value.index_select(0, rows)
            columns[key] = value, ptr
        batch = new_batch(node_ptr)
        put(batch, columns, node_ptr)
        return batch

    def state(self) -> dict[str, dict[str, Tensor]]:
        """Plain tensors, for `torch.save`."""
        return {"values": self.values, "ptr": {k: torch.from_numpy(v) for k, v in self.ptr.items()}}

    @staticmethod
    def from_state(state: dict[str, dict[str, Tensor]]) -> "Packed":
        return Packed(state["values"], {key: host(ptr) for key, ptr in state["ptr"].items()})


Graphs = Packed | Iterable[Any]


def _shares(batch: Batch, node_ptr: Array) -> tuple[dict[str, Any], dict[str, Array]]:
    """A batch's tensors and each graph's share, also of those set or replaced after batching."""
    values = {k: v.cpu() for k, v in attributes_of(batch).items() if isinstance(v, Tensor)}
    edges = host(edge_indices(values.setdefault("edge_index", torch.empty(2, 0).long())))
    check_edges(edges, node_ptr)
    edge_ptr, order = bucket(owners(node_ptr)[edges[0]], len(node_ptr) - 1)
    grouped, recorded, ptr = (order[1:] > order[:-1]).all(), offsets_of(batch), {}
    for key, value in values.items():
        rows = value.size(_dim(key)) if value.dim() else None
        if key in _OF_EDGES and rows == len(order):
            ptr[key] = edge_ptr
            values[key] = value if grouped else value.index_select(_dim(key), torch.tensor(order))
        elif key in recorded and rows == recorded[key][-1]:
            ptr[key] = recorded[key]
        elif key not in ("batch", "ptr") and not holds_nodes(key) and rows == node_ptr[-1]:
            ptr[key] = node_ptr
        elif key in (*recorded, *_OF_EDGES, "x"):
            raise ValueError(f"{key} has shape {list(value.shape)}, which does not fit the batch")
    return {key: values[key] for key in ptr}, ptr


def _tensors(graph: Any) -> dict[str, Tensor]:
    """One graph's tensors, with `x` even if it has no features."""
    if not isinstance(graph, Data):
        if not hasattr(graph, "adjacency"):
            raise TypeError(f"a graph must be a PyG Data or a networkx graph, not {graph!r}")
        graph = from_networkx(graph)
    row = {}
    for key, value in attributes_of(graph).items():
        if isinstance(value, Tensor):
            row[key] = value if value.dim() else value.unsqueeze(0)
        elif isinstance(value, int | float | np.number | np.ndarray) and key != "num_nodes":
            row[key] = torch.atleast_1d(torch.as_tensor(value))
    if "x" not in row:
        row["x"] = torch.empty(graph.num_nodes or 0, 0)
    if "edge_index" not in row:
        row["edge_index"] = torch.empty(2, 0, dtype=torch.long)
    return row


def _joined(parts: list[Tensor], dim: int) -> Tensor:
    # NumPy asks the system for huge pages, which fill several times faster than torch's.
    if parts[0].dtype == torch.bfloat16:
        return torch.cat(parts, dim)
    return torch.from_numpy(np.concatenate([host(part) for part in parts], dim))


def _dim(key: str) -> int:
    return -1 if holds_nodes(key) else 0


def _is_collated(graphs: InMemoryDataset) -> bool:
    """Whether this is a PyG data set whose storage can be taken as it is."""
    return (
        type(graphs).get is InMemoryDataset.get
        and type(graphs._data) is Data
        and graphs.transform is None
        and "x" in (graphs.slices or {})
    )
