"""A GINE layer's training step on a padded batch, in Triton. Import it only where Triton is."""

from torch import Tensor, nn

from poolx.graph import Graph
from poolx.models.convs import GINE
from poolx.models.gpu.messages import gathered
from poolx.models.gpu.norms import normalised
from poolx.models.norms import Real


def fused_layer(
    x: Tensor, graph: Graph, conv: GINE, norm: nn.Module, real: Real, rectify: bool
) -> Tensor:
    h = normalised(conv.up(gathered(x, conv.eps, graph, real)), conv.norm, real, rectify=True)
    return normalised(conv.down(h), norm, real, rectify)
