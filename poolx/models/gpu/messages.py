"""`(1 + eps) x_v + sum_u w_uv relu(x_u + e_uv)`, with no row per edge in memory.

The kernels treat each node's own term as one more edge, numbered after the others.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from poolx.graph import Graph
from poolx.models.norms import Real

_EDGES, _COLUMNS = 32, 64

# Many edges share a row of features. They add its gradient into several copies, to wait less.
_EDGES_PER_COPY, _MOST_COPIES = 64, 32


def gathered(x: Tensor, eps: Tensor, graph: Graph, real: Real) -> Tensor:
    """The edge weights get no gradient: those of a padded batch are data."""
    weight = None if graph.edge_weight is None else graph.edge_weight.to(x.dtype)
    given = (x, eps, graph.edge_attr, graph.edge_code, weight, real.mask, graph.edge_index)
    return _Gathered.apply(*(None if tensor is None else tensor.contiguous() for tensor in given))


class _Gathered(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *given: Any) -> Tensor:
        ctx.save_for_backward(*given)
        out = torch.zeros_like(given[0])
        _launch(_forward, given, out)
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        x, _, table, *_, edge_index = given = ctx.saved_tensors
        rows, width = 0 if table is None else len(table), x.size(1)
        copies = min(edge_index.size(1) // (_EDGES_PER_COPY * max(rows, 1)) + 1, _MOST_COPIES)
        sizes = [x.numel(), copies * rows * width, 1]
        x_grad, table_grad, eps_grad = x.new_zeros(sum(sizes)).split(sizes)
        _launch(_backward, given, grads[0].contiguous(), x_grad, eps_grad, table_grad, rows, copies)
        table_grad = table_grad.view(copies, rows, width)
        summed = None if table is None else table_grad.sum(dim=0) if copies > 1 else table_grad[0]
        return x_grad.view_as(x), eps_grad, summed, None, None, None, None


def _launch(kernel: Any, given: tuple[Any, ...], *others: Any) -> None:
    (nodes, width), edges = given[0].shape, given[-1].size(1)
    grid = (triton.cdiv(edges + nodes, _EDGES), triton.cdiv(width, _COLUMNS))
    kernel[grid](*given, edges, nodes, *others, width, _EDGES, _COLUMNS)


@triton.jit
def _terms(x, eps, table, code, weight, real, edge_index, edges, nodes, WIDTH, EDGES, COLUMNS):
    """A block's terms before the ReLU, their factors, their places, and which are own terms."""
    e = tl.program_id(0).to(tl.int64) * EDGES + tl.arange(0, EDGES)[:, None]
    f = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    is_edge = e < edges
    source = tl.where(is_edge, tl.load(edge_index + e, is_edge), e - edges) * WIDTH + f
    node = tl.where(is_edge, tl.load(edge_index + edges + e, is_edge), e - edges)
    # The filler's edges all end in one node, where they would wait for each other.
    inside, target = tl.load(real + node, node < nodes, 0) & (f < WIDTH), node * WIDTH + f
    term, factor = tl.load(x + source, inside, 0), tl.where(is_edge, 1, 1 + tl.load(eps))
    if weight is not None:
        factor *= tl.load(weight + e, is_edge, 1)
    entry = e * WIDTH + f
    if code is not None:
        entry = tl.load(code + e, is_edge, 0) * WIDTH + f
    if table is not None:
        term += tl.load(table + entry, inside & is_edge, 0)
        factor = tl.where(is_edge & (term <= 0), 0, factor)
    return term, factor, source, target, entry, is_edge, inside


@triton.jit(do_not_specialize=["edges", "nodes"])
def _forward(
    x, eps, table, code, weight, real, edge_index, edges, nodes, out,
    WIDTH: tl.constexpr, EDGES: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    term, factor, _, target, _, _, inside = _terms(
        x, eps, table, code, weight, real, edge_index, edges, nodes, WIDTH, EDGES, COLUMNS
    )
    tl.atomic_add(out + target, factor * term, inside, sem="relaxed")


@triton.jit(do_not_specialize=["edges", "nodes", "rows", "copies"])
def _backward(
    x, eps, table, code, weight, real, edge_index, edges, nodes,
    grad, x_grad, eps_grad, table_grad, rows, copies,
    WIDTH: tl.constexpr, EDGES: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    term, factor, source, target, entry, is_edge, inside = _terms(
        x, eps, table, code, weight, real, edge_index, edges, nodes, WIDTH, EDGES, COLUMNS
    )
    arriving = tl.load(grad + target, inside, 0)
    tl.atomic_add(x_grad + source, factor * arriving, inside, sem="relaxed")
    if table is not None:
        copy = table_grad + (tl.program_id(0) % copies).to(tl.int64) * rows * WIDTH
        tl.atomic_add(copy + entry, factor * arriving, inside & is_edge, sem="relaxed")
    if (tl.program_id(0) + 1) * EDGES > edges:
        tl.atomic_add(eps_grad, tl.sum(tl.where(is_edge, 0, term * arriving)), sem="relaxed")
