"""Graphs and literal references that several test files share."""

import json
import os
import random
from pathlib import Path

import networkx as nx
import pytest
import torch
from torch_geometric.data import Batch, Data

from poolx import Graph
from poolx.commands.train import run
from poolx.families import from_edges

# Read before the fixtures point POOLX_DATA at a scratch folder.
REAL_DATA = os.environ.get("POOLX_DATA")

CUDA = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
)


def real_data(part):
    if not REAL_DATA or not (Path(REAL_DATA) / part).exists():
        pytest.skip(f"needs {part} under POOLX_DATA")
    return Path(REAL_DATA) / part


def kind(value):
    """A test's id. A `repr` can hold an address, which differs between test processes."""
    return type(value).__name__


def to_data(graph, **attributes):
    graph = nx.convert_node_labels_to_integers(graph, ordering="sorted")
    return from_edges(len(graph), list(graph.edges)).update(Data(**attributes))


def to_networkx(data):
    graph = nx.empty_graph(data.num_nodes)
    graph.add_edges_from((u, v) for u, v in data.edge_index.t().tolist() if u != v)
    return graph


def random_graphs(seed, count=30, largest=12):
    rng = random.Random(seed)
    return [
        nx.gnp_random_graph(rng.randint(0, largest), rng.choice([0.1, 0.2, 0.35, 0.7]), seed=rng)
        for _ in range(count)
    ]


def to_graph(*graphs, width=1):
    """networkx graphs as one `Graph` with features of 1."""
    batch = Batch.from_data_list([to_data(g, x=torch.ones(len(g), width)) for g in graphs])
    return Graph.from_data(batch)


def clusters(assignment, graph):
    """For each graph, its clusters as sorted tuples of its own node numbers, sorted."""
    members = [[] for _ in range(assignment.num_clusters)]
    for node, cluster in zip(assignment.node.tolist(), assignment.cluster.tolist(), strict=True):
        members[cluster].append(node)
    found = [[] for _ in range(graph.num_graphs)]
    for owner, nodes in zip(assignment.batch.tolist(), members, strict=True):
        found[owner].append(tuple(sorted(int(v - graph.ptr[owner]) for v in nodes)))
    return [sorted(sets) for sets in found]


def dense_assignment(assignment):
    s = torch.zeros(assignment.num_nodes, assignment.num_clusters, dtype=assignment.weight.dtype)
    return s.index_put((assignment.node, assignment.cluster), assignment.weight, accumulate=True)


def dense_adjacency(graph, weights=None):
    weights = graph.edge_weight if weights is None else weights
    weights = torch.ones(graph.num_edges) if weights is None else weights
    a = weights.new_zeros(graph.num_nodes, graph.num_nodes)
    return a.index_put(tuple(graph.edge_index), weights, accumulate=True)


def fit(*arguments, epochs=2, folder="run"):
    """Run `poolx fit` quietly and return its results."""
    quiet = ["--trainer.enable_progress_bar=false", "--trainer.enable_model_summary=false"]
    flags = [f"--trainer.max_epochs={epochs}", f"--trainer.default_root_dir={folder}", *quiet]
    command = run("fit", [*flags, "--trainer.accelerator=cpu", *arguments])
    return json.loads((command.run.folder / "results.json").read_text())
