import json

import pytest
import torch
from helpers import CUDA, fit, random_graphs, to_data
from lightning.pytorch import Callback, Trainer

from poolx.data import GraphData, Loaded, Packed, Source
from poolx.models import Hierarchical
from poolx.training import GraphModule, module, padding, replay

EMA = {"class_path": "EMAWeightAveraging", "init_args": {"decay": 0.5}}
SETUPS = {
    "adamw": [],
    "muon": ["--model.optimizer=muon", "--model.network.conv=gin+", "--model.network.norm=layer"],
    "clipped norm": ["--trainer.gradient_clip_val=0.1", "--model.schedule=plateau"],
    "clipped values": [
        "--trainer.gradient_clip_val=0.01",
        "--trainer.gradient_clip_algorithm=value",
    ],
    "averaged": [f"--trainer.callbacks={json.dumps([EMA])}"],
    "ensemble": ["--model.members=2"],
    "classes": ["--data.task=multiclass", "-c", "models/gin.yaml"],
}


class Graphs(Source):
    def load(self):
        generator = torch.Generator().manual_seed(0)
        graphs = [to_data(g, y=torch.tensor([len(g) % 3.0])) for g in random_graphs(0, 60, 9)]
        for graph in graphs:
            graph.x = torch.randn(graph.num_nodes, 3, generator=generator)
        return Loaded(Packed.of(graphs))


class Peek(Callback):
    def on_train_batch_end(self, trainer, pl_module, outputs, batch, batch_idx):
        assert batch.num_graphs > 0


def train(device, *flags, **options):
    common = ["--data.source=test_replay.Graphs", "--data.batch_size=10", "--model.lr=0.001"]
    return fit(
        *common, *flags, "--model.network.dropout=0", f"--trainer.accelerator={device}", **options
    )


@pytest.fixture
def replayed(device, monkeypatch):
    """The ids of each replayed batch. On a CPU, running a step again stands in for its replay."""
    if device == "cpu":
        monkeypatch.setattr(module, "DEVICES", ("cpu",))
        monkeypatch.setattr(replay, "record", lambda function: (function(), function))
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (2**40, 2**40))
    seen, choose = [], padding.Padding.choose
    monkeypatch.setattr(padding.Padding, "choose", lambda *a: (seen.append(a[1]), choose(*a)))
    return seen


@pytest.mark.parametrize("setup", SETUPS)
@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_replaying_trains_to_the_same_result(setup, device, replayed):
    plain = train(device, *SETUPS[setup], "--model.replay=false")
    assert not replayed
    found = train(device, *SETUPS[setup])
    assert len(replayed) == 2 * (5 + 1)
    for split in ("val", "test"):
        assert found[split] == pytest.approx(plain[split], rel=1e-3)


@pytest.mark.parametrize("model", ["ring_pooling", "named_pooling"])
@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_the_packaged_models_train_to_the_same_result(model, device, replayed):
    flags = ["-c", f"models/{model}.yaml", "--data.source=test_training.Rings"]
    flags += ["--data.batch_size=4", "--trainer.gradient_clip_val=1"]
    flags += [f"--trainer.accelerator={device}"]
    found = fit(*flags)
    assert bool(replayed) == (model == "ring_pooling")
    assert found["test"] == pytest.approx(fit(*flags, "--model.replay=false")["test"], rel=1e-3)


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_oversized_batches_take_the_plain_step(device, replayed, monkeypatch):
    monkeypatch.setattr(padding, "_DEVIATIONS", 0)
    found = train(device, *SETUPS["muon"])
    assert 2 < len(replayed) < 12
    plain = train(device, *SETUPS["muon"], "--model.replay=false")
    assert found["test"] == pytest.approx(plain["test"], rel=1e-3)


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_a_replayed_run_resumes(device, replayed):
    flags = ["--model.schedule=constant", "--model.optimizer=muon"]
    train(device, *flags, epochs=1, folder="cut")
    groups = torch.load("cut/last.ckpt", weights_only=True)["optimizer_states"][0]["param_groups"]
    assert [(group["lr"], group["capturable"]) for group in groups] == [(0.001, False)] * 2
    resumed = fit("--ckpt_path=cut/last.ckpt", f"--trainer.accelerator={device}", folder="cut")
    assert resumed["val"] == pytest.approx(train(device, *flags)["val"], rel=1e-3)


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--trainer.callbacks=test_replay.Peek"], "the callback Peek"),
        (["--trainer.accumulate_grad_batches=2"], "several batches"),
        (["--trainer.precision=bf16-mixed", "--trainer.gradient_clip_val=1"], "bf16-mixed"),
        (["-c", "models/named_pooling.yaml"], "this model"),
    ],
)
@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_a_run_says_why_it_is_not_replayed(flags, reason, device, replayed, monkeypatch):
    said = []
    monkeypatch.setattr(module, "rank_zero_info", said.append)
    train(device, *flags, epochs=1)
    assert not replayed
    assert reason in said[0]


@pytest.mark.filterwarnings("ignore:.*(val_dataloader|GPU available)")
@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_pooling_that_is_not_precomputed_is_not_replayed(device, replayed):
    data = GraphData(Graphs())
    model = GraphModule(lambda schema: Hierarchical(schema, ["biconnected"]), data.schema)
    trainer = Trainer(accelerator=device, devices=1, max_epochs=1, logger=False)
    trainer.fit(model, data.train_dataloader())
    assert (trainer.global_step, replayed) == (1, [])
