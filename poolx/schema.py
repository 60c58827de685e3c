"""What a model must know about a data set: its features and its targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data

from poolx.errors import one_of

TaskName = Literal["regression", "binary", "multiclass"]

# Where PyG's transforms put positional encodings, and all that a network reads of a node.
POSITIONS = ("random_walk_pe", "laplacian_eigenvector_pe")
NODE_FEATURES = ("x", "x_codes", *POSITIONS)


@dataclass(frozen=True)
class Features:
    """The features of nodes, or of edges.

    Attributes:
        vocabulary: For each column of category codes, how many codes it has.
        width: The number of real features.
        types: The number of values of `node_type` or `edge_type`; 0 without that attribute.
        varied: Whether any two rows differ in their features or type.
    """

    vocabulary: tuple[int, ...] = ()
    width: int = 0
    types: int = 0
    varied: bool = False

    @staticmethod
    def of(values: Sequence[Tensor | None], types: Tensor | None) -> "Features":
        codes, real = codes_and_reals(values)
        vocabulary: tuple[int, ...] = ()
        if codes is not None:
            largest = codes.amax(dim=0) if len(codes) else codes.new_zeros(codes.size(1))
            vocabulary = tuple((largest.clamp(min=0) + 1).tolist())
        count = 0 if types is None else int(types.max()) + 1 if len(types) else 1
        varied = any((part != part[:1]).any() for part in (codes, real, types) if part is not None)
        return Features(vocabulary, 0 if real is None else real.size(1), count, varied)

    def widened(self, other: "Features") -> "Features":
        """With room for the codes and types of both."""
        vocabulary = tuple(map(max, self.vocabulary, other.vocabulary))
        return replace(self, vocabulary=vocabulary, types=max(self.types, other.types))


@dataclass(frozen=True)
class Schema:
    """The features and targets of a data set.

    Attributes:
        nodes: The node features.
        edges: The edge features.
        task: `"binary"` covers several labels too, and labels may be missing (NaN).
        outputs: The number of targets or, for `"multiclass"`, of classes.
        mean: Each regression target's mean over the training split.
        deviation: Each regression target's standard deviation over the training split.
        targets: The names of the targets, where the data has any.
        featuriser: The name of what made the graphs from SMILES, if anything did.
    """

    nodes: Features = Features()
    edges: Features = Features()
    task: TaskName = "regression"
    outputs: int = 1
    mean: tuple[float, ...] = ()
    deviation: tuple[float, ...] = ()
    targets: tuple[str, ...] = ()
    featuriser: str | None = None

    @staticmethod
    def of(
        graphs: Data | Sequence[Data], task: TaskName | None = None, train: Tensor | None = None
    ) -> "Schema":
        """Read the schema off a data set. Integer features are category codes.

        One column of integers in `y` gives classes; only 0, 1 and NaN give binary labels; anything
        else is regression. `task` overrides that, and `train` selects the training rows of `y`.
        """
        data = graphs if isinstance(graphs, Data) else Batch.from_data_list(list(graphs))
        found = data.to_dict()
        nodes = Features.of([found.get(key) for key in NODE_FEATURES], found.get("node_type"))
        edges = Features.of([found.get("edge_attr")], found.get("edge_type"))
        for key in {*NODE_FEATURES, "edge_attr", "y"} & found.keys():
            values = found[key]
            if (
                values.is_floating_point()
                and (values.isinf() if key == "y" else ~values.isfinite()).any()
            ):
                raise ValueError(f"{key} holds {'infinity' if key == 'y' else 'NaN or infinity'}")
        if "y" not in found:
            return Schema(nodes, edges)
        y = as_columns(found["y"])
        labels = y[~y.isnan()]
        binary = bool(((labels == 0) | (labels == 1)).all())
        if task is None:
            classes = y.size(1) == 1 and not y.is_floating_point() and y.dtype != torch.bool
            task = "multiclass" if classes else "binary" if binary else "regression"
        if one_of("task", task, TaskName) == "multiclass":
            if y.size(1) != 1 or (labels < 0).any() or (labels != labels.long()).any():
                raise ValueError("task 'multiclass' needs one target with classes 0, 1, 2, ...")
            return Schema(nodes, edges, task, max(int(labels.max()) + 1, 2))
        if task == "binary":
            if not binary:
                raise ValueError("task 'binary' needs labels that are 0, 1 or missing")
            return Schema(nodes, edges, task, y.size(1))
        seen = (y if train is None else y[train]).double()
        mean = seen.nanmean(dim=0).nan_to_num()
        deviation = (seen - mean).square().nanmean(dim=0).sqrt()
        deviation = deviation.where(deviation > 0, 1.0)
        scaling = tuple(mean.tolist()), tuple(deviation.tolist())
        return Schema(nodes, edges, task, y.size(1), *scaling)

    @staticmethod
    def from_dict(fields: Mapping[str, Any]) -> "Schema":
        """The inverse of `dataclasses.asdict`."""
        features = {key: Features(**fields[key]) for key in ("nodes", "edges")}
        return Schema(**{**fields, **features})


def as_columns(values: Tensor) -> Tensor:
    """`values` with two dimensions."""
    return values.unsqueeze(1) if values.dim() == 1 else values.flatten(1)


def codes_and_reals(values: Sequence[Tensor | None]) -> tuple[Tensor | None, Tensor | None]:
    """The integer columns and the real columns of several tensors. Booleans are real."""
    codes, reals = [], []
    for columns in (as_columns(tensor) for tensor in values if tensor is not None):
        if columns.size(1) == 0:
            continue
        if columns.is_floating_point():
            reals.append(columns)
        elif columns.dtype == torch.bool:
            reals.append(columns.float())
        else:
            codes.append(columns.long())
    return _joined(codes), _joined(reals)


def _joined(parts: list[Tensor]) -> Tensor | None:
    return None if not parts else parts[0] if len(parts) == 1 else torch.cat(parts, dim=1)
