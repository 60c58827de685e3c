"""Writing into a PyG `Batch` so that it can still be taken apart graph by graph.

PyG keeps that knowledge in private attributes. They are touched here and nowhere else.
"""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch, Data

from poolx.graph import graph_offsets, host
from poolx.structure import Array, owners


def holds_nodes(key: str) -> bool:
    """Whether PyG reads an attribute as node indices, joined along its last dimension."""
    return "index" in key or key == "face"


def node_offsets(data: Data) -> Array:
    """Where each graph's nodes start. A `Data` is a batch of one."""
    if "ptr" in data:
        return host(data.ptr)
    if "batch" in data:
        batch = host(data.batch.long())
        return graph_offsets(batch, int(batch.max(initial=0)) + 1)
    return np.array([0, data.num_nodes or 0])


def offsets_of(data: Data) -> dict[str, Array]:
    """Where each graph's share of each attribute starts. Empty unless `data` was collated."""
    slices = getattr(data, "_slice_dict", {})
    return {key: host(ptr) for key, ptr in slices.items() if isinstance(ptr, Tensor)}


def new_batch(ptr: Array) -> Batch:
    """A batch of graphs with these node offsets and no attributes yet."""
    batch = Batch(_base_cls=Data)
    batch._num_graphs, batch._slice_dict, batch._inc_dict = len(ptr) - 1, {}, {}
    batch.batch, batch.ptr = torch.from_numpy(owners(ptr)), torch.from_numpy(ptr)
    return batch


def put(data: Data, columns: Mapping[str, tuple[Any, Array]], node_ptr: Array) -> None:
    """Set attributes, each given with the offsets of the graphs' shares."""
    for key, (value, _) in columns.items():
        data[key] = value
    if hasattr(data, "_slice_dict"):
        first_node = torch.from_numpy(node_ptr[:-1])
        nothing = torch.zeros_like(first_node)
        slices = {key: torch.from_numpy(ptr) for key, (_, ptr) in columns.items()}
        shifts = {key: first_node if holds_nodes(key) else nothing for key in columns}
        data._slice_dict, data._inc_dict = data._slice_dict | slices, data._inc_dict | shifts


def resized(data: Data, ptr: Array) -> Data:
    """A shallow copy whose graphs have these node offsets."""
    out = copy.copy(data)
    out.num_nodes = int(ptr[-1])
    if "batch" in data:
        out.batch = torch.from_numpy(owners(ptr)).to(data.batch.device)
    if "ptr" in data:
        out.ptr, out._num_nodes = torch.from_numpy(ptr).to(data.ptr.device), np.diff(ptr).tolist()
    return out


def drop(data: Data, key: str) -> None:
    if key in data:
        del data[key]
        if hasattr(data, "_slice_dict"):
            data._slice_dict = {k: v for k, v in data._slice_dict.items() if k != key}
