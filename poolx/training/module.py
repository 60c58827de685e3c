"""The LightningModule."""

import math
from collections.abc import Callable
from typing import Any, Literal

import torch
from lightning.pytorch import LightningModule
from lightning.pytorch.utilities import rank_zero_info
from torch import Tensor
from torch.optim import AdamW, lr_scheduler
from torch_geometric.data import Batch, Data

from poolx.errors import at_least, one_of
from poolx.models import Network
from poolx.models.ensemble import build, mean_losses
from poolx.schema import Schema, as_columns
from poolx.structure import Array
from poolx.training.muon import Muon
from poolx.training.replay import DEVICES, Replays, obstacle
from poolx.training.tasks import task_for

Optimizer = Literal["adamw", "muon"]
Schedule = Literal["cosine", "linear", "plateau", "constant"]


class GraphModule(LightningModule):
    """Trains a network on the task that the schema names.

    Args:
        network: Builds the network from the schema.
        schema: The data's features and targets.
        members: Train this many networks side by side, and average their outputs.
        optimizer: `"muon"` orthogonalises the steps of the network's hidden matrices, and
            leaves the rest to AdamW.
        lr: The peak learning rate.
        weight_decay: The decoupled weight decay.
        schedule: `"cosine"` and `"linear"` warm up, then decay to zero at the last epoch.
            `"plateau"` halves the rate after `patience` epochs without progress, and stops under
            `min_lr`.
        warmup_epochs: The length of the linear warm-up.
        patience: See `schedule`.
        min_lr: See `schedule`.
        loss_weights: The weights of the pools' auxiliary losses by name; 1 for those not named.
        replay: On CUDA, pad batches to one shape and replay each whole step as a CUDA graph, if
            nothing stands in the way. A run says what does.
    """

    def __init__(
        self,
        network: Callable[[Schema], Network],
        schema: Schema,
        members: int = 1,
        optimizer: Optimizer = "adamw",
        lr: float = 2e-3,
        weight_decay: float = 0.05,
        schedule: Schedule = "cosine",
        warmup_epochs: int = 2,
        patience: int = 20,
        min_lr: float = 1e-5,
        loss_weights: dict[str, float] | None = None,
        replay: bool = True,
    ) -> None:
        super().__init__()
        self.network = build(network, schema, members)
        self.schema, self.task = schema, task_for(schema)
        self.lr, self.weight_decay, self.min_lr = lr, weight_decay, min_lr
        self.optimizer = one_of("optimizer", optimizer, Optimizer)
        self.schedule = one_of("schedule", schedule, Schedule)
        self.warmup_epochs = at_least("warmup_epochs", warmup_epochs, 0)
        self.patience = at_least("patience", patience, 0)
        self.loss_weights = loss_weights or {}
        self._losses: list[dict[str, Tensor]] = []
        self._halving: lr_scheduler.ReduceLROnPlateau | None = None
        self.replay = replay
        self._replays: Replays | None = None
        self._replayed = False
        self._seen: list[tuple[Tensor, ...]] = []

    def forward(self, batch: Batch) -> Tensor:
        """Predictions in the targets' own units, or probabilities."""
        return self.task.predict(self.network(batch).values)

    def on_train_start(self) -> None:
        if not self.replay or self.device.type not in DEVICES:
            return
        subclassed = type(self) is not GraphModule  # Its steps may expect a Batch.
        if reason := "this model" if subclassed else obstacle(self.trainer, self.network):
            rank_zero_info(f"Steps run without CUDA graphs, because of {reason}.")
        else:
            self._replays = Replays(self, self._loss, self._scored)

    def on_train_end(self) -> None:
        if self._replays is not None:
            self._replays.release()
        self._replays = None

    def training_step(self, batch: Batch | Array) -> Tensor:
        if self._replays is None or isinstance(batch, Data):
            self._replayed, losses = False, self._named_losses(batch)
        else:
            self._replayed, losses = True, {"loss": self._replays.train(batch)}
        # Logging each step would cost as much as a small step does.
        self._losses.append({name: loss.detach() for name, loss in losses.items()})
        own = losses.pop("loss")
        return sum((self.loss_weights.get(name, 1.0) * v for name, v in losses.items()), own)

    def backward(self, loss: Tensor, *args: Any, **kwargs: Any) -> None:
        if not self._replayed:
            super().backward(loss, *args, **kwargs)

    def configure_gradient_clipping(self, *args: Any, **kwargs: Any) -> None:
        if not self._replayed:
            super().configure_gradient_clipping(*args, **kwargs)

    def _loss(self, batch: Data) -> Tensor:
        return self._named_losses(batch)["loss"]

    def _named_losses(self, batch: Data) -> dict[str, Tensor]:
        return mean_losses([self._losses_of(member, batch) for member in self.network.members])

    def _losses_of(self, member: Network, batch: Data) -> dict[str, Tensor]:
        values, auxiliary = member(batch)
        if unknown := self.loss_weights.keys() - auxiliary.keys():
            raise ValueError(
                f"loss_weights names {sorted(unknown)}, but the pools' losses are {list(auxiliary)}"
            )
        return {"loss": self.task.loss(values, self._targets(batch, values, "train")), **auxiliary}

    def on_train_epoch_end(self) -> None:
        for name in self._losses[0] if self._losses else ():
            mean = torch.stack([losses[name] for losses in self._losses]).mean()
            self.log(f"train/{name}", mean, prog_bar=name == "loss", sync_dist=True)
        self._losses.clear()
        score = self.trainer.callback_metrics.get(f"val/{self.task.metric}")
        if self._halving is not None and score is not None:
            # Lightning would step it after the checkpoint, and a resumed run would miss that step.
            self._halving.step(score)
            self.trainer.should_stop |= self._halving.optimizer.param_groups[0]["lr"] < self.min_lr

    def lr_scheduler_step(self, scheduler: Any, metric: Any) -> None:
        if scheduler is not self._halving:
            super().lr_scheduler_step(scheduler, metric)

    def validation_step(self, batch: Batch | Array) -> None:
        if self._replays is None or isinstance(batch, Data):
            self._seen.append(self._scored(batch, "val"))
        else:
            self._seen.append(self._replays.validate(batch))

    def test_step(self, batch: Batch) -> None:
        self._seen.append(self._scored(batch, "test"))

    def on_validation_epoch_end(self) -> None:
        self._log_metrics("val")

    def on_test_epoch_end(self) -> None:
        self._log_metrics("test")

    def _scored(self, batch: Data, split: str = "val") -> tuple[Tensor, Tensor]:
        values = self.network(batch).values
        return values, self._targets(batch, values, split)

    def _targets(self, batch: Batch, values: Tensor, split: str) -> Tensor:
        """One row per prediction. Nodes outside the split's mask count as unlabelled."""
        y = as_columns(batch.y)
        if y.size(0) != values.size(0):
            raise ValueError(
                f"the network gives {values.size(0)} predictions for {y.size(0)} rows of y: "
                "a graph needs y of shape [1, targets], and targets per node need a UNet"
            )
        mask = getattr(batch, f"{split}_mask", None)
        return y if mask is None else y.where(mask.unsqueeze(1), torch.nan)

    def _log_metrics(self, split: str) -> None:
        """Score the whole split at once, on every rank."""
        shares: list[Any] = [[torch.cat(part).cpu() for part in zip(*self._seen, strict=True)]]
        self._seen.clear()
        if self.trainer.world_size > 1:
            own, shares = shares[0], [None] * self.trainer.world_size
            torch.distributed.all_gather_object(shares, own)
        values, y = (torch.cat(part).to(self.device) for part in zip(*shares, strict=True))
        scores = self.task.metrics(self.task.predict(values).cpu(), y.cpu())
        for name, score in (scores | {"loss": self.task.loss(values, y)}).items():
            shown = name == self.task.metric
            self.log(f"{split}/{name}", float(score), prog_bar=shown, sync_dist=True)

    def configure_optimizers(self) -> Any:
        options: dict[str, Any] = {"lr": self.lr, "weight_decay": self.weight_decay}
        # In mixed precision, Lightning cannot clip for a fused optimizer.
        options["fused"] = not (
            self.trainer.gradient_clip_val and "mixed" in self.trainer.precision
        )
        if self.optimizer == "muon":
            optimizer: AdamW = Muon(self, self.network.hidden_matrices(), **options)
        else:
            optimizer = AdamW(self.parameters(), **options)
        if self.schedule == "constant":
            return optimizer
        if self.schedule == "plateau":
            halving = lr_scheduler.ReduceLROnPlateau(optimizer, self.task.mode, 0.5, self.patience)
            self._halving = halving
            return [optimizer], [{"scheduler": halving, "monitor": f"val/{self.task.metric}"}]
        total = self.trainer.estimated_stepping_batches
        per_epoch = self.trainer.num_training_batches / self.trainer.accumulate_grad_batches
        warmup = min(self.warmup_epochs * per_epoch, total / 2)

        def factor(step: int) -> float:
            if step < warmup:
                return min((step + 1) / warmup, 1.0)
            done = min((step - warmup) / max(total - warmup, 1), 1.0)
            return 1 - done if self.schedule == "linear" else (1 + math.cos(math.pi * done)) / 2

        return [optimizer], [
            {"scheduler": lr_scheduler.LambdaLR(optimizer, factor), "interval": "step"}
        ]
