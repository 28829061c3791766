"""`light`: attention and a lightweight dense block, after Chai, Wang, Lu and Li."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from networks.layers import FRACTION, SIGNED, UNSIGNED, Conv, Excitation, Network, quantiser

MAX_STAGES = 6
RELU_GAIN = 2**0.5


@dataclass(frozen=True)
class LightSize:
    stem_kernel: int
    features: int  # channels that go around the attention module
    attended: int  # channels that go through it
    branch: int  # channels of each of its three branches
    branch_kernels: tuple[int, ...]
    growth: int
    dilations: tuple[int, ...]  # of the smallest depthwise kernel, one for each dense layer
    group_kernels: tuple[int, ...]
    group: int  # channels that each larger depthwise kernel takes
    default_stages: int


SLIM = LightSize(1, 32, 16, 8, (1, 3, 5), 16, (1, 2, 3, 2), (3, 5), 16, 1)
PAPER = LightSize(3, 32, 32, 32, (3, 5, 7), 12, (1, 1, 2, 2, 3, 3), (3, 5, 7), 20, MAX_STAGES)


class Attention(nn.Module):
    """The multi-scale attention module: S = X + λ·Z·softmax(Y), over channels."""

    def __init__(self, size: LightSize, int8: bool) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            Conv(size.attended, size.branch, kernel, int8=int8, gain=RELU_GAIN)
            for kernel in size.branch_kernels
        )
        self.merge = Conv(size.branch * len(size.branch_kernels), size.attended, int8=int8)
        # λ is a factor of this convolution's weights.
        self.value = Conv(size.attended, size.attended, int8=int8)
        self.unsigned = quantiser(UNSIGNED, int8)
        self.signed = quantiser(SIGNED, int8)
        self.fraction = quantiser(FRACTION, int8)

    def forward(self, x: Tensor) -> Tensor:
        scales = torch.cat([self.unsigned(torch.relu(conv(x))) for conv in self.branches], 1)
        share = self.fraction(torch.softmax(self.signed(self.merge(scales)), 1)).type_as(x)
        return self.unsigned(torch.relu(x + self.signed(self.value(x)) * share))


class MultiScaleSeparable(nn.Module):
    """Groups of channels, each with its own depthwise kernel size, then a 1x1 over all of them.

    The paper shuffles the channels before the 1x1, which only reorders that one's weights.
    """

    def __init__(self, inputs: int, size: LightSize, dilation: int, int8: bool) -> None:
        super().__init__()
        larger = len(size.group_kernels) - 1
        self.edges = [0, *range(inputs - larger * size.group, inputs + 1, size.group)]
        self.depthwise = nn.ModuleList(
            Conv(n, n, kernel, int8=int8, dilation=1 if i else dilation, depthwise=True)
            for i, kernel in enumerate(size.group_kernels)
            for n in [self.edges[i + 1] - self.edges[i]]
        )
        self.pointwise = Conv(inputs, size.growth, int8=int8, gain=RELU_GAIN)
        self.unsigned = quantiser(UNSIGNED, int8)
        self.signed = quantiser(SIGNED, int8)

    def forward(self, x: Tensor) -> Tensor:
        groups = [
            self.signed(conv(x[:, self.edges[i] : self.edges[i + 1]]))
            for i, conv in enumerate(self.depthwise)
        ]
        return self.unsigned(torch.relu(self.pointwise(torch.cat(groups, 1))))


class Stage(nn.Module):
    """A dense block with squeeze-and-excitation, which refines the state by one step."""

    def __init__(self, size: LightSize, int8: bool, window: int | None) -> None:
        super().__init__()
        width = size.features + size.attended
        self.layers = nn.ModuleList(
            MultiScaleSeparable(width + i * size.growth, size, dilation, int8)
            for i, dilation in enumerate(size.dilations)
        )
        self.transition = Conv(width + len(self.layers) * size.growth, width, int8=int8, gain=0.5)
        self.excitation = Excitation(width, 8, window, bias=True)
        self.unsigned = quantiser(UNSIGNED, int8)
        self.signed = quantiser(SIGNED, int8)

    def forward(self, state: Tensor) -> Tensor:
        dense = [state]
        for layer in self.layers:
            dense.append(layer(torch.cat(dense, 1) if len(dense) > 1 else state))
        step = self.signed(self.transition(torch.cat(dense, 1)))
        return self.unsigned(torch.relu(state + step * self.excitation(step)))


class Light(Network):
    """Outputs `stage1` to `stage6`, from one set of weights, and `attention`."""

    def __init__(self, kind: str, size: LightSize) -> None:
        super().__init__(kind)
        int8, kernel = self.int8, size.stem_kernel
        self.metadata["derain.stages"] = str(size.default_stages)
        self.features = Conv(self.inputs, size.features, kernel, int8=int8, gain=2)
        self.attended = Conv(self.inputs, size.attended, kernel, int8=int8, gain=2)
        self.attention = Attention(size, int8)
        self.marks = Conv(size.attended, 16 if int8 else 1, int8=int8)
        self.stage = Stage(size, int8, self.window)
        self.head = Conv(size.features + size.attended, self.outputs, kernel, int8=int8, gain=0.02)
        self.fraction = quantiser(FRACTION, int8)

    def encode(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The first state, and the attention map's logits."""
        features = self.unsigned(torch.relu(self.features(x)))
        attended = self.attention(self.unsigned(torch.relu(self.attended(x))))
        return torch.cat([features, attended], 1), self.signed(self.marks(attended))

    def decode(self, x: Tensor, state: Tensor) -> Tensor:
        return self.front_end(self.head(state)) if self.int8 else x - self.head(state)

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        state, marks = self.encode(x)
        outputs = {"attention": self.fraction(torch.sigmoid(marks))}
        for number in range(1, MAX_STAGES + 1):
            state = self.stage(state)
            outputs[f"stage{number}"] = self.decode(x, state)
        return outputs
