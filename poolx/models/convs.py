"""One step of message passing: GIN and its variants, or any PyG convolution."""

import inspect
from dataclasses import replace
from typing import Any

import torch
import torch_geometric.nn
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing

from poolx.graph import Graph
from poolx.models.norms import Norm, Real, normaliser
from poolx.propagate import propagate

_EDGE_RANK = 8


class GINE(nn.Module):
    """`MLP((1 + eps) x_v + sum_u w_uv relu(x_u + e_uv))` (Hu et al., 2020).

    Without edge features the message is `x_u`, which makes it GIN (Xu et al., 2019).

    Args:
        width: The width of node and edge features.
        expand: How many times wider the MLP is inside.
        norm: The normalisation inside the MLP.
        sine: Use `sin(sine * h)` inside the MLP in place of a ReLU. A ReLU network is linear in
            places, so it can cancel a difference that WL finds; this behaves more like a hash.
        fuse: Train in compiled kernels. They have no second derivative.
    """

    def __init__(
        self,
        width: int,
        expand: int = 2,
        norm: Norm = "layer",
        sine: float | None = None,
        fuse: bool = True,
    ) -> None:
        super().__init__()
        self.sine, self.fuses = sine, fuse and sine is None
        self.eps = nn.Parameter(torch.zeros(1))
        self.up = nn.Linear(width, expand * width, bias=False)
        self.norm = normaliser(norm, expand * width)
        self.down = nn.Linear(expand * width, width, bias=False)

    def forward(self, x: Tensor, graph: Graph, real: Real | None = None) -> Tensor:
        source, target = graph.edge_index.unbind()
        messages = propagate(x, source, target, x.size(0), graph.edge_weight, graph.edge_attr)
        h = self.norm(self.up(torch.addcmul(messages, x, 1 + self.eps)), real)
        return self.down(h.relu_() if self.sine is None else (self.sine * h).sin())


class GINPlus(GINE):
    """GINE in which each layer learns its own variation of the edge features.

    `Layers` adds its output as it is, with no ReLU, so that a layer can lower a feature too.
    """

    def __init__(self, width: int, **options: Any) -> None:
        super().__init__(width, **options)
        rank = min(_EDGE_RANK, width)  # A full matrix would add a quarter to the parameters.
        self.variation = nn.Parameter(torch.randn(rank, width) * rank**-0.5)

    def with_own_edges(self, graph: Graph) -> Graph:
        if graph.edge_attr is None:
            code = torch.zeros_like(graph.edge_index[0])
            return replace(graph, edge_attr=self.variation[:1].to(graph.x.dtype), edge_code=code)
        change = graph.edge_attr[:, : len(self.variation)] @ self.variation
        return replace(graph, edge_attr=graph.edge_attr + change)


class PyGConv(nn.Module):
    """Calls a PyG convolution with the edge features and weights that it can take.

    Edge weights multiply the messages of one that has no `edge_weight` argument.
    """

    def __init__(self, conv: type[MessagePassing], width: int, options: dict[str, Any]) -> None:
        super().__init__()
        accepted = inspect.signature(conv).parameters
        defaults = dict.fromkeys(("in_channels", "out_channels", "channels", "edge_dim"), width)
        # The residual connection does the job of self-loops, and the width must stay.
        defaults |= {"add_self_loops": False, "concat": False}
        if "nn" in accepted and "in_channels" not in accepted:
            inner = 2 * width if conv is torch_geometric.nn.EdgeConv else width
            options = {"nn": torch_geometric.nn.MLP([inner, 2 * width, width], norm=None)} | options
        self.conv = conv(**{k: v for k, v in defaults.items() if k in accepted} | options)
        self.takes = set(inspect.signature(self.conv.forward).parameters)

    def forward(self, x: Tensor, graph: Graph, real: Real | None = None) -> Tensor:
        edge_attr, weight = graph.edge_attr, graph.edge_weight
        if edge_attr is None and "edge_attr" in self.takes:
            edge_attr = x.new_zeros(graph.num_edges, x.size(1))
        offered = {"edge_attr": edge_attr, "edge_weight": weight}
        arguments = {name: value for name, value in offered.items() if name in self.takes}
        if weight is None or "edge_weight" in self.takes:
            return self.conv(x, graph.edge_index, **arguments)

        def weigh(conv: nn.Module, _: Any, messages: Tensor) -> Tensor:
            if len(messages) != len(weight):
                raise ValueError(f"{type(conv).__name__} adds edges, so it cannot take weights")
            return messages * weight.view(-1, *[1] * (messages.dim() - 1)).to(messages.dtype)

        with self.conv.register_message_forward_hook(weigh):
            return self.conv(x, graph.edge_index, **arguments)


def build_conv(
    conv: str | type[MessagePassing], width: int, options: dict[str, Any], norm: Norm
) -> nn.Module:
    if conv in ("gin", "gin+"):
        return (GINE if conv == "gin" else GINPlus)(width, norm=norm, **options)
    found = getattr(torch_geometric.nn, conv, None) if isinstance(conv, str) else conv
    if not (isinstance(found, type) and issubclass(found, MessagePassing)):
        raise ValueError(f"conv must be 'gin', 'gin+' or a PyG convolution's name, not {conv!r}")
    return PyGConv(found, width, options)
