"""A normalisation and the ReLU after it, as `poolx.models.norms` defines them."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor, nn

from poolx.models.norms import Real

_BLOCK, _COLUMNS = 2048, 64


def normalised(x: Tensor, norm: Any, real: Real, rectify: bool) -> Tensor:
    function = _OverFeatures if isinstance(norm, nn.LayerNorm) else _OverBatch
    return function.apply(x.contiguous(), norm.weight, norm.bias, norm, real, rectify)


class _OverFeatures(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        x, scale, shift, norm, _, rectify = arguments
        ctx.save_for_backward(x, scale, shift)
        ctx.launch = _launcher(x, triton.next_power_of_2(x.size(1)), norm.eps, rectify)
        out = torch.empty_like(x)
        ctx.launch(_over_features, x, scale, shift, out)
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        x, _, _ = given = ctx.saved_tensors
        x_grad, sums = torch.empty_like(x), x.new_zeros(2, x.size(1))
        ctx.launch(_over_features_backward, *given, grads[0].contiguous(), sums, x_grad)
        return x_grad, *sums, None, None, None


class _OverBatch(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        x, scale, shift, norm, real, rectify = arguments
        out, (sums, used) = torch.empty_like(x), x.new_zeros(2, 2, x.size(1))
        ctx.save_for_backward(x, scale, shift, *real, used)
        ctx.launch = _launcher(x, _COLUMNS, norm.eps, rectify)
        ctx.launch(_moments, x, real.mask, sums)
        running = (norm.running_mean, norm.running_var, norm.momentum)
        ctx.launch(_over_batch, x, scale, shift, *real, used, sums, *running, out)
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        x, grad = ctx.saved_tensors[0], grads[0].contiguous()
        x_grad, sums = torch.empty_like(x), x.new_zeros(2, x.size(1))
        ctx.launch(_over_batch_backward, *ctx.saved_tensors, grad, sums, None)
        ctx.launch(_over_batch_backward, *ctx.saved_tensors, grad, sums, x_grad)
        return x_grad, *sums, None, None, None


def _launcher(x: Tensor, columns: int, eps: float, rectify: bool) -> Any:
    (rows, width), height = x.shape, max(_BLOCK // columns, 1)
    grid = (triton.cdiv(rows, height), triton.cdiv(width, columns))
    return lambda kernel, *given: kernel[grid](*given, rows, eps, rectify, width, height, columns)


@triton.jit
def _block(rows, WIDTH, HEIGHT, COLUMNS):
    """A block's rows, its columns, the places of its entries, and which of those exist."""
    row = tl.program_id(0).to(tl.int64) * HEIGHT + tl.arange(0, HEIGHT)[:, None]
    f = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    return row, f, row * WIDTH + f, (row < rows) & (f < WIDTH)


@triton.jit
def _add_columns(sums, first, second, f, WIDTH):
    tl.atomic_add(sums + f, tl.sum(first, 0, keep_dims=True), f < WIDTH, sem="relaxed")
    tl.atomic_add(sums + WIDTH + f, tl.sum(second, 0, keep_dims=True), f < WIDTH, sem="relaxed")


@triton.jit
def _rectified(values, unit, scale, shift, f, RECTIFY, WIDTH):
    """`values`, with zeros where the ReLU cuts the output off."""
    if RECTIFY:
        values = tl.where(_affine(unit, scale, shift, f, WIDTH) <= 0, 0, values)
    return values


@triton.jit
def _affine(unit, scale, shift, f, WIDTH):
    return unit * tl.load(scale + f, f < WIDTH, 0) + tl.load(shift + f, f < WIDTH, 0)


@triton.jit
def _unit_rows(x, place, inside, eps, WIDTH):
    values = tl.load(x + place, inside, 0)
    centred = tl.where(inside, values - tl.sum(values, 1, keep_dims=True) / WIDTH, 0)
    inverse = 1 / tl.sqrt(tl.sum(centred * centred, 1, keep_dims=True) / WIDTH + eps)
    return centred * inverse, inverse


