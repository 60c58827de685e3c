"""Normalisations that can leave padding out."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from poolx.errors import one_of
from poolx.graph import Graph
from poolx.schema import Schema

Norm = Literal["batch", "layer"]

_MOMENTUM = 0.1


class Real(NamedTuple):
    """Which rows of a padded batch are no filler, as `[rows, 1]`, and how many those are."""

    mask: Tensor
    total: Tensor

    @staticmethod
    def of(graph: Graph) -> "Real":
        mask = (graph.batch < graph.num_graphs - 1).unsqueeze(1)
        return Real(mask, mask.sum())


class BatchNorm(nn.BatchNorm1d):
    """Batch normalisation that uses its running statistics for fewer than two rows.

    With `real`, other rows are ignored and come out as zeros.
    """

    def forward(self, input: Tensor, real: Real | None = None) -> Tensor:
        assert self.running_mean is not None and self.running_var is not None
        if real is None or not self.training:
            learning = self.training and input.size(0) > 1
            statistics = (self.running_mean, self.running_var, self.weight, self.bias)
            return nn.functional.batch_norm(input, *statistics, learning, _MOMENTUM, self.eps)
        mask, count = real
        x = input.where(mask, 0).to(self.running_mean.dtype)
        mean = x.sum(dim=0) / count.clamp(min=1)
        variance = (x - mean).where(mask, 0).square().sum(dim=0) / count.clamp(min=1)
        used_mean = mean.where(count > 1, self.running_mean)
        used_variance = variance.where(count > 1, self.running_var)
        with torch.no_grad():
            unbiased = variance * count / (count - 1).clamp(min=1)
            self.running_mean.lerp_(used_mean, _MOMENTUM)
            self.running_var.lerp_(unbiased.where(count > 1, self.running_var), _MOMENTUM)
        out = (x - used_mean) * ((used_variance + self.eps).rsqrt() * self.weight) + self.bias
        return out.where(mask, 0).to(input.dtype)


class LayerNorm(nn.LayerNorm):
    """Takes the mask that `BatchNorm` takes. Its rows are independent, so it needs none."""

    def forward(self, input: Tensor, real: Real | None = None) -> Tensor:
        return super().forward(input)


def norm_for(schema: Schema) -> Norm:
    """Batch statistics fit better. But regular graphs whose nodes look alike give them no
    variance, and evaluation then diverges."""
    return "batch" if schema.nodes.varied else "layer"


def normaliser(kind: Norm, width: int) -> nn.Module:
    return BatchNorm(width) if one_of("norm", kind, Norm) == "batch" else LayerNorm(width)
