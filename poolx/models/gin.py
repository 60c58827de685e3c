"""The flat baseline."""

from poolx.models.hierarchical import Hierarchical
from poolx.models.norms import Norm
from poolx.models.readout import Readout
from poolx.schema import Schema


class GIN(Hierarchical):
    """A residual GIN, or GINE where edges have features: a hierarchy with no pooled level.

    Args:
        schema: The data's features and targets.
        width: The width of all hidden features.
        layers: How many message-passing layers there are.
        dropout: The share of each layer's output that is dropped in training.
        norm: Normalise each node over its features, or each feature over the batch. If absent,
            the latter, unless all nodes have the same features.
        readout: Whether the nodes are summed or averaged. See `TypePooling` for more.
        type_pooling: Read out each `node_type` by itself.
    """

    def __init__(
        self,
        schema: Schema,
        *,
        width: int = 64,
        layers: int = 4,
        dropout: float = 0.0,
        norm: Norm | None = None,
        readout: Readout = "sum",
        type_pooling: bool = True,
    ) -> None:
        super().__init__(
            schema,
            width=width,
            layers=layers,
            dropout=dropout,
            norm=norm,
            readout=readout,
            type_pooling=type_pooling,
        )
