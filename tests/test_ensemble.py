import copy
import functools

import pytest
import torch
from helpers import fit
from test_replay import Graphs
from torch.testing import assert_close

from poolx import get_pool
from poolx.data import GraphData
from poolx.models import Ensemble, Hierarchical
from poolx.training import GraphModule, Predictor


def test_each_member_learns_as_it_would_alone():
    data = GraphData(Graphs())
    network = functools.partial(Hierarchical, levels=[get_pool("mincut", 8)], width=8)
    together, batch = GraphModule(network, data.schema, members=3), data.graphs.batch()
    alone = [
        GraphModule(lambda _, m=m: copy.deepcopy(m), data.schema) for m in together.network.members
    ]
    for module in (together, *alone):
        module.training_step(batch).backward()
    expected = [p.grad / 3 for module in alone for p in module.parameters() if p.grad is not None]
    assert_close([p.grad for p in together.parameters() if p.grad is not None], expected)
    values = torch.stack([module.eval().network(batch).values for module in alone])
    assert_close(together.eval().network(batch).values, values.mean(dim=0))
    assert not torch.equal(values[0], values[1])


def test_an_ensemble_is_stored_and_predicts():
    flags = ["--data.source=test_replay.Graphs", "--model.optimizer=muon"]
    single, results = fit(*flags, folder="one"), fit(*flags, "--model.members=2")
    assert results["parameters"] == 2 * single["parameters"]
    predictor, data = Predictor("run/best.ckpt", "cpu"), GraphData(Graphs())
    assert isinstance(predictor.network, Ensemble)
    batch = data.graphs.batch(data.ids["test"].numpy())
    error = (predictor(batch)[:, 0] - batch.y).abs().mean()
    assert float(error) == pytest.approx(results["test"]["mae"], rel=1e-4)
    with pytest.raises(ValueError, match="members"):
        fit(*flags, "--model.members=0")
