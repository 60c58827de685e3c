"""Batches of one fixed shape, so that a step can be recorded once and replayed."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from poolx.batches import holds_nodes
from poolx.data import Loader
from poolx.packed import Packed
from poolx.precompute import sizes_row
from poolx.structure import Array

# A random batch exceeds its mean size by this many deviations about once in 700 steps.
_DEVIATIONS = 3


class Resident:
    """A data set on a device. Each attribute ends in a blank row, and an empty graph comes last.

    Attributes that give each graph equally many rows are of one kind.
    """

    def __init__(self, graphs: Packed, device: torch.device) -> None:
        distinct = {id(ptr): ptr for ptr in graphs.ptr.values()}
        self.kinds = {key: list(distinct).index(id(ptr)) for key, ptr in graphs.ptr.items()}
        ptr = np.stack([*distinct.values()])
        self.host_sizes = np.diff(ptr, append=ptr[:, -1:])
        self.starts, self.sizes = (torch.tensor(a, device=device) for a in (ptr, self.host_sizes))
        self.values = {key: _with_blank(key, v.to(device)) for key, v in graphs.values.items()}


class Padding:
    """Gathers a loader's batches on the device, with no copy to the host.

    It pads them with empty graphs, and with one last graph that takes up all spare rows. That
    graph's indices point to its own first rows, so no message leaves it, and its targets are NaN.
    The attribute `padded` tells a network to keep it out of its batch statistics.
    """

    def __init__(self, data: Resident, loader: Loader) -> None:
        self.data, device = data, data.sizes.device
        self.empty_graph, count = len(loader.graphs), min(loader.batch_size, len(loader.ids))
        sizes = data.host_sizes[:, loader.ids]
        if loader.shuffle is None:
            most = np.add.reduceat(sizes, range(0, len(loader.ids), count), axis=1).max(axis=1)
        else:
            most = count * sizes.mean(axis=1) + _DEVIATIONS * math.sqrt(count) * sizes.std(axis=1)
        self.rows = np.ceil(most).astype(np.int64) + 1
        self._ids = torch.full((count + 1,), self.empty_graph, device=device)
        self._rows = torch.tensor(self.rows, device=device)
        self._slots = torch.arange(self.rows.max(), device=device).repeat(len(self.rows), 1)
        numbered = {key: kind + 1 for key, kind in data.kinds.items()}  # 0 stands for no rows.
        self._counted = {
            key: torch.tensor(kinds, device=device)
            for key in data.kinds
            if (kinds := sizes_row(key, numbered))
        }

    def fits(self, ids: Array) -> bool:
        return bool((self.data.host_sizes[:, ids].sum(axis=1) < self.rows).all())

    def choose(self, ids: Array) -> None:
        """Make these the graphs of the next batch."""
        filled = np.full(len(self._ids), self.empty_graph)
        filled[: len(ids)] = ids
        self._ids.copy_(torch.from_numpy(filled), non_blocking=True)

    def batch(self) -> Data:
        data, nodes = self.data, self.data.kinds["x"]
        sizes = data.sizes.index_select(1, self._ids)
        ends = sizes.cumsum(1)
        firsts = ends - sizes
        owners = torch.searchsorted(ends, self._slots, right=True).clamp(max=len(self._ids) - 1)
        shifts = data.starts.index_select(1, self._ids) - firsts
        rows = (self._slots + shifts.gather(1, owners)).minimum(data.starts[:, -1:])
        found = {}
        for key, value in data.values.items():
            kind = data.kinds[key]
            own = (kind, slice(self.rows[kind]))
            if holds_nodes(key):
                first_node = firsts[nodes].index_select(0, owners[own])
                found[key] = value.index_select(-1, rows[own]) + first_node
            else:
                found[key] = value.index_select(0, rows[own])
        for key, kinds in self._counted.items():
            spare = nn.functional.pad(self._rows - ends[:, -1], (1, 0))
            found[key][-1] = spare.index_select(0, kinds)
        found["batch"] = owners[nodes, : self.rows[nodes]]
        found["ptr"] = torch.cat([firsts[nodes], self._rows[nodes, None]])
        return Data(**found, padded=True)


def _with_blank(key: str, value: Tensor) -> Tensor:
    if holds_nodes(key):
        return nn.functional.pad(value, (0, 1))
    if key == "y":
        value = value.to(torch.promote_types(value.dtype, torch.float32))
    return torch.cat([value, value.new_full((1, *value.shape[1:]), torch.nan if key == "y" else 0)])
