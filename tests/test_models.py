import networkx as nx
import pytest
import torch
from helpers import random_graphs, to_data
from torch import nn
from torch_geometric.data import Batch
from torch_geometric.nn import GINConv, GINEConv

from poolx import Graph, Level, Pool, select
from poolx.families import cycles, relabelled
from poolx.models import GIN, GINE, GraphEncoder, Hierarchical, Layers, Schema, TypePooling
from poolx.models.layers import Dropout

FEATURES = {
    "none": lambda rows: None,
    "codes": lambda rows: torch.randint(3, (rows, 2)),
    "flat codes": lambda rows: torch.randint(3, (rows,)),
    "real": lambda rows: torch.randn(rows, 3),
}
LEVELS = {
    "chain": ["cycle", "edge"],
    "branches": [Level("clique"), Level("biconnected", source=0, embed_size=True)],
    "exchange": [
        Level(Pool(select.Cycles(5), connect="overlap"), layers=0, exchange=True),
        Level("edge", exchange=True),
        Level(Pool(select.Cliques(), connect=None), source=0, exchange=True),
    ],
}


def dataset(nodes="codes", edges="codes"):
    graphs = [to_data(graph) for graph in random_graphs(1, 8, 9)]
    for graph in graphs:
        graph.x, graph.edge_attr = (
            FEATURES[nodes](graph.num_nodes),
            FEATURES[edges](graph.num_edges),
        )
    return graphs


@pytest.mark.parametrize("levels", LEVELS)
@pytest.mark.parametrize(
    ("nodes", "edges"), [*zip(FEATURES, FEATURES, strict=True), ("none", "real")]
)
def test_a_prediction_ignores_batch_labels_and_precomputation(levels, nodes, edges):
    graphs = dataset(nodes, edges)
    network = Hierarchical(Schema.of(graphs), LEVELS[levels], width=8).double().eval()
    batch = Batch.from_data_list(graphs)
    expected = network(batch).values
    torch.testing.assert_close(torch.cat([network(graph).values for graph in graphs]), expected)
    torch.testing.assert_close(network(network.precompute(batch)).values, expected)
    shuffled = Batch.from_data_list([relabelled(graph)[0] for graph in graphs])
    torch.testing.assert_close(network(shuffled).values, expected)


@pytest.mark.parametrize(("conv", "edges"), [("gin", "codes"), ("gin+", "codes"), ("gin+", "none")])
def test_every_parameter_gets_a_gradient(conv, edges):
    graphs = dataset(edges=edges)
    network = Hierarchical(Schema.of(graphs), LEVELS["exchange"], width=8, conv=conv)
    network(Batch.from_data_list(graphs)).values.square().sum().backward()
    assert [name for name, p in network.named_parameters() if p.grad is None] == []


def test_exchange_sends_messages_down():
    batch = Batch.from_data_list([cycles(3, 3), cycles(6)])
    for exchange in (False, True):
        network = Hierarchical(Schema(), [Level("cycle", exchange=exchange)]).eval()
        atoms = network.levels(batch)[0].x
        assert torch.allclose(atoms[0], atoms[6]) != exchange


@pytest.mark.parametrize("with_edges", [False, True])
def test_gine_equals_pygs(with_edges):
    ours, x, edge_index = GINE(4), torch.randn(6, 4), torch.randint(6, (2, 20))
    attr = torch.randn(20, 4) if with_edges else None
    theirs = (GINEConv if with_edges else GINConv)(
        nn.Sequential(ours.up, ours.norm, nn.ReLU(), ours.down)
    )
    found = ours(x, Graph.of(x, edge_index, attr))
    torch.testing.assert_close(found, theirs(x, edge_index, attr))


@pytest.mark.parametrize("levels", [[], LEVELS["exchange"]])
@pytest.mark.parametrize("edges", ["none", "codes", "real"])
@pytest.mark.parametrize(("dtype", "slack"), [(torch.float32, 1e-3), (torch.float64, 1e-9)])
@pytest.mark.parametrize("norm", ["batch", "layer"])
@pytest.mark.parametrize("conv", ["gin", "gin+"])
def test_the_fused_layer_equals_the_plain_one(levels, edges, dtype, slack, norm, conv):
    graphs, results = dataset("real", edges), []
    for fuse in (True, False):
        torch.manual_seed(1)
        network = Hierarchical(
            Schema.of(graphs), levels, width=8, norm=norm, conv=conv, conv_options={"fuse": fuse}
        )
        for parameter in network.to(dtype).parameters():
            parameter.data += 0.1 * torch.randn_like(parameter)
        values = network(Batch.from_data_list(graphs)).values
        values.square().sum().backward()
        results.append([values, network.state_dict(), [p.grad for p in network.parameters()]])
    torch.testing.assert_close(*results, rtol=slack, atol=slack)


def test_encoding_distinct_edges_once_changes_nothing():
    batch = Batch.from_data_list(dataset())
    encoder = GraphEncoder(Schema.of(batch), 4)
    compact = encoder(batch, compact=True)
    assert len(compact.edge_attr) <= 9 < batch.num_edges
    assert torch.equal(compact.expanded().edge_attr, encoder(batch).edge_attr)


