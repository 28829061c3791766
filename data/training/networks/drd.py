"""`full`: DRD-Net, after Deng et al., CVPR 2020."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from networks.layers import SIGNED, Conv, Excitation, Network, quantiser

DILATIONS = (1, 3, 5)
# Each block starts close to the identity, so that a deep branch trains from the first step.
RESIDUAL_GAIN = 0.3


@dataclass(frozen=True)
class DrdSize:
    outer_kernel: int  # of each branch's first and last convolution
    rain_channels: int
    rain_blocks: int
    detail_channels: int
    detail_blocks: int


SLIM = DrdSize(1, 40, 4, 20, 2)
PAPER = DrdSize(3, 64, 16, 64, 16)


class RainBlock(nn.Module):
    def __init__(self, channels: int, int8: bool, window: int | None) -> None:
        super().__init__()
        self.first = Conv(channels, channels, 3, int8=int8, norm=True, gain=0.7)
        self.prelu = nn.PReLU(channels)
        self.second = Conv(channels, channels, 3, int8=int8, norm=True, gain=RESIDUAL_GAIN)
        self.excitation = Excitation(channels, 4, window, bias=False)
        self.signed = quantiser(SIGNED, int8)

    def forward(self, x: Tensor) -> Tensor:
        step = self.signed(self.second(self.signed(self.prelu(self.first(x)))))
        return self.signed(x + step * self.excitation(step))


class Dccl(nn.Module):
    """The dilated convolution concatenation layer, with the batch norm that follows it."""

    def __init__(self, channels: int, int8: bool, gain: float) -> None:
        super().__init__()
        self.dilated = nn.ModuleList(
            Conv(channels, channels, 3, int8=int8, dilation=dilation) for dilation in DILATIONS
        )
        self.merge = Conv(channels * len(DILATIONS), channels, int8=int8, norm=True, gain=gain)
        self.signed = quantiser(SIGNED, int8)

    def forward(self, x: Tensor) -> Tensor:
        return self.merge(torch.cat([self.signed(conv(x)) for conv in self.dilated], 1))


class DetailBlock(nn.Module):
    def __init__(self, channels: int, int8: bool) -> None:
        super().__init__()
        self.first = Dccl(channels, int8, 0.7)
        self.prelu = nn.PReLU(channels)
        self.second = Dccl(channels, int8, RESIDUAL_GAIN)
        self.signed = quantiser(SIGNED, int8)

    def forward(self, x: Tensor) -> Tensor:
        return self.signed(x + self.second(self.signed(self.prelu(self.first(x)))))


class Branch(nn.Module):
    def __init__(
        self, widths: tuple[int, int, int], kernel: int, blocks: Iterable[nn.Module], int8: bool
    ) -> None:
        super().__init__()
        inputs, channels, outputs = widths
        self.stem = Conv(inputs, channels, kernel, int8=int8, gain=2)
        self.prelu = nn.PReLU(channels)
        self.blocks = nn.Sequential(*blocks)
        self.tail = Conv(channels, channels, 3, int8=int8, norm=True, gain=RESIDUAL_GAIN)
        self.head = Conv(channels, outputs, kernel, int8=int8, gain=0.02)
        self.signed = quantiser(SIGNED, int8)

    def forward(self, x: Tensor) -> Tensor:
        first = self.signed(self.prelu(self.stem(x)))
        return self.head(self.signed(first + self.tail(self.blocks(first))))


class Drd(Network):
    """Outputs `derained`, from the rain branch alone, and `output`, with detail recovered."""

    def __init__(self, kind: str, size: DrdSize) -> None:
        super().__init__(kind)
        int8, rain, detail = self.int8, size.rain_channels, size.detail_channels
        self.rain = Branch(
            (self.inputs, rain, self.outputs),
            size.outer_kernel,
            (RainBlock(rain, int8, self.window) for _ in range(size.rain_blocks)),
            int8,
        )
        self.detail = Branch(
            (self.inputs + self.outputs if int8 else self.inputs, detail, self.outputs),
            size.outer_kernel,
            (DetailBlock(detail, int8) for _ in range(size.detail_blocks)),
            int8,
        )

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        if self.int8:
            # Behind the front end `derained` says what to remove, so it cannot be added to x.
            derained = self.front_end(self.rain(x))
            both = torch.cat([x, derained], 1)
        else:
            derained = x - self.rain(x)
            both = derained + x
        return {"derained": derained, "output": self.front_end(derained + self.detail(both))}
