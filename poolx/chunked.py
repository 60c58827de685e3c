"""Work over a whole data set, in chunks of bounded size and on all cores."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar

import numpy as np
import torch
from torch_geometric.data import Batch, Data
from torch_geometric.transforms import AddLaplacianEigenvectorPE, AddRandomWalkPE, Compose
from tqdm import tqdm

from poolx.errors import SizeLimitError
from poolx.packed import Packed
from poolx.structure import Array, offsets

Transform = Callable[[Data], Data]
Result = TypeVar("Result")

# Nodes plus edges in a chunk, before a transform and after one that can tell its size.
_INPUT_BUDGET, _OUTPUT_BUDGET = 30_000, 1_000_000


def transformed(graphs: Packed, transform: Transform) -> Packed:
    """Every graph, transformed."""
    return Packed.concat(map_chunks(Packed.from_batch, graphs, transform))


def map_chunks(
    function: Callable[[Batch], Result], graphs: Packed, transform: Transform | None = None
) -> list[Result]:
    """Call `function` on one batch of transformed graphs after another."""

    one_at_a_time = threading.Lock()

    def run(ids: Array) -> list[Result]:
        results = []
        with _numbered(ids):
            batch = graphs.batch(ids)
            size = getattr(_first(transform), "size", None)
            sizes = np.zeros_like(ids) if size is None else torch.add(*size(batch)).numpy()
        parts = _cut(np.arange(len(ids)), sizes, _OUTPUT_BUDGET)
        for part in parts:
            huge = sizes[part].max(initial=0) > 10 * _OUTPUT_BUDGET  # Two might not fit in memory.
            with _numbered(ids[part]), one_at_a_time if huge else nullcontext():
                batch = batch if len(parts) == 1 else graphs.batch(ids[part])
                results.append(function(batch if transform is None else apply(transform, batch)))
        return results

    sizes = np.diff(graphs.ptr["x"]) + np.diff(graphs.ptr["edge_index"])
    chunks = _cut(np.arange(len(graphs)), sizes, _INPUT_BUDGET)
    if len(chunks) == 1:
        return run(chunks[0])
    # The searches release the GIL. Other transforms may draw random numbers, so keep their order.
    in_parallel = transform is None or _takes_batches(transform)
    threads = ThreadPoolExecutor(torch.get_num_threads() if in_parallel else 1)
    try:
        done = tqdm(threads.map(run, chunks), "Graphs", len(chunks), False, delay=2, disable=None)
        return [result for results in done for result in results]
    finally:
        threads.shutdown(cancel_futures=True)


def apply(transform: Transform, batch: Batch) -> Batch:
    """Transform a batch: at once if the transform can, and else graph by graph."""
    if _takes_batches(transform):
        return transform(batch)
    if isinstance(transform, Compose):
        for part in transform.transforms:
            batch = apply(part, batch)
        return batch
    _refuse_rounding(transform, batch)
    graphs = []
    for number, graph in enumerate(batch.to_data_list()):
        if graph.x is not None and graph.x.numel() == 0 and graph.x.size(-1) == 0:
            graph.num_nodes, graph.x = graph.x.size(0), None  # As it was before packing.
        with _numbered(np.array([number])):
            graphs.append(transform(graph))
    return Packed.of(graphs).batch()


def _refuse_rounding(transform: object, batch: Batch) -> None:
    if (
        isinstance(transform, AddRandomWalkPE | AddLaplacianEigenvectorPE)
        and transform.attr_name is None
        and batch.x is not None
        and not batch.x.is_floating_point()
    ):
        raise ValueError(
            f"{type(transform).__name__} would round its values to join them to the codes in x: "
            "leave attr_name at its default, under which poolx's networks read them"
        )


def _takes_batches(transform: object) -> bool:
    if isinstance(transform, Compose):
        return all(map(_takes_batches, transform.transforms))
    return getattr(transform, "takes_batches", False)


def _first(transform: Any) -> Any:
    nested = isinstance(transform, Compose) and transform.transforms
    return _first(transform.transforms[0]) if nested else transform


def _cut(ids: Array, sizes: Array, budget: int) -> list[Array]:
    run = offsets(np.minimum(sizes, budget))[:-1] // budget
    return np.split(ids, np.flatnonzero(np.diff(run)) + 1)


@contextmanager
def _numbered(ids: Array) -> Iterator[None]:
    """Let a refusal name the graph by its number in the data set, not in the chunk."""
    try:
        yield
    except SizeLimitError as error:
        graph = None if error.graph is None else int(ids[error.graph])
        raise SizeLimitError(error.args[0], graph) from None
