"""The exact reading of an architecture: its own transform and pools, with hashes for MLPs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch

from poolx import hierarchy
from poolx.chunked import Transform
from poolx.errors import at_least
from poolx.graph import Graph, host
from poolx.hierarchy import Level
from poolx.packed import Graphs
from poolx.pool import Pool, Pooled
from poolx.schema import NODE_FEATURES, POSITIONS, as_columns
from poolx.structure import SIZE_LIMIT, WORK_LIMIT, Array
from poolx.structure.hashing import combine, multisets, row_hashes
from poolx.transforms import Encoding
from poolx.wl.exact_pool import ExactPool, column
from poolx.wl.refinement import Test, histograms, refine

Pools = Sequence[Level | Pool | str]

# The width that named methods are built for.
_WIDTH = 16


class Pipeline(Test):
    """Transform, refine by 1-WL, then pool and refine level by level; read out every level.

    With no transform and no pools, this is 1-WL. Like a network, it sends messages along the
    edges as they are listed, and `edge_weight` multiplies them.

    Args:
        transform: Any PyG transform.
        pools: Pools that follow one another, names of methods, or `Level`s for branches and for
            messages between levels. A `Level` with `layers=0` is not refined.
        rounds: The rounds of refinement: one number, or one for the input and one per level.
            None refines until the colouring is stable.
        seed: The seed of the random scores that stand for learned ones.
        work_limit: The most steps to refine one graph. The default grows in proportion if the
            transform's `size_limit` was raised.
    """

    def __init__(
        self,
        transform: Transform | None = None,
        pools: Pools = (),
        *,
        rounds: int | Sequence[int | None] | None = None,
        seed: int = 0,
        work_limit: int | None = None,
    ) -> None:
        if work_limit is None:
            admitted = transform.limits.size if isinstance(transform, Encoding) else 0
            work_limit = WORK_LIMIT * max(admitted // SIZE_LIMIT, 1)
        super().__init__(work_limit=work_limit)
        self.transform, self.steps = transform, hierarchy.plan(pools, _WIDTH)
        self.pools = [ExactPool(step.pool, seed + i) for i, step in enumerate(self.steps)]
        each = rounds if isinstance(rounds, Sequence) else [rounds] * (len(self.steps) + 1)
        if len(each) != len(self.steps) + 1:
            raise ValueError(f"rounds needs {len(self.steps) + 1} entries, not {len(each)}")
        self.depths = [None if count is None else at_least("rounds", count, 0) for count in each]

    def of_batch(self, batch: Batch) -> Array:
        return combine(*map(histogram, self.levels(batch)))

    def levels(self, batch: Batch) -> list[Graph]:
        """Every level, the input first, with its final colours as `x`."""
        return hierarchy.run(_coloured(batch), self.steps, self)

    def pool(self, level: int, source: Graph) -> Pooled:
        pooled = self.pools[level - 1](source)
        if not self.steps[level - 1].level.embed_size:
            return pooled
        sized = combine(host(pooled.x)[:, 0], host(pooled.assignment.sizes))
        return pooled.with_features(column(sized))

    def refine(self, level: int, graph: Graph) -> Tensor:
        graph = graph.expanded()
        (source, target), owner = host(graph.edge_index), host(graph.batch)
        label = None if graph.edge_attr is None else host(graph.edge_attr)[:, 0]
        weight = None if graph.edge_weight is None else host(graph.edge_weight.float())
        load = 1 + np.bincount(target, minlength=len(owner))
        cost = np.bincount(owner, load, graph.num_graphs)

        def step(colours: Array, _: Array) -> Array:
            return combine(colours, multisets(colours, source, target, len(owner), label, weight))

        colours = host(graph.x)[:, 0]
        return column(refine(colours, step, owner, cost, self.depths[level], self.limits))

    def tags(self, level: int) -> Tensor:
        return column(combine(np.arange(3), level))


def fingerprint(
    graphs: Graphs, transform: Transform | None = None, pools: Pools = (), **options: Any
) -> Tensor:
    """One int64 per graph, equal for graphs that the architecture cannot tell apart.

    Args:
        graphs: A list of `Data` or networkx graphs, a `Batch`, or a PyG data set.
        transform: See `Pipeline`, as for `pools` and `options`.
    """
    return Pipeline(transform, pools, **options)(graphs)


def distinguishes(
    g: object, h: object, transform: Transform | None = None, pools: Pools = (), **options: Any
) -> bool:
    """Whether the architecture can tell two graphs apart.

    Examples:
        >>> from poolx.families import cycles
        >>> pair = cycles(6), cycles(3, 3)
        >>> distinguishes(*pair), distinguishes(*pair, pools=["cycle"])
        (False, True)
    """
    return Pipeline(transform, pools, **options).distinguishes(g, h)


def histogram(level: Graph) -> Array:
    """The hash of each graph's multiset of colours."""
    return histograms(host(level.x)[:, 0], host(level.batch), level.num_graphs)


def _coloured(batch: Batch) -> Graph:
    """The graph with a hash of everything that `GraphEncoder` would read."""
    graph = Graph.from_data(batch)
    found = graph.attributes
    for key in found.keys() & POSITIONS:
        raise ValueError(f"{key} has no exact reading: its rounding tells isomorphic graphs apart")
    colours = _labels(graph.num_nodes, found, *NODE_FEATURES, "node_type")
    if "member_index" in found:
        part, whole = host(found["member_index"])
        colours = combine(colours, multisets(colours, part, whole, len(colours)))
    label = None
    if "edge_attr" in found or "edge_type" in found:
        label = column(_labels(graph.num_edges, found, "edge_attr", "edge_type"))
    return replace(graph, x=column(colours), edge_attr=label)


def _labels(rows: int, found: Any, *keys: str) -> Array:
    hashes = np.zeros(rows, np.int64)
    for values in (as_columns(found[key]) for key in keys if key in found):
        hashes = row_hashes(
            host(values.float() if values.dtype == torch.bfloat16 else values), hashes
        )
    return hashes