@triton.jit(do_not_specialize=["rows"])
def _over_features(
    x, scale, shift, out, rows, eps,
    RECTIFY: tl.constexpr, WIDTH: tl.constexpr, HEIGHT: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    _, f, place, inside = _block(rows, WIDTH, HEIGHT, COLUMNS)
    unit, _ = _unit_rows(x, place, inside, eps, WIDTH)
    result = _affine(unit, scale, shift, f, WIDTH)
    tl.store(out + place, _rectified(result, unit, scale, shift, f, RECTIFY, WIDTH), inside)


@triton.jit(do_not_specialize=["rows"])
def _over_features_backward(
    x, scale, shift, grad, sums, x_grad, rows, eps,
    RECTIFY: tl.constexpr, WIDTH: tl.constexpr, HEIGHT: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    _, f, place, inside = _block(rows, WIDTH, HEIGHT, COLUMNS)
    unit, inverse = _unit_rows(x, place, inside, eps, WIDTH)
    passed = _rectified(tl.load(grad + place, inside, 0), unit, scale, shift, f, RECTIFY, WIDTH)
    _add_columns(sums, passed * unit, passed, f, WIDTH)
    passed *= tl.load(scale + f, f < WIDTH, 0)
    shared = tl.sum(passed, 1, keep_dims=True) + unit * tl.sum(passed * unit, 1, keep_dims=True)
    tl.store(x_grad + place, inverse * (passed - shared / WIDTH), inside)


@triton.jit(do_not_specialize=["rows"])
def _moments(
    x, real, sums, rows, eps,
    RECTIFY: tl.constexpr, WIDTH: tl.constexpr, HEIGHT: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    """The moments are about the first row, so that a large mean does not cancel the variance."""
    row, f, place, inside = _block(rows, WIDTH, HEIGHT, COLUMNS)
    counted = inside & tl.load(real + row, row < rows, 0)
    offset = tl.where(counted, tl.load(x + place, counted) - tl.load(x + f, f < WIDTH), 0)
    _add_columns(sums, offset, offset * offset, f, WIDTH)


@triton.jit(do_not_specialize=["rows"])
def _over_batch(
    x, scale, shift, real, total, used, sums, running_mean, running_var, momentum, out, rows, eps,
    RECTIFY: tl.constexpr, WIDTH: tl.constexpr, HEIGHT: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    row, f, place, inside = _block(rows, WIDTH, HEIGHT, COLUMNS)
    count, column = tl.load(total), f < WIDTH
    mean, variance = tl.load(running_mean + f, column, 0), tl.load(running_var + f, column, 1)
    writes = f < tl.where(tl.program_id(0) == 0, WIDTH, 0)
    if count > 1:
        offset = tl.load(sums + f, column, 0) / count
        old_mean, old_variance = mean, variance
        mean = tl.load(x + f, column, 0) + offset
        variance = tl.maximum(tl.load(sums + WIDTH + f, column, 0) / count - offset * offset, 0)
        unbiased = variance * count / (count - 1)
        tl.debug_barrier()  # Every thread must have read the running statistics.
        tl.store(running_mean + f, old_mean + momentum * (mean - old_mean), writes)
        tl.store(running_var + f, old_variance + momentum * (unbiased - old_variance), writes)
    inverse = 1 / tl.sqrt(variance + eps)
    tl.store(used + f, mean, writes)
    tl.store(used + WIDTH + f, inverse, writes)
    unit = (tl.load(x + place, inside, 0) - mean) * inverse
    result = tl.where(tl.load(real + row, row < rows, 0), _affine(unit, scale, shift, f, WIDTH), 0)
    tl.store(out + place, _rectified(result, unit, scale, shift, f, RECTIFY, WIDTH), inside)


@triton.jit(do_not_specialize=["rows"])
def _over_batch_backward(
    x, scale, shift, real, total, used, grad, sums, x_grad, rows, eps,
    RECTIFY: tl.constexpr, WIDTH: tl.constexpr, HEIGHT: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    """Without `x_grad`, this fills `sums`, which the run with it then needs whole."""
    row, f, place, inside = _block(rows, WIDTH, HEIGHT, COLUMNS)
    counted, column = inside & tl.load(real + row, row < rows, 0), f < WIDTH
    inverse = tl.load(used + WIDTH + f, column, 0)
    unit = (tl.load(x + place, counted, 0) - tl.load(used + f, column, 0)) * inverse
    passed = _rectified(tl.load(grad + place, counted, 0), unit, scale, shift, f, RECTIFY, WIDTH)
    if x_grad is None:
        _add_columns(sums, passed * unit, passed, f, WIDTH)
    else:
        count = tl.load(total)
        if count > 1:
            shared = tl.load(sums + WIDTH + f, column, 0) + unit * tl.load(sums + f, column, 0)
            passed -= shared / count
        result = inverse * tl.load(scale + f, column, 0) * passed
        tl.store(x_grad + place, tl.where(counted, result, 0), inside)
