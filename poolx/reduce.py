"""Reducers: from the features of a cluster's nodes to the features of the cluster."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor
from torch_geometric.nn import aggr as pyg
from torch_geometric.nn.resolver import aggregation_resolver

from poolx.assignment import Assignment
from poolx.errors import at_least
from poolx.part import Part, mlp

__all__ = ["Aggregate", "InjectiveMLP", "Reducer", "Sum"]


class Reducer(Part, ABC):
    """Maps `[nodes, features]` to `[clusters, features]`.

    Attributes:
        injective: Whether it can give different multisets different results, whatever they are.
        in_channels: The width that it needs, if any.
    """

    injective: bool = False
    in_channels: int | None = None

    @abstractmethod
    def forward(self, x: Tensor, assignment: Assignment) -> Tensor: ...


class Sum(Reducer):
    """The weighted sum `S^T x`.

    Args:
        selu: Apply SELU to it, as DMoN does.
    """

    injective = True

    def __init__(self, *, selu: bool = False) -> None:
        super().__init__()
        self.selu = selu

    def forward(self, x: Tensor, assignment: Assignment) -> Tensor:
        return torch.selu(assignment.sum(x)) if self.selu else assignment.sum(x)


class InjectiveMLP(Reducer):
    """`MLP(S^T MLP(x))`, which can tell any two multisets apart (Xu et al., 2019).

    Args:
        in_channels: The width of `x`.
        out_channels: The width of the result; `in_channels` if absent.
    """

    injective = True

    def __init__(self, in_channels: int, out_channels: int | None = None) -> None:
        super().__init__()
        self.in_channels = at_least("in_channels", in_channels, 1)
        width = in_channels if out_channels is None else at_least("out_channels", out_channels, 1)
        self.before = mlp(in_channels, width, width)
        self.after = mlp(width, width, width)

    def forward(self, x: Tensor, assignment: Assignment) -> Tensor:
        return self.after(assignment.sum(self.before(x)))


class Aggregate(Reducer):
    """Any PyG aggregation, over the weighted features of each cluster's nodes.

    Args:
        aggr: An `Aggregation`, or its name, such as `"mean"` or `"max"`.
    """

    def __init__(self, aggr: str | pyg.Aggregation) -> None:
        super().__init__()
        self.aggr = aggregation_resolver(aggr)
        kinds = {type(module) for module in self.aggr.modules()}
        self.injective = type(self.aggr) is pyg.SumAggregation
        self.invariant = not kinds & _ORDER_DEPENDENT
        self.in_channels = getattr(self.aggr, "in_channels", getattr(self.aggr, "channels", None))

    def forward(self, x: Tensor, assignment: Assignment) -> Tensor:
        if type(self.aggr) is pyg.MeanAggregation and x.is_floating_point():  # It needs no order.
            total = assignment.sum(x.to(torch.promote_types(x.dtype, torch.float32)))
            return (total / assignment.sizes.clamp(min=1).unsqueeze(1)).to(x.dtype)
        cluster, order = assignment.cluster.sort(stable=True)  # Several aggregations need this.
        rows = x[assignment.node[order]].to(torch.promote_types(x.dtype, torch.float32))
        if assignment.scale is not None:
            rows = rows * assignment.scale[order].unsqueeze(1).to(rows.dtype)
        if len(rows) == 0:  # Several aggregations fail on no rows: ask for the width alone.
            return self.aggr(rows.new_zeros(1, x.size(1)), cluster.new_zeros(1))[:0].to(x.dtype)
        return self.aggr(rows, cluster, dim_size=assignment.num_clusters, dim=0).to(x.dtype)


_ORDER_DEPENDENT = {
    pyg.GRUAggregation,
    pyg.LCMAggregation,
    pyg.LSTMAggregation,
    pyg.MLPAggregation,
    pyg.PatchTransformerAggregation,
    pyg.SortAggregation,
}
