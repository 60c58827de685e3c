"""Whole training epochs through Lightning, beside the same architecture in stock PyG.

The baseline gets transformed and coarsened data beforehand, fused AdamW, and the better of
loading in the main process and in a worker. Each data set is cut to a random sample, and
the fastest epoch after the first counts. Set-up is poolx's, from the loaded sample to its first
step, with a cold cache.

    python benchmarks/training.py [--quick] [--json]
"""

import argparse
import contextlib
import functools
import json
import logging
import os
import statistics
import sys
import tempfile
import time
import warnings
from unittest import mock

import numpy as np
import torch
from common import peak_memory, print_table, source_of
from lightning import Trainer
from lightning.pytorch.callbacks import Timer
from stock import Coarsened, Stock
from torch_geometric.loader import DataLoader

import poolx
from poolx import Graph, Level, transforms
from poolx.data import GraphData, Packed
from poolx.models import Hierarchical
from poolx.training import GraphModule

WIDTH = 64
# A transform, a pooling method, and by how much less data keeps the epochs about as long.
PIPELINES = {
    "GIN": (None, None, 1),
    "ring encoding": (transforms.CellularRingEncoding(6), None, 3),
    "bag encoding": (transforms.SubgraphBagEncoding("ego", 3), None, 12),
    "ring pooling": (None, "cycle", 2),
    "top-k pooling": (None, "topk", 1),
}
OPTIONS = {"cycle": {"max_size": 6}, "topk": {}}
DATA = {"ZINC": (3840, 64), "molhiv": (3840, 64), "DD": (240, 8)}  # Graphs, and the batch size.


class Clock(Timer):
    """A `Timer`, since a callback of an unknown kind keeps steps from being replayed."""

    def __init__(self):
        super().__init__()
        self.starts, self.seconds = [], []

    def on_train_epoch_start(self, *_):
        self.starts.append(time.perf_counter())

    def on_train_epoch_end(self, *_):
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        self.seconds.append(time.perf_counter() - self.starts[-1])


def train(module, data, epochs):
    """The clock of a run, and its peak memory."""
    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar"), False)
    clock, options = Clock(), {"devices": 1, "limit_val_batches": 0, "enable_model_summary": False}
    trainer = Trainer(max_epochs=epochs, callbacks=[clock], **options, **quiet)
    return clock, peak_memory(lambda: trainer.fit(module, data))


def coarsened(data, pool):
    graph = Graph.from_data(data)
    assignment = pool.assign(graph)
    links = pool.connect.link(graph, assignment)
    out = Coarsened(**data.to_dict(), cluster_size=assignment.sizes, coarse_index=links.edge_index)
    out.assign_index = torch.stack([assignment.node, assignment.cluster])
    if links.edge is not None:
        out.term_index = torch.stack([links.edge, links.pooled])
    return out


def measure(pipeline, dataset, graphs, options):
    (transform, method, thinning), (count, batch_size) = PIPELINES[pipeline], DATA[dataset]
    count = max(count // thinning // (4 if options.quick else 1), 2 * batch_size) * 10 // 8
    sample = graphs.batch(np.random.default_rng(0).choice(len(graphs), count, replace=False))
    layers, epochs = [3, 2] if method else [4], 2 if options.quick else 3
    levels = [Level(method, layers[1], options=OPTIONS[method])] if method else []
    network = functools.partial(
        Hierarchical, levels=levels, width=WIDTH, layers=layers[0], norm="batch"
    )

    with tempfile.TemporaryDirectory() as cold, mock.patch.dict(os.environ, POOLX_DATA=cold):
        start = time.perf_counter()
        data = GraphData(Packed.from_batch(sample), transform, batch_size)
        ours, our_peak = train(GraphModule(network, data.schema), data, epochs)
        listed = data.graphs.batch(data.ids["train"].numpy()).to_data_list()

    for graph in listed:  # The baseline is spared what it does not read.
        for key in {"origin", "subgraph_id"} & set(graph.keys()):
            del graph[key]
    if method == "cycle":
        pool = poolx.get_pool(method, WIDTH, **OPTIONS[method])
        listed = [coarsened(graph, pool) for graph in listed]
    runs = []
    for workers in [0] if options.quick else [0, 1, 4, 8][: 2 + (os.cpu_count() > 4) * 2]:
        loader = DataLoader(
            listed, batch_size, True, num_workers=workers, persistent_workers=workers > 0
        )
        clock, peak = train(Stock(data.schema, WIDTH, layers, method), loader, epochs)
        runs.append((min(clock.seconds[1:]), peak))
    return {
        "name": f"{pipeline}, {dataset}",
        "precomputed": method != "topk",
        "graphs": len(listed),
        "poolx, s per epoch": min(ours.seconds[1:]),
        "stock, s per epoch": min(runs)[0],
        "ratio": min(runs)[0] / min(ours.seconds[1:]),
        "set-up, s": ours.starts[0] - start,
        "poolx, MB": our_peak,
        "stock, MB": min(runs)[1],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="A small sample of ZINC alone.")
    parser.add_argument("--json", action="store_true")
    options, rows = parser.parse_args(), []
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    with contextlib.redirect_stdout(sys.stderr):
        for dataset in ["ZINC"] if options.quick else DATA:
            graphs = source_of(dataset).load().graphs
            rows += [measure(pipeline, dataset, graphs, options) for pipeline in PIPELINES]
    if options.json:
        print(json.dumps(rows, indent=1))
    else:
        print_table(rows)
        print(f"Geometric mean {statistics.geometric_mean(row['ratio'] for row in rows):.2f}")


if __name__ == "__main__":
    main()
