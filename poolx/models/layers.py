"""Residual stacks of message-passing layers."""

import shutil
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._triton import has_triton
from torch_geometric.nn import MessagePassing

from poolx.errors import at_least
from poolx.graph import Graph
from poolx.models.convs import GINE, GINPlus, build_conv
from poolx.models.fused import fused_layer
from poolx.models.norms import Norm, Real, normaliser
from poolx.propagate import runs_on_host


class Layers(nn.Module):
    """Residual layers `x + dropout(relu(norm(conv(x))))`.

    Args:
        count: How many.
        width: The width of node and edge features.
        conv: `"gin"`, `"gin+"`, or a PyG convolution as a class or by name, such as `"GATv2Conv"`.
        conv_options: Further arguments of the convolution.
        dropout: The share of each layer's output that is dropped in training.
        norm: Normalise each node over its features, or each feature over the batch.
    """

    def __init__(
        self,
        count: int,
        width: int,
        conv: str | type[MessagePassing] = "gin",
        conv_options: dict[str, Any] | None = None,
        dropout: float = 0.0,
        norm: Norm = "layer",
    ) -> None:
        super().__init__()
        self.convs = nn.ModuleList(
            build_conv(conv, width, conv_options or {}, norm)
            for _ in range(at_least("layers", count, 0))
        )
        self.norms = nn.ModuleList(normaliser(norm, width) for _ in range(count))
        self.dropout, self.rectify = Dropout(dropout), conv != "gin+"

    def forward(self, graph: Graph, padded: bool = False) -> Tensor:
        """If `padded`, the last graph is filler, and stays out of the batch statistics."""
        x = graph.x
        if not self.convs:
            return x
        real = Real.of(graph) if padded else None
        fusable = self.training and _is_plain_float(graph)
        fusable &= runs_triton(x) if padded else runs_on_host(x) and len(x) > 1
        graph = graph if fusable else graph.expanded()  # Once for all layers.
        for conv, norm in zip(self.convs, self.norms, strict=True):
            own = conv.with_own_edges(graph) if isinstance(conv, GINPlus) else graph
            if not (fusable and isinstance(conv, GINE) and conv.fuses and norm.training):
                h = norm(conv(x, own.expanded(), real), real)
                h = h.relu_() if self.rectify else h
            elif real is None:
                linears, norms = (conv.up, conv.down), (conv.norm, norm)
                h = fused_layer(x, own, conv.eps, linears, norms, self.rectify)
            else:
                from poolx.models import gpu

                h = gpu.fused_layer(x, own, conv, norm, real, self.rectify)
            x = x + self.dropout(h)
        return x


def _is_plain_float(graph: Graph) -> bool:
    x, edge_attr = graph.x, graph.edge_attr
    return (
        x.dtype in (torch.float32, torch.float64)
        and (edge_attr is None or edge_attr.dtype == x.dtype)
        and not torch.is_autocast_enabled("cuda" if x.is_cuda else "cpu")
    )


def runs_triton(x: Tensor) -> bool:
    """Triton builds its launchers with a C compiler, which small containers lack."""
    return x.is_cuda and has_triton() and any(map(shutil.which, ("gcc", "clang")))


class Dropout(nn.Dropout):
    """On a CPU, this draws 16 random bits for a feature, which is several times faster."""

    def forward(self, input: Tensor) -> Tensor:
        dropped = round(self.p * 2**16)
        if not (self.training and 0 < dropped < 2**16 and runs_on_host(input)):
            return super().forward(input)
        words = torch.empty(-(-input.numel() // 4), dtype=torch.long).random_(-(2**63), None)
        draws = words.view(torch.int16)[: input.numel()].view(input.shape)
        kept = (draws >= dropped - 2**15).to(input.dtype)
        return input * kept.mul_(2**16 / (2**16 - dropped))
