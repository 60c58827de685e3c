"""Whole steps as CUDA graphs. A step on molecules is hundreds of tiny kernels, and launching them
one by one takes longer than running them."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from lightning.pytorch import LightningModule, Trainer, callbacks
from torch import Tensor
from torch.optim import Optimizer
from torch_geometric.data import Batch, Data

from poolx.data import Loader
from poolx.models import Network
from poolx.structure import Array
from poolx.training.padding import Padding, Resident
from poolx.training.run import Run

Step = Callable[[Data], tuple[Tensor, ...]]

DEVICES = ("cuda",)

# These read neither batches nor gradients, and change nothing that a recording holds fixed.
_BYSTANDERS = (
    Run,
    callbacks.Checkpoint,
    callbacks.DeviceStatsMonitor,
    callbacks.EarlyStopping,
    callbacks.LearningRateMonitor,
    callbacks.ModelSummary,
    callbacks.ProgressBar,
    callbacks.Timer,
    callbacks.WeightAveraging,
)


def obstacle(trainer: Trainer, network: Network) -> str | None:
    """What keeps this trainer's steps from being replayed, if anything."""
    loader, device = trainer.train_dataloader, trainer.strategy.root_device
    if not network.takes_padding:
        return "this model"
    for callback in trainer.callbacks:  # type: ignore[attr-defined]
        if not isinstance(callback, _BYSTANDERS):
            return f"the callback {type(callback).__name__}"
    if trainer.precision != "32-true":
        return f"the precision {trainer.precision}"
    if trainer.world_size > 1 or trainer.accumulate_grad_batches > 1:
        return "gradients summed over several batches"
    if trainer._detect_anomaly or torch.are_deterministic_algorithms_enabled():
        return "anomaly detection or deterministic algorithms"
    if not isinstance(loader, Loader):
        return "a loader that is not GraphData's"
    precompute = network.precompute
    if precompute and not all(precompute.structures(loader.graphs.batch(loader.ids[:1]))):
        return "pooling that is not precomputed"
    if 3 * loader.graphs.nbytes > torch.cuda.mem_get_info(device)[0]:
        return "data that takes over a third of the free memory"
    return None


class Replays:
    """The training and the validation steps of one `Trainer.fit`.

    A training step includes what Lightning does after `training_step`. It leaves no gradients
    behind, so Lightning's own update finds nothing to do.
    """

    def __init__(
        self, module: LightningModule, loss: Callable[[Data], Tensor], score: Step
    ) -> None:
        trainer = module.trainer
        self.module, self.loss, self.optimizer = module, loss, trainer.optimizers[0]
        self.rate = torch.zeros((), device=module.device)
        train: Any = trainer.train_dataloader
        data, val = Resident(train.graphs, module.device), trainer.val_dataloaders
        self.steps = {"train": Replay(data, train, self._update)}
        if isinstance(val, Loader) and val.graphs is train.graphs and len(val):
            self.steps["val"] = Replay(data, val, score)

    def train(self, ids: Array) -> Tensor:
        self.rate.fill_(self.optimizer.param_groups[0]["lr"])
        return self.steps["train"](ids)[0]

    def validate(self, ids: Array) -> tuple[Tensor, ...]:
        return tuple(output[: len(ids)] for output in self.steps["val"](ids))

    def release(self) -> None:
        while self.steps:
            loader = self.steps.popitem()[1].loader
            loader.collate = loader.graphs.batch

    def _update(self, batch: Data) -> tuple[Tensor]:
        trainer, loss = self.module.trainer, self.loss(batch)
        self.optimizer.zero_grad()
        loss.backward()
        clipping = trainer.gradient_clip_val, trainer.gradient_clip_algorithm
        self.module.clip_gradients(self.optimizer, *clipping)
        with _reading(self.optimizer, self.rate):
            self.optimizer.step()
        self.optimizer.zero_grad()
        return (loss.detach(),)


class Replay:
    """Takes over a loader, which then gives the ids of the graphs in place of a batch.

    A batch that is too large for the padding still comes as a `Batch`.
    """

    def __init__(self, data: Resident, loader: Loader, step: Step) -> None:
        self.loader, self.step, self.padding = loader, step, Padding(data, loader)
        self._replay: Callable[[], tuple[Tensor, ...]] | None = None
        loader.collate = self._collate

    def __call__(self, ids: Array) -> tuple[Tensor, ...]:
        self.padding.choose(ids)
        if self._replay is not None:
            return self._replay()
        outputs, self._replay = record(lambda: self.step(self.padding.batch()))
        return outputs

    def _collate(self, ids: Array) -> Array | Batch:
        return ids if self.padding.fits(ids) else self.loader.graphs.batch(ids)


def record(
    function: Callable[[], tuple[Tensor, ...]],
) -> tuple[tuple[Tensor, ...], Callable[[], tuple[Tensor, ...]]]:
    """Run a function once. Returns its outputs, and a function that repeats its kernels."""
    gc.collect()  # Freeing an earlier graph while this one is recorded would be an error.
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        first = function()  # This also compiles kernels and makes the optimizer's state.
    with torch.cuda.graph(graph, stream=stream):
        outputs = function()

    def replay() -> tuple[Tensor, ...]:
        graph.replay()
        return tuple(output.clone() for output in outputs)

    return first, replay


@contextmanager
def _reading(optimizer: Optimizer, rate: Tensor) -> Iterator[None]:
    """Kernels read the rate from a tensor. Schedulers and checkpoints go on seeing a float."""
    before = [dict(group) for group in optimizer.param_groups]
    recording = rate.is_cuda and torch.cuda.is_current_stream_capturing()
    for group in optimizer.param_groups:
        group.update(lr=rate, capturable=recording)
    try:
        yield
    finally:
        for group, options in zip(optimizer.param_groups, before, strict=True):
            group.update(options)
