"""Batches of a packed data set."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from torch_geometric.data import Batch

from poolx.packed import Packed
from poolx.structure import Array


class Loader:
    """Iterates over some graphs of a packed data set. It needs no worker processes.

    With several ranks, each takes its share of every step's graphs. No graph is repeated or
    dropped, so a share may be empty.

    Args:
        graphs: The data set.
        ids: The graphs to go through.
        batch_size: Graphs per step and rank.
        shuffle: Gives the seed of each pass's order, the same on every rank.
        rank: This process's number.
        world_size: The number of processes.
    """

    def __init__(
        self,
        graphs: Packed,
        ids: Array,
        batch_size: int,
        shuffle: Callable[[], list[int]] | None = None,
        rank: int = 0,
        world_size: int = 1,
    ) -> None:
        self.graphs, self.ids, self.batch_size = graphs, ids, batch_size
        self.shuffle, self.rank, self.world_size = shuffle, rank, world_size
        self.collate: Callable[[Array], Any] = graphs.batch

    def __len__(self) -> int:
        return math.ceil(len(self.ids) / (self.batch_size * self.world_size))

    def __iter__(self) -> Iterator[Batch]:
        ids, step = self.ids, self.batch_size * self.world_size
        if self.shuffle is not None:
            ids = np.random.default_rng(self.shuffle()).permutation(ids)
        for start in range(0, len(ids), step):
            yield self.collate(ids[start : start + step][self.rank :: self.world_size].copy())
