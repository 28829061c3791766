"""Layers that both networks share, and the int8 rounding that the slim sizes train with."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

# The engine sums runs of weights in 16 bits: 255 * 128 is the most that fits.
RUN_BOUND = 128
RUN_QUADS = 8
# Rounding moves a run's sum a little, so scales aim just under the bound.
RUN_TARGET = 125


@dataclass(frozen=True)
class Grid:
    """The 256 values that a uint8 tensor stands for."""

    scale: float
    zero_point: int


# Ranges are fixed, and the weights learn to fill them: nothing needs calibrating.
UNSIGNED = Grid(1 / 32, 0)
SIGNED = Grid(1 / 32, 128)
FRACTION = Grid(1 / 256, 0)
FRONT_END = Grid(1 / 64, 128)


def round_through(x: Tensor) -> Tensor:
    """Round, but pass the gradient as if nothing had happened."""
    return x + (x.round() - x).detach()


class ClampThrough(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, low: float, high: float) -> Tensor:
        ctx.save_for_backward(x)
        ctx.limits = low, high
        return x.clamp(low, high)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        (x,), (low, high), (gradient,) = ctx.saved_tensors, ctx.limits, gradients
        return gradient * torch.where(gradient > 0, x > low, x < high), None, None


def clamp_through(x: Tensor, low: float, high: float) -> Tensor:
    """Clamp, but pass the gradients that lead back inside, so that nothing sticks at a limit."""
    return ClampThrough.apply(x, low, high)


class Quantise(nn.Module):
    """Marks a tensor that the engine stores as uint8."""

    def __init__(self, grid: Grid) -> None:
        super().__init__()
        self.grid = grid

    def forward(self, x: Tensor) -> Tensor:
        low, high = -self.grid.zero_point, 255 - self.grid.zero_point
        steps = round_through(clamp_through(x.float() / self.grid.scale, low, high))
        return (steps * self.grid.scale).to(x.dtype)


def quantiser(grid: Grid, int8: bool) -> nn.Module:
    return Quantise(grid) if int8 else nn.Identity()


def heaviest_run(weight: Tensor, depthwise: bool) -> Tensor:
    """For each output channel, the largest same-signed sum of weights in one 16-bit lane."""
    signs = torch.stack([weight.clamp(min=0), (-weight).clamp(min=0)], dim=1)
    if depthwise:
        return signs.flatten(2).sum(2).amax(1)
    lanes = signs.permute(0, 1, 3, 4, 2).reshape(len(weight), 2, -1, 2, 2).sum(4)
    runs = lanes.unfold(2, min(RUN_QUADS, lanes.shape[2]), 1).sum(4)
    return runs.flatten(1).amax(1)


class Conv(nn.Module):
    """A convolution that keeps its input's size, with an optional batch norm after it."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        *,
        int8: bool,
        dilation: int = 1,
        depthwise: bool = False,
        norm: bool = False,
        gain: float = 1,
    ) -> None:
        super().__init__()
        self.int8, self.dilation, self.depthwise = int8, dilation, depthwise
        self.groups = inputs if depthwise else 1
        self.padding = dilation * (kernel // 2)
        weight = torch.randn(outputs, inputs // self.groups, kernel, kernel)
        self.weight = nn.Parameter(weight * (1 if norm else gain) / weight[0].numel() ** 0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.norm = nn.BatchNorm2d(outputs, eps=1e-3) if norm else None
        if self.norm is not None:
            nn.init.constant_(self.norm.weight, gain)

    def weight_scale(self) -> Tensor:
        run = heaviest_run(self.weight.detach(), self.depthwise)
        return (run / RUN_TARGET).clamp(min=1e-8).view(-1, 1, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        weight: Tensor = self.weight
        if self.int8:
            scale = self.weight_scale()
            weight = round_through(weight / scale) * scale
        groups = self.groups
        if self.depthwise and x.is_cuda:
            # Tensor cores run a diagonal dense kernel well at any size and dilation.
            weight, groups = weight * torch.eye(groups, device=x.device)[..., None, None], 1
        y = functional.conv2d(x, weight, self.bias, 1, self.padding, self.dilation, groups)
        return y if self.norm is None else self.norm(y)


class Excitation(nn.Module):
    """Squeeze-and-excitation's gate, from the mean of each window, or of the whole picture."""

    def __init__(self, channels: int, hidden: int, window: int | None, bias: bool) -> None:
        super().__init__()
        self.window = window
        self.squeeze = nn.Conv2d(channels, hidden, 1, bias=bias)
        self.excite = nn.Conv2d(hidden, channels, 1, bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        if self.window is None:
            return self.gate(x.mean((2, 3), keepdim=True))
        count, channels, height, width = x.shape
        pixels = x.permute(0, 2, 3, 1)
        windows = pixels.reshape(
            count, -1, self.window, width // self.window, self.window, channels
        )
        gate = self.gate(windows.mean((2, 4)).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        spread = gate[:, :, None, :, None].expand_as(windows)
        return spread.reshape(count, height, width, channels).permute(0, 3, 1, 2)

    def gate(self, means: Tensor) -> Tensor:
        # Keras 2's hard sigmoid, which DRD-Net was trained with.
        return (0.2 * self.excite(self.squeeze(means).relu()) + 0.5).clamp(0, 1)


class Network(nn.Module):
    """What training and export need of either network. `forward` returns its named outputs."""

    def __init__(self, kind: str) -> None:
        super().__init__()
        self.kind = kind
        self.inputs, self.outputs = {"video": (68, 52), "luma": (16, 16), "rgb": (3, 3)}[kind]
        self.int8 = kind != "rgb"
        # A window of a fixed size sees as much rain at run time as it did in training.
        self.window = 16 if self.int8 else None
        self.metadata = {"derain.format": "1", "derain.input": kind}
        self.unsigned = quantiser(UNSIGNED, self.int8)
        self.signed = quantiser(SIGNED, self.int8)
        self.front_end = quantiser(FRONT_END, self.int8)
