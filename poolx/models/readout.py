"""From the nodes of several types or levels to one row per graph."""

from typing import Literal

import torch
from torch import Tensor, nn

from poolx.errors import one_of
from poolx.propagate import propagate

Readout = Literal["sum", "mean", "both", "all"]

# Brings the sum over a molecule close to the scale that the layers after it start from.
_SUM_SCALE = 0.1


class TypePooling(nn.Module):
    """`sum_t MLP_t(sum of the nodes of type t)` (Jogl et al., Appendix D.1).

    Args:
        width: The width of the features and of the result.
        num_types: How many types there are.
        aggr: Whether each type's nodes are summed, averaged, or both. `"all"` adds their maximum.
    """

    def __init__(self, width: int, num_types: int, aggr: Readout = "sum") -> None:
        super().__init__()
        self.aggr = one_of("readout", aggr, Readout)
        inputs = {"both": 2, "all": 3}.get(aggr, 1) * width
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(num_types, inputs, width).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(num_types, 1, width))

    def forward(self, x: Tensor, node_type: Tensor, batch: Tensor, num_graphs: int) -> Tensor:
        slot, num_slots = node_type * num_graphs + batch, self.weight.size(0) * num_graphs
        node = torch.arange(x.size(0), device=x.device)
        total = propagate(x, node, slot, num_slots)
        parts = [] if self.aggr == "mean" else [total * _SUM_SCALE]
        if self.aggr != "sum":
            count = propagate(torch.ones_like(node, dtype=torch.float), node, slot, num_slots)
            parts.append(total / count.clamp(min=1).unsqueeze(1).to(x.dtype))
        if self.aggr == "all":
            slots = slot.unsqueeze(1).expand_as(x)
            parts.append(
                torch.zeros_like(total).scatter_reduce(0, slots, x, "amax", include_self=False)
            )
        by_type = torch.cat(parts, dim=1).unflatten(0, (self.weight.size(0), num_graphs))
        return torch.baddbmm(self.bias, by_type, self.weight).relu().sum(dim=0)