@pytest.mark.parametrize(
    "conv",
    [
        "gin",
        "gin+",
        "GCNConv",
        "GraphConv",
        "SAGEConv",
        "GATv2Conv",
        "GINConv",
        "GINEConv",
        "EdgeConv",
    ],
)
def test_any_convolution_trains_and_hears_edge_weights(conv):
    graphs = dataset()
    levels = [Level("clique", exchange=True, options={"connect": "multigraph"})]
    network = Hierarchical(Schema.of(graphs), levels, width=8, conv=conv)
    assert network(Batch.from_data_list(graphs)).values.isfinite().all()
    layers, x, edge_index = Layers(1, 8, conv).eval(), torch.randn(5, 8), torch.randint(5, (2, 15))
    weighted = layers(Graph.of(x, edge_index, edge_weight=torch.rand(15)))
    assert not torch.allclose(weighted, layers(Graph.of(x, edge_index)))


@pytest.mark.parametrize("share", [0.0, 0.1, 0.75, 1.0])
def test_dropout_drops_its_share_of_each_column_and_scales_the_rest(share):
    x = torch.ones(20_001, 3, requires_grad=True)
    out = Dropout(share)(x)
    assert (out == 0).float().mean(dim=0).tolist() == pytest.approx([share] * 3, abs=0.01)
    torch.testing.assert_close(out * (1 - share), (out > 0).float(), atol=1e-4, rtol=0)
    assert torch.equal(torch.autograd.grad(out.sum(), x)[0], out)
    assert torch.equal(Dropout(share).eval()(x), x)


def test_an_edge_weight_of_two_is_two_edges():
    layers, x, edge_index = Layers(2, 4).eval(), torch.randn(5, 4), torch.randint(5, (2, 9))
    attr = torch.randn(9, 4)
    weighted = layers(Graph.of(x, edge_index, attr, edge_weight=torch.full((9,), 2.0)))
    torch.testing.assert_close(
        weighted, layers(Graph.of(x, edge_index.repeat(1, 2), attr.repeat(2, 1)))
    )


def test_empty_graphs_have_rows_and_tiny_batches_train():
    empty, edge = to_data(nx.empty_graph(0)), to_data(nx.path_graph(2))
    network = Hierarchical(Schema(), ["cycle", "edge", "edge"], norm="batch")
    assert network(Batch.from_data_list([empty, edge, empty])).values.shape == (3, 1)
    for graph in (cycles(3), to_data(nx.empty_graph(1)), empty):
        values = network(graph).values
        values.sum().backward()
        assert values.shape == (1, 1) and values.isfinite().all()


def test_nodes_that_look_alike_get_no_batch_statistics():
    def has_statistics(graphs):
        return any("running" in key for key in GIN(Schema.of(graphs)).state_dict())

    ones = to_data(nx.cycle_graph(4), x=torch.ones(4, 2))
    assert [has_statistics(g) for g in (dataset(), dataset("none"), [ones])] == [True, False, False]


@pytest.mark.parametrize("aggr", ["sum", "mean", "both"])
def test_type_pooling_equals_its_formula(aggr):
    readout, x = TypePooling(4, 3, aggr), torch.randn(10, 4)
    types, batch = torch.randint(3, (10,)), torch.arange(10) // 5
    columns = {"sum": slice(4), "mean": slice(4, 8), "both": slice(8)}[aggr]
    for graph, found in enumerate(readout(x, types, batch, 2)):
        rows = [x[(types == t) & (batch == graph)] for t in range(3)]
        sums = [torch.cat([0.1 * r.sum(0), r.mean(0).nan_to_num()])[columns] for r in rows]
        terms = [(s @ readout.weight[t] + readout.bias[t, 0]).relu() for t, s in enumerate(sums)]
        torch.testing.assert_close(found, sum(terms))


def test_bad_models_and_codes_are_named():
    graphs = dataset()
    network = GIN(Schema.of(graphs))
    graphs[1].x[0, 0] = 3
    with pytest.raises(ValueError, match="outside the model's vocabulary"):
        network(graphs[1])
    with pytest.raises(ValueError, match="0 columns of codes and 3 of real"):
        network(dataset("real")[1])
    with pytest.raises(ValueError, match="not 'GCN'"):
        Hierarchical(Schema(), conv="GCN")
    with pytest.raises(ValueError, match="source=1, which is not before it"):
        Hierarchical(Schema(), [Level("cycle", source=1)])


def test_the_readout_all_gives_sum_mean_and_maximum():
    readout, x = TypePooling(2, 1, "all"), torch.tensor([[-1.0, 4.0], [-3.0, 2.0], [5.0, 6.0]])
    found = readout(x, torch.zeros(3, dtype=torch.long), torch.tensor([0, 0, 2]), 3)
    pooled = torch.tensor([[-0.4, 0.6, -2, 3, -1, 4], [0] * 6, [0.5, 0.6, 5, 6, 5, 6]])
    torch.testing.assert_close(found, (pooled @ readout.weight[0]).relu())
