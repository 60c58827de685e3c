import importlib
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import torch
from helpers import random_graphs, real_data, to_data
from torch.testing import assert_close
from torch_geometric.data import Batch, Data
from torch_geometric.transforms import AddRandomWalkPE, AddSelfLoops

from poolx import Pool, Precompute, data, wl
from poolx.data import GraphData, Loaded, Packed, Split
from poolx.data.cache import cached, key_of
from poolx.families import cycles
from poolx.models import GIN
from poolx.schema import Features, Schema
from poolx.transforms import CellularRingEncoding


def labelled(count=40):
    return [cycles(3 + i % 4).update(Data(y=torch.tensor([i % 4 // 3]))) for i in range(count)]


def test_a_packed_batch_equals_pygs():
    graphs = [to_data(g, x=torch.rand(len(g), 2), y=torch.rand(1, 3)) for g in random_graphs(0)]
    ids = [5, 0, 29, 5]
    expected = Batch.from_data_list([graphs[i] for i in ids]).to_dict()
    expected = {key: value for key, value in expected.items() if torch.is_tensor(value)}
    for source in (graphs, Batch.from_data_list(graphs)):
        assert_close(Packed.of(source).batch(np.array(ids)).to_dict(), expected)


def test_a_batch_that_was_changed_after_batching():
    batch = AddSelfLoops()(Batch.from_data_list([cycles(3), cycles(4)]))
    batch.x, batch.edge_attr = torch.arange(7), batch.edge_index[0].clone()
    second = Packed.of(batch).batch(np.array([1]))
    assert (second.x.tolist(), second.num_edges) == ([3, 4, 5, 6], 12)
    assert torch.equal(second.edge_attr, second.x[second.edge_index[0]])


def test_graphs_that_do_not_fit_are_named():
    with pytest.raises(ValueError, match="graph 1 has no y"):
        Packed.of([*labelled(1), cycles(3)])
    with pytest.raises(ValueError, match=r"graph 0 has 2 nodes, so its edge \[0, 2\]"):
        Packed.of([Data(edge_index=torch.tensor([[0], [2]]), num_nodes=2), cycles(3)])


def test_networkx_graphs_and_any_pyg_transform():
    graphs = [nx.cycle_graph(3 + i % 2) for i in range(20)]
    for graph in graphs:
        graph.graph["y"] = len(graph) / 2
    schema = GraphData(graphs, [AddRandomWalkPE(3, attr_name=None), CellularRingEncoding()]).schema
    assert (schema.task, schema.nodes) == ("regression", Features((), 6, 3, varied=True))
    wide = GraphData(labelled(), outputs=5, nodes=Features(types=2)).schema
    assert (wide.task, wide.outputs, wide.nodes.types) == ("multiclass", 5, 2)


def test_splits_are_seeded_disjoint_and_stratified():
    loaded = Loaded(Packed.of(labelled()))
    y, split = loaded.graphs.values["y"], Split(val=0.2, test=0.2)(loaded)
    assert sorted(torch.cat(list(split.values())).tolist()) == list(range(40))
    assert [float(y[ids].float().mean()) for ids in split.values()] == [0.25] * 3
    assert Split()(loaded)["test"].tolist() == Split()(loaded)["test"].tolist()
    assert Split()(loaded)["test"].tolist() != Split(seed=1)(loaded)["test"].tolist()
    tested = torch.cat([Split(folds=7, fold=fold)(loaded)["test"] for fold in range(7)])
    assert sorted(tested.tolist()) == list(range(40))


def test_targets_are_scaled_by_the_training_split_alone():
    y = torch.tensor([[1.0, 5], [3, torch.nan], [1000, 1000]])
    schema = Schema.of(Data(y=y), train=torch.tensor([0, 1]))
    assert (schema.mean, schema.deviation) == ((2, 5), (1, 1))


def test_other_options_get_fresh_structure():
    for size, rings in ((4, 20), (6, 40), (4, 20)):
        graphs = GraphData(labelled(), CellularRingEncoding(size)).graphs
        assert (graphs.values["node_type"] == 2).sum() == rings


def test_an_edited_selector_gets_fresh_structure(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    code = "import poolx\nclass Mine(poolx.select.NetworkXSelector):\n"
    for body, expected in (("[graph]", 1), ("[]", 3)):
        Path("mine.py").write_text(f"{code}    def clusters(self, graph): return {body}")
        sys.modules.pop("mine", None)
        precompute = Precompute([Pool(importlib.import_module("mine").Mine())])
        module = GraphData(labelled())
        module.prepare(precompute)
        (structure,) = precompute.structures(module.prepared.batch(np.array([0])))
        assert structure.assignment.num_clusters == expected


@pytest.mark.parametrize(
    "damage", [lambda b: b[:50], lambda b: b.replace(b"\7\0\0\0", b"\5\0\0\0")]
)
def test_a_damaged_cache_is_rebuilt(damage):
    builds = []

    def build():
        builds.append(1)
        return torch.full((99,), 7)

    assert cached("key", build).sum() == cached("key", build).sum() == 693 and len(builds) == 1
    (path,) = Path("data/cache").glob("*.pt")
    path.write_bytes(damage(path.read_bytes()))
    assert cached("key", build).sum() == 693 and len(builds) == 2


def test_what_cannot_be_described_is_not_cached():
    assert key_of(eval("lambda: 1", {})) is None and key_of(1) != key_of(2)


def test_an_edited_tu_file_is_read_afresh():
    raw = Path("data/TU/TINY/raw")
    raw.mkdir(parents=True)
    (raw / "TINY_A.txt").write_text("1, 2\n2, 1\n3, 4\n4, 3\n")
    (raw / "TINY_graph_indicator.txt").write_text("1\n1\n2\n2\n")
    for labels in ([0, 1], [1, 0]):
        (raw / "TINY_graph_labels.txt").write_text("".join(f"{label}\n" for label in labels))
        assert data.TU("TINY").load().graphs.values["y"].tolist() == labels


def test_ogb_reopens_in_a_new_process_with_its_gaps(monkeypatch):
    monkeypatch.setenv("POOLX_DATA", str(real_data("OGB").parent))
    y = data.OGB("moltox21").load().graphs.values["y"]
    code = "import poolx; y = poolx.data.OGB('moltox21').load().graphs.values['y']\n"
    code += "print(int(y.isnan().sum()))"
    assert y.shape == (7831, 12)
    assert int(subprocess.check_output([sys.executable, "-c", code])) == y.isnan().sum() > 0


def test_positional_encodings_reach_the_network_or_are_refused():
    pair = [cycles(6), cycles(3, 3)]
    for graph in pair:
        graph.x, graph.y = torch.zeros(6, 1, dtype=torch.long), torch.ones(1)
    data = GraphData(pair * 10, AddRandomWalkPE(3))
    assert data.schema.nodes == Features((1,), 3, varied=True)
    values = GIN(data.schema).eval()(data.graphs.batch(np.arange(2))).values
    assert (values[0] - values[1]).abs() > 1e-4
    with pytest.raises(ValueError, match="would round its values"):
        _ = GraphData(pair, AddRandomWalkPE(3, attr_name=None)).graphs
    with pytest.raises(ValueError, match=r"cannot carry 'random_walk_pe'.*add it afterwards"):
        _ = GraphData(pair, [AddRandomWalkPE(3), CellularRingEncoding()]).graphs
    with pytest.raises(ValueError, match="random_walk_pe has no exact reading"):
        wl.fingerprint(pair, AddRandomWalkPE(3))
