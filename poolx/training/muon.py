"""Muon (Jordan et al., 2024) for a network's hidden matrices, and AdamW for the rest."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95

# Five steps of this polynomial bring all but the smallest singular values close to 1.
_NEWTON_SCHULZ = [(3.4445, -4.7750, 2.0315)] * 5


class Muon(torch.optim.AdamW):
    """Takes orthogonalised steps for `matrices`, and AdamW's steps for the other parameters.

    It follows `torch.optim.Muon` with `adjust_lr_fn="match_rms_adamw"`, which takes matrices only
    and one at a time. A graph network has many small ones, so this stacks those of one shape
    with those of its transpose.
    """

    def __init__(self, network: nn.Module, matrices: list[Tensor], **options: Any) -> None:
        chosen = set(matrices)
        others = [parameter for parameter in network.parameters() if parameter not in chosen]
        groups: list[dict[str, Any]] = [{"params": others}, {"params": matrices}]
        super().__init__(groups, **options)
        self._step_supports_amp_scaling = False  # Only AdamW's half could skip an overflow.

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = None if closure is None else closure()
        group = self.param_groups[1]
        by_shape: dict[Any, dict[Any, list[Tensor]]] = defaultdict(lambda: defaultdict(list))
        for matrix in group["params"]:
            if matrix.grad is not None:
                by_shape[frozenset(matrix.shape)][matrix.shape].append(matrix)
        for alike in by_shape.values():
            self._step_stacked([*alike.values()], group["lr"], group["weight_decay"])
        super().step()
        return loss

    @torch.no_grad()
    def _step_stacked(self, groups: list[list[Any]], lr: Any, weight_decay: float) -> None:
        """Each group has one shape. `lr` is a float, or a tensor if the step is being recorded."""
        stacks = [self._look_ahead(matrices) for matrices in groups]
        tall = [stack.size(1) > stack.size(2) for stack in stacks]
        wide = torch.cat([s.mT if turn else s for s, turn in zip(stacks, tall, strict=True)])
        size = 0.2 * wide.size(2) ** 0.5  # Gives the steps the size of AdamW's.
        steps = (_orthogonalised(wide) * (lr * size)).split([len(stack) for stack in stacks])
        for matrices, step, turn in zip(groups, steps, tall, strict=True):
            torch._foreach_mul_(matrices, 1 - lr * weight_decay)
            torch._foreach_sub_(matrices, (step.mT if turn else step).contiguous().unbind())

    def _look_ahead(self, matrices: list[Any]) -> Tensor:
        """Move the gradients into the momenta. Returns Nesterov's directions."""
        grads = [matrix.grad for matrix in matrices]
        for matrix in matrices:
            if not self.state[matrix]:
                self.state[matrix] = {"momentum": torch.zeros_like(matrix), "step": torch.zeros(())}
            matrix.grad = None  # So that AdamW passes over it.
        momenta = [self.state[matrix]["momentum"] for matrix in matrices]
        torch._foreach_lerp_(momenta, grads, 1 - _MOMENTUM)
        return torch.stack(grads).lerp_(torch.stack(momenta), _MOMENTUM)


def _orthogonalised(stack: Tensor) -> Tensor:
    x = stack / torch.linalg.matrix_norm(stack, keepdim=True).clamp(min=1e-7)
    for a, b, c in _NEWTON_SCHULZ:
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
