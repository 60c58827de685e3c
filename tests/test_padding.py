import copy

import numpy as np
import pytest
import torch
from helpers import CUDA, random_graphs, to_data
from torch.testing import assert_close

from poolx import Level, Pool, get_pool, list_pools, select
from poolx.data import GraphData, Loader
from poolx.models import MLP, Hierarchical, Schema, layers
from poolx.training.padding import Padding, Resident
from poolx.transforms import CellularRingEncoding, SubgraphBagEncoding

HIMP = Level("himp", exchange=True, embed_size=True, options={"reduce": "mean"})
CHAIN = ["cycle", "ndp", Level("biconnected", options={"connect": "multigraph"})]
# The edges' features, the transform, and the network's options.
SETUPS = {
    "gin": (None, None, {}),
    "wide": ("codes", None, {"width": 70, "layers": 1, "readout": "all"}),
    "ring encoding": ("reals", CellularRingEncoding(4, aggregate_nodes=True), {}),
    "bag encoding": ("codes", SubgraphBagEncoding("ego", 1), {"layers": 1, "norm": "layer"}),
    "exchange": ("codes", None, {"levels": [HIMP], "layers": 0, "conv": "gin+", "norm": "layer"}),
    "chain": ("reals", None, {"levels": CHAIN, "layers": 1, "conv": "gin+"}),
}


def prepared(setup):
    edges, transform, options = SETUPS[setup]
    graphs = [
        to_data(g, x=torch.randint(3, (len(g),)), y=torch.rand(1)) for g in random_graphs(0, 40, 8)
    ]
    for graph in graphs if edges else ():
        shape = (graph.num_edges // 2, 2)
        drawn = torch.randn(shape) if edges == "reals" else torch.randint(2, shape)
        graph.edge_attr = drawn.repeat_interleave(2, dim=0)
        once = graph.edge_index[:, graph.edge_index[0] < graph.edge_index[1]].t()
        graph.edge_index = torch.stack([once, once.flip(1)], dim=1).view(-1, 2).t()
    data = GraphData(graphs, transform)
    network = Hierarchical(data.schema, **{"width": 6, "norm": "batch"} | options)
    data.prepare(network.precompute)
    return network, data.prepared


def padding_for(graphs, device="cpu", shuffle=list):
    return Padding(Resident(graphs, device), Loader(graphs, np.arange(40), 8, shuffle))


@pytest.mark.parametrize("setup", SETUPS)
@pytest.mark.parametrize("kernels", ["torch", "triton"])
@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_the_padded_step_equals_the_plain_one(setup, kernels, device, monkeypatch):
    if kernels == "triton":
        pytest.importorskip("triton")
        if device == "cpu" and torch.cuda.is_available():
            pytest.skip("Triton's interpreter is off")
    monkeypatch.setattr(layers, "runs_triton", lambda x: kernels == "triton")
    plain, graphs = prepared(setup)
    padded = copy.deepcopy(plain.double()).to(device)
    padding, shapes = padding_for(graphs, device), []
    lone = np.flatnonzero(np.diff(graphs.ptr["x"]) <= 1)[:1]
    for ids in (np.arange(8), np.arange(8, 16), np.arange(20, 23), lone):
        assert padding.fits(ids)
        padding.choose(ids)
        batch, expected = padding.batch(), graphs.batch(ids)
        shapes.append({key: value.shape for key, value in batch if key != "padded"})
        assert torch.equal(batch.y[: len(ids)].cpu(), expected.y)
        assert batch.y[len(ids) :].isnan().all()
        values = plain(expected).values, padded(batch).values[: len(ids)]
        assert_close(*values, check_device=False)
        for found in values:
            found.square().sum().backward()
        grads = ([p.grad for p in network.parameters()] for network in (plain, padded))
        assert_close(*grads, check_device=False)
        assert_close(plain.state_dict(), padded.state_dict(), check_device=False)
    assert all(found == shapes[0] for found in shapes)


@pytest.mark.parametrize("setup", SETUPS)
def test_a_padded_step_reads_no_value(setup):
    """Reading one would break a recording. Tensors on the meta device have none to read."""
    network, graphs = prepared(setup)
    assert network.takes_padding
    network.to("meta")(padding_for(graphs, "meta").batch()).values.sum().backward()
    assert network.head[0].weight.grad.is_meta


@pytest.mark.parametrize("edges", [None, "reals"])
@pytest.mark.parametrize("name", [name for name in list_pools() if get_pool(name, 6).static])
def test_no_static_method_searches_in_a_padded_step(name, edges, monkeypatch):
    monkeypatch.setitem(SETUPS, name, (edges, None, {"levels": [name, "ndp", name]}))
    test_a_padded_step_reads_no_value(name)


def test_only_batches_in_a_fixed_order_are_sure_to_fit():
    _, graphs = prepared("gin")
    assert not padding_for(graphs).fits(np.diff(graphs.ptr["edge_index"]).argmax().repeat(8))
    assert all(map(padding_for(graphs, shuffle=None).fits, np.arange(40).reshape(5, 8)))


class Own(select.Cycles):
    pass


@pytest.mark.parametrize(
    ("options", "takes"),
    [
        ({"levels": [Pool(Own())]}, True),
        ({"levels": ["topk"]}, False),
        ({"conv": "GENConv"}, False),  # It holds a batch norm of its own.
        ({"levels": [Pool(select.Cycles(), "median")]}, False),
    ],
)
def test_a_network_with_unknown_parts_takes_no_padding(options, takes):
    assert Hierarchical(Schema(), **options).takes_padding is takes
    assert MLP(Schema()).takes_padding
