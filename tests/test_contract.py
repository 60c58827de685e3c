import pytest
import torch
from helpers import CUDA

import poolx
from poolx import Assignment, Pool, RepeatedPool, connect, reduce, select, testing


def degree_sums(graph):
    return graph.edge_index.flatten().bincount()[graph.edge_index].sum(dim=0)


SELECTORS = {
    "biconnected": select.Biconnected,
    "bridges": lambda: select.Biconnected(bridges=True),
    "cycles": lambda: select.Cycles(6),
    "loose_edges": lambda: select.Cycles(6, loose_edges=True),
    "cliques": select.Cliques,
    "clique_pool": lambda: select.Cliques(largest_only=True),
    "high": select.Curvature,
    "low": lambda: select.Curvature("low"),
    "mixed": lambda: select.Curvature("mixed"),
    "components": select.Components,
    "given": select.Given,
    "union": lambda: select.Union([select.Cycles(4), select.Cliques(), select.EdgeContraction(4)]),
    "matching": lambda: select.EdgeContraction(4),
    "best": lambda: select.EdgeContraction(4, contract="best"),
    "label_order": lambda: select.EdgeContraction(4, ties="label"),
    "colours": lambda: select.EdgeContraction(colours=(0, 1)),
    "fixed_score": lambda: select.EdgeContraction(score=degree_sums),
}
REDUCERS = {
    "sum": reduce.Sum,
    "mlp": lambda: reduce.InjectiveMLP(4),
    "max": lambda: reduce.Aggregate("max"),
}
CONNECTORS = {
    "dedup": connect.Dedup,
    "multigraph": connect.Multigraph,
    "overlap": connect.Overlap,
    "none": lambda: None,
}


@pytest.mark.parametrize("selector", SELECTORS)
@pytest.mark.parametrize("reducer", REDUCERS)
@pytest.mark.parametrize("connector", CONNECTORS)
def test_every_combination(selector, reducer, connector):
    testing.assert_contract(
        Pool(SELECTORS[selector](), REDUCERS[reducer](), CONNECTORS[connector]())
    )


@pytest.mark.parametrize("name", poolx.list_pools())
@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_every_named_method(name, device):
    testing.assert_contract(poolx.get_pool(name, in_channels=8), device)


@pytest.mark.parametrize("selector", ["cliques", "cycles", "best", "matching"])
@pytest.mark.parametrize("connector", ["dedup", "multigraph"])
def test_repeated_pooling(selector, connector):
    testing.assert_contract(RepeatedPool(SELECTORS[selector](), "mean", connector))


class FirstTwo(select.Selector):
    def forward(self, graph):
        place = torch.arange(graph.num_nodes) - torch.tensor(graph.ptr)[graph.batch]
        return Assignment.from_labels(place.clamp(min=1), graph.batch)


class AboveBatchMean(select.Selector):
    def forward(self, graph):
        return Assignment.from_labels((graph.x[:, 0] > graph.x[:, 0].mean()).long(), graph.batch)


class DropsIsolated(select.Selector):
    def forward(self, graph):
        node = graph.edge_index.unique()
        return Assignment(node, node, batch=graph.batch)


@pytest.mark.parametrize(
    ("selector", "check", "cause"),
    [
        (FirstTwo, testing.assert_invariant, "relabelling"),
        (AboveBatchMean, testing.assert_batch_independent, "batching"),
        (DropsIsolated, testing.assert_graphs_survive, "a graph was lost"),
    ],
)
def test_the_checks_catch_planted_faults(selector, check, cause):
    with pytest.raises(AssertionError, match=cause):
        check(Pool(selector()))
