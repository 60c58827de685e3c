"""The LightningDataModule: from a source to batches."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from lightning.pytorch import LightningDataModule
from torch import Tensor
from torch_geometric.data import Data, Dataset
from torch_geometric.transforms import AddRandomWalkPE, BaseTransform, Compose

from poolx.chunked import transformed
from poolx.data.cache import cached, key_of
from poolx.data.chemistry import FEATURISER, VOCABULARY
from poolx.data.loader import Loader
from poolx.data.source import InMemory, Loaded, Source
from poolx.data.splits import Split
from poolx.errors import at_least
from poolx.families import from_edges
from poolx.packed import Packed
from poolx.precompute import Precompute
from poolx.schema import Features, Schema, TaskName
from poolx.structure.arrays import ranges
from poolx.transforms import Encoding


class GraphData(LightningDataModule):
    """Loads, splits, transforms and batches a data set.

    The transform and the model's static pooling are applied once, and cached on disk.

    Args:
        source: A `Source`, a PyG data set, or a list of `Data` or networkx graphs.
        transform: A PyG transform, or a list of them, to apply to every graph.
        batch_size: Graphs per step and device.
        split: How to divide the graphs.
        task: What to learn from the targets; inferred from their values if absent.
        outputs: The number of classes, if the data does not show them all.
        nodes: The vocabulary, width and types of node features; inferred if absent.
        edges: The same for edge features.
    """

    def __init__(
        self,
        source: Source | Dataset | list[Any],
        transform: BaseTransform | Sequence[BaseTransform] | None = None,
        batch_size: int = 64,
        split: Split | None = None,
        task: TaskName | None = None,
        outputs: int | None = None,
        nodes: Features | None = None,
        edges: Features | None = None,
    ) -> None:
        super().__init__()
        self.source = source if isinstance(source, Source) else InMemory(source)
        self.task, self.outputs, self.nodes, self.edges = task, outputs, nodes, edges
        self.transform = Compose(list(transform)) if isinstance(transform, Sequence) else transform
        self.batch_size = at_least("batch_size", batch_size, 1)
        self.split = split or Split()
        self.prepared: Packed | None = None
        self._seed = torch.initial_seed()

    @cached_property
    def loaded(self) -> Loaded:
        loaded = self.source.load()
        if "y" not in loaded.graphs.values:
            raise ValueError("the data has no targets: name a table's, or give each graph a y")
        return loaded

    @cached_property
    def ids(self) -> dict[str, Tensor]:
        """The graphs of the `train`, `val` and `test` splits."""
        return self.split(self.loaded)

    @cached_property
    def graphs(self) -> Packed:
        """The whole data set, transformed."""
        return _applied(self.transform, self.loaded.graphs)

    @cached_property
    def target_schema(self) -> Schema:
        """The schema without its features, which needs no transform."""
        graphs, ids = self.loaded.graphs, self.ids["train"].numpy()
        rows = ranges(graphs.ptr["y"][ids], np.diff(graphs.ptr["y"])[ids])
        train = torch.from_numpy(rows)
        if "train_mask" in graphs.values:
            train = train[graphs.values["train_mask"][train]]
        schema = Schema.of(Data(y=graphs.values["y"]), self.task, train)
        outputs = schema.outputs if self.outputs is None else self.outputs
        if outputs < schema.outputs or (outputs > schema.outputs and schema.task != "multiclass"):
            raise ValueError(f"outputs={outputs}, but the targets need {schema.outputs}")
        return replace(schema, outputs=outputs, targets=tuple(self.loaded.targets))

    @cached_property
    def schema(self) -> Schema:
        found = Schema.of(Data(**{k: v for k, v in self.graphs.values.items() if k != "y"}))
        nodes, edges, featuriser = found.nodes, found.edges, self.loaded.featuriser
        whole = Compose([]) if self.transform is None else self.transform
        parts = whole.transforms if isinstance(whole, Compose) else [whole]
        if featuriser == FEATURISER and all(
            isinstance(p, Encoding | AddRandomWalkPE) for p in parts
        ):
            # Leave room for every atom and bond that a later table may have.
            full = Schema.of(whole(_every_code()))
            nodes, edges = nodes.widened(full.nodes), edges.widened(full.edges)
        nodes, edges = replace(self.nodes or nodes, varied=nodes.varied), self.edges or edges
        return replace(self.target_schema, nodes=nodes, edges=edges, featuriser=featuriser)

    def prepare(self, precompute: Precompute | None) -> None:
        """Add a model's static pooling to the graphs."""
        useful = precompute is not None and any(precompute.names[1:])
        self.prepared = _applied(precompute if useful else None, self.graphs)

    def setup(self, stage: str) -> None:
        if self.prepared is None and self.trainer is not None:
            network = getattr(self.trainer.lightning_module, "network", None)
            self.prepare(getattr(network, "precompute", None))

    def train_dataloader(self) -> Loader:
        trainer, passes = self.trainer, itertools.count()
        return self._loader(
            "train", lambda: [self._seed, trainer.current_epoch if trainer else next(passes)]
        )

    def val_dataloader(self) -> Loader:
        return self._loader("val")

    def test_dataloader(self) -> Loader:
        return self._loader("test")

    def _loader(self, split: str, shuffle: Callable[[], list[int]] | None = None) -> Loader:
        trainer = self.trainer
        ranks = (0, 1) if trainer is None else (trainer.global_rank, trainer.world_size)
        graphs = self.graphs if self.prepared is None else self.prepared
        return Loader(graphs, self.ids[split].numpy(), self.batch_size, shuffle, *ranks)


def _every_code() -> Data:
    """A graph with cycles and a non-edge, and the last code of each of OGB's features."""
    graph = from_edges(6, list(itertools.combinations(range(6), 2))[1:])
    graph.x = (torch.tensor(VOCABULARY["x"]) - 1).repeat(graph.num_nodes, 1)
    graph.edge_attr = (torch.tensor(VOCABULARY["edge_attr"]) - 1).repeat(graph.num_edges, 1)
    return graph


def _applied(transform: Callable[[Data], Data] | None, graphs: Packed) -> Packed:
    if transform is None:
        return graphs
    # Trainable reducers are no part of the structure, so they stay out of its key.
    identity: object = transform
    if isinstance(transform, Precompute):
        steps = zip(transform.steps, transform.names[1:], strict=True)
        identity = [(name, step.pool.select, step.pool.connect) for step, name in steps if name]
    state = cached(key_of(graphs, identity), lambda: transformed(graphs, transform).state())
    return Packed.from_state(state)
