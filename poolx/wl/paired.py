"""BREC's paired test of a trained network (Wang and Zhang, 2024)."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from poolx.chunked import Transform
from poolx.families import relabelled
from poolx.packed import Packed
from poolx.wl.neural import OUTPUTS, Build, prepared

THRESHOLD = 72.34
_RELABELLINGS, _BATCH, _EPOCHS = 32, 16, 20
_RATE = _DECAY = 1e-4
_LOSS_GOAL, _RIDGE = 0.2, 1e-7


class PairedResult(NamedTuple):
    """The statistic for the two graphs, and for relabellings of the first alone."""

    statistic: float
    control: float
    epochs: int

    @property
    def reliable(self) -> bool:
        return self.control < THRESHOLD

    @property
    def separated(self) -> bool:
        return self.statistic > THRESHOLD and not np.isclose(
            self.statistic, self.control, atol=1e-6
        )


def paired_test(
    build: Build,
    g: Data,
    h: Data,
    transform: Transform | None = None,
    *,
    seed: int = 0,
    train: bool = True,
    device: str | torch.device = "cpu",
) -> PairedResult:
    """Train a fresh float64 network to pull two graphs apart, then test whether it does.

    A batch normalisation of the 16 outputs is part of the model: without it, 80 steps at the
    protocol's rate move a network too little to matter.

    Args:
        build: Makes the network from a `Schema`, as `poolx.models.GIN` does.
        train: With False, go straight to the test.
    """
    generator = torch.Generator().manual_seed(seed)
    originals = [g, h] * _RELABELLINGS + [g, g] * _RELABELLINGS
    copies = [relabelled(graph, generator)[0] for graph in originals]
    network, graphs = prepared(build, copies, transform, seed)
    model = _Embedder(network, graphs).to(device)
    batches = np.arange(len(copies)).reshape(2, -1, _BATCH)
    epochs = _train(model, batches[0]) if train else 0
    with torch.no_grad():
        model.eval()
        statistic, control = (_statistic(torch.cat([*map(model, part)])) for part in batches)
    return PairedResult(statistic, control, epochs)


class _Embedder(nn.Module):
    def __init__(self, network: nn.Module, graphs: Packed) -> None:
        super().__init__()
        self.network, self.graphs = network, graphs
        # With momentum 1, evaluation uses the statistics of the last step, however few there were.
        self.norm = nn.BatchNorm1d(OUTPUTS, eps=1e-12, momentum=1.0, dtype=torch.float64)

    def forward(self, ids: np.ndarray) -> Tensor:
        batch = self.graphs.batch(ids).to(self.norm.weight.device)
        return self.norm(self.network(batch).values)


def _train(model: _Embedder, batches: np.ndarray) -> int:
    optimizer = torch.optim.Adam(model.parameters(), _RATE, weight_decay=_DECAY)
    scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
    for epoch in range(1, _EPOCHS + 1):
        losses = []
        for ids in batches:
            out = model(ids)
            apart = -out.new_ones(len(out) // 2)
            loss = nn.functional.cosine_embedding_loss(out[::2], out[1::2], apart, margin=0.0)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        if np.mean(losses) < _LOSS_GOAL:
            return epoch
        scheduler.step(np.mean(losses))
    return _EPOCHS


def _statistic(embeddings: Tensor) -> float:
    differences = (embeddings[::2] - embeddings[1::2]).cpu()
    mean, covariance = differences.mean(dim=0), differences.t().cov()
    return float(mean @ torch.linalg.pinv(covariance + _RIDGE * torch.eye(OUTPUTS)) @ mean)
