"""Muon (Jordan et al. 2024): momentum whose update for each matrix is made nearly orthogonal.

PyTorch's own takes no convolutions and treats one matrix at a time, and ours are small and many.
"""

from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
ITERATIONS = 5


def orthogonalise(stack: Tensor) -> Tensor:
    a, b, c = NEWTON_SCHULZ
    stack = stack / (stack.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(ITERATIONS):
        gram = stack @ stack.mT
        stack = torch.baddbmm(
            stack, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), stack, beta=a
        )
    return stack


class Muon(torch.optim.Optimizer):
    def __init__(self, weights: list[Tensor], lr: Tensor, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})
        # Zeros around a matrix change nothing, so all of them share one stack.
        rows, columns = max(len(x) for x in weights), max(x[0].numel() for x in weights)
        inside = weights[0].new_zeros((len(weights), rows, columns), dtype=torch.bool)
        for mask, weight in zip(inside, weights, strict=True):
            mask[: len(weight), : weight[0].numel()] = True
        self.shape, self.places = inside.shape, inside.flatten().nonzero()[:, 0]
        self.state[weights[0]]["momenta"] = weights[0].new_zeros(len(self.places))

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        weights = group["params"]
        gradients = torch.cat([x.grad.flatten() for x in weights])
        momenta = self.state[weights[0]]["momenta"].lerp_(gradients, 1 - MOMENTUM)
        stack = gradients.new_zeros(self.shape)
        stack.put_(self.places, gradients.lerp(momenta, MOMENTUM))
        steps = orthogonalise(stack).take(self.places) * group["lr"]
        for weight, step in zip(weights, steps.split([x.numel() for x in weights]), strict=True):
            weight.lerp_(weight.new_zeros(()), group["lr"] * group["weight_decay"]).sub_(
                step.view(weight.shape)
            )
