"""Builds ONNX graphs for the tests: by hand, or at random from the engine's whole subset."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


class Builder:
    def __init__(self, channels: int = 4, kind: int = TensorProto.FLOAT) -> None:
        self.input = helper.make_tensor_value_info("input", kind, [1, channels, "height", "width"])
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, value: Any, dtype: type = np.float32) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.array(value).astype(dtype), name))
        return name

    def node(self, kind: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """Inputs that are not names become float constants."""
        name = name or f"node{len(self.nodes)}"
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        self.nodes.append(helper.make_node(kind, names, [name], name, **attributes))
        return name

    def model(self, *outputs: str, opset: int = 17) -> onnx.ModelProto:
        ports = [onnx.ValueInfoProto(name=name) for name in outputs or self.nodes[-1].output]
        graph = helper.make_graph(self.nodes, "test", [self.input], ports, self.constants)
        return helper.make_model(
            graph, ir_version=8, opset_imports=[helper.make_opsetid("", opset)]
        )


@dataclass(frozen=True)
class Picture:
    name: str
    channels: int


class RandomGraph(Builder):
    """Values stay near -3 to 3. Tidy graphs are like the shipped ones, and reach the fast paths."""

    def __init__(self, seed: int, quantised: bool) -> None:
        self.random = np.random.default_rng(seed)
        self.quantised, self.tidy = quantised, self.chance(0.5)
        x = Picture("input", self.channels())
        coded = quantised and self.chance(0.7)
        super().__init__(x.channels, TensorProto.UINT8 if coded else TensorProto.FLOAT)
        if coded:
            x = Picture(self.node("DequantizeLinear", x.name, *self.code(np.uint8)), x.channels)
        self.pictures = [x]
        makers = [self.conv] * 3 + [self.depthwise] * 2 + [self.dccl, self.excite, self.product]
        makers += [self.residual, self.binary, self.concat, self.slice, self.activate, self.softmax]
        for _ in range(self.random.integers(2, 9)):
            y = self.pick(makers)(
                self.pictures[-1] if self.chance(0.7) else self.pick(self.pictures)
            )
            while self.chance(0.2 if self.tidy else 0.5):
                y = self.activate(y)
            self.pictures.append(self.round(y))
        self.outputs = sorted({self.pictures[-1].name, self.pick(self.pictures[1:]).name})

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, choices: Any) -> Any:
        return choices[self.random.integers(len(choices))]

    def channels(self) -> int:
        return self.pick([4, 8, 12, 36] if self.tidy else [1, 2, 3, 4, 5, 7, 8, 13, 34])

    def code(self, dtype: type) -> tuple[str, str]:
        scale = 1 / 32 if self.tidy else self.random.uniform(0.02, 0.05)
        zero_point = self.pick([0, 128] if self.tidy else range(60, 200)) + np.iinfo(dtype).min
        return self.constant(scale), self.constant(zero_point, dtype)

    def round(self, x: Picture) -> Picture:
        if not self.quantised or (not self.tidy and self.chance(0.2)):
            return x
        dtype = np.int8 if self.chance(0.2) else np.uint8
        code = self.code(dtype)
        codes = self.node("QuantizeLinear", x.name, *code)
        reading = self.code(dtype) if not self.tidy and self.chance(0.1) else code
        return Picture(self.node("DequantizeLinear", codes, *reading), x.channels)

    def weights(self, shape: tuple[int, ...]) -> str:
        values = self.random.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        if not self.quantised or self.chance(0.1):
            return self.constant(values)
        largest = self.pick([5, 12, 40, 127])  # within the bound for 16-bit sums, and far outside
        scales = abs(values).max((1, 2, 3)) / largest
        integers = self.constant((values.T / scales).T.round(), np.int8)
        zeros = self.constant(np.zeros(shape[0]), np.int8)
        return self.node("DequantizeLinear", integers, scales, zeros, axis=0)

    def convolve(
        self, x: Picture, outputs: int, sides: Any, dilations: Any, groups: int = 1
    ) -> Picture:
        inputs = [x.name, self.weights((outputs, x.channels // groups, *sides))]
        inputs += [self.constant(self.random.normal(0, 0.3, outputs))] * self.chance(0.8)
        pads = [side // 2 * dilation for side, dilation in zip(sides, dilations, strict=True)] * 2
        return Picture(
            self.node("Conv", *inputs, pads=pads, dilations=dilations, group=groups), outputs
        )

    def shape(self) -> tuple[list[int], list[int]]:
        sides = [self.pick([1, 3, 3, 3, 5]) for _ in range(2)]
        dilations = [self.pick([1, 1, 2, 3, 4, 5, 11]) for _ in range(2)]
        return (sides[:1] * 2, dilations[:1] * 2) if self.chance(0.7) else (sides, dilations)

    def conv(self, x: Picture) -> Picture:
        groups = self.pick([g for g in (1, 1, 1, 1, 2, x.channels) if x.channels % g == 0])
        outputs = (
            self.channels()
            if groups == 1
            else groups * self.pick([1, 2, 3][: 1 + 2 * (groups < 20)])
        )
        return self.convolve(x, outputs, *self.shape(), groups)

    def depthwise(self, x: Picture) -> Picture:
        return self.convolve(x, x.channels, *self.shape(), x.channels)

    def dccl(self, x: Picture) -> Picture:
        parts = [self.convolve(x, x.channels, [3, 3], [d, d]).name for d in (1, 3, 5)]
        joined = Picture(self.node("Concat", *parts, axis=1), 3 * x.channels)
        return self.convolve(joined, x.channels, [1, 1], [1, 1])

    def like(self, x: Picture) -> str:
        return self.round(self.convolve(self.pick(self.pictures), x.channels, [1, 1], [1, 1])).name

    def either_way(self, kind: str, a: Any, b: Any) -> str:
        return self.node(kind, *self.pick([(a, b), (b, a)]))

    def excite(self, x: Picture) -> Picture:
        windows, step = self.chance(0.6), self.like(x)
        if windows:
            means = self.node("AveragePool", step, kernel_shape=[16, 16], strides=[16, 16])
        else:
            means = self.node("GlobalAveragePool", step)
        mixed = self.node("Conv", means, self.random.normal(0, 0.5, (x.channels, x.channels, 1, 1)))
        gate = self.node(self.pick(["HardSigmoid", "HardSigmoid", "Sigmoid"]), mixed)
        if windows:
            gate = self.node("Resize", gate, "", [1, 1, 16, 16], mode="nearest")
        return Picture(
            self.either_way("Add", x.name, self.either_way("Mul", step, gate)), x.channels
        )

    def product(self, x: Picture) -> Picture:
        share = self.node("Sigmoid", self.like(x))
        if self.quantised:
            code = (self.constant(1 / 256), self.constant(0, np.uint8))
            share = self.node("DequantizeLinear", self.node("QuantizeLinear", share, *code), *code)
        return Picture(
            self.either_way("Add", x.name, self.either_way("Mul", self.like(x), share)), x.channels
        )

    def residual(self, x: Picture) -> Picture:
        step = self.convolve(self.pick(self.pictures), x.channels, *self.shape())
        return Picture(self.either_way("Add", x.name, step.name), x.channels)

    def binary(self, x: Picture) -> Picture:
        constant = self.random.normal(
            0, 1, self.pick([(), (x.channels, 1, 1), (1, x.channels, 1, 1)])
        )
        other = self.pick([self.like(x), self.like(Picture("", 1)), x.name, constant])
        return Picture(self.either_way(self.pick(["Add", "Sub", "Mul"]), x.name, other), x.channels)

    def concat(self, x: Picture) -> Picture:
        other = self.pick(self.pictures)
        if x.channels + other.channels > 80:
            return self.slice(x)
        return Picture(self.node("Concat", x.name, other.name, axis=1), x.channels + other.channels)

    def slice(self, x: Picture) -> Picture:
        start = self.pick(range(0, x.channels, 4 if self.tidy else 1))
        end = 2**62 if self.tidy else self.pick(range(start, x.channels)) + 1
        limits = [
            self.constant([i], np.int64) for i in (start - x.channels * self.chance(0.3), end, 1)
        ]
        return Picture(self.node("Slice", x.name, *limits), min(end, x.channels) - start)

    def softmax(self, x: Picture) -> Picture:
        return Picture(self.node("Softmax", x.name, axis=1), x.channels)

    def activate(self, x: Picture) -> Picture:
        kind = self.pick(
            [
                "Relu",
                "Relu",
                "PRelu",
                "LeakyRelu",
                "Clip",
                "HardSigmoid",
                "Sigmoid",
                "Identity",
                "BatchNormalization",
            ]
        )
        norm = self.random.normal(0, 0.7, (4, x.channels))
        inputs = {
            "PRelu": [self.random.normal(0, 0.5, (x.channels, 1, 1))],
            "Clip": [self.pick([0, -1.5]), self.pick([0.7, 6])],
            "BatchNormalization": [*norm[:3], 0.5 + abs(norm[3])],
        }.get(kind, [])
        return Picture(self.node(kind, x.name, *inputs), x.channels)
