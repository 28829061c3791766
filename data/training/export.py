"""Writes a network as ONNX, in the engine's subset: float, or int8 in QDQ form."""

import operator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from networks.layers import (
    FRONT_END,
    RUN_BOUND,
    Conv,
    Excitation,
    Grid,
    Network,
    Quantise,
    heaviest_run,
)
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, fx, nn

OPSET = 17
IR_VERSION = 8
OPERATORS: dict[Any, str] = {
    operator.add: "Add",
    operator.sub: "Sub",
    operator.mul: "Mul",
    torch.relu: "Relu",
    torch.sigmoid: "Sigmoid",
}


class LayerTracer(fx.Tracer):
    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        return isinstance(m, Conv | Excitation | Quantise | nn.PReLU | nn.Identity)


def integer_weights(conv: Conv) -> tuple[Tensor, Tensor, Tensor]:
    """Weights within the run bound, their scales and the bias, with any batch norm folded in."""
    scale = conv.weight_scale()
    while True:
        weight = (conv.weight / scale).round()
        over = heaviest_run(weight, conv.depthwise) > RUN_BOUND
        if not over.any():
            break
        scale[over] *= 1.002
    scale, bias = scale.flatten(), conv.bias.detach()
    if (norm := conv.norm) is not None:
        assert norm.running_mean is not None and norm.running_var is not None
        factor = norm.weight / (norm.running_var + norm.eps).sqrt()
        bias = (bias - norm.running_mean) * factor + norm.bias
        weight, scale = weight * factor.sign().view(-1, 1, 1, 1), scale * factor.abs()
    # A channel that has died would need a bias beyond 32 bits.
    dead = scale < 1e-6
    return weight * ~dead.view(-1, 1, 1, 1), torch.where(dead, 1e-3, scale), bias


class GraphWriter:
    """Turns traced layers into ONNX nodes. Tensors are known by their names."""

    def __init__(self) -> None:
        self.nodes: dict[str, onnx.NodeProto] = {}
        self.constants: dict[str, TensorProto] = {}
        self.grids: dict[str, Grid] = {}

    def constant(self, name: str, value: Any, dtype: type = np.float32) -> str:
        self.constants[name] = numpy_helper.from_array(np.array(value).astype(dtype), name)
        return name

    def node(self, kind: str, name: str, *inputs: str, **attributes: Any) -> str:
        self.nodes[name] = helper.make_node(kind, inputs, [name], name, **attributes)
        return name

    def grid_constants(self, grid: Grid) -> tuple[str, str]:
        return (
            self.constant(f"scale{1 / grid.scale:.0f}", grid.scale),
            self.constant(f"zero{grid.zero_point}", grid.zero_point, np.uint8),
        )

    def quantise(self, name: str, x: str, grid: Grid) -> str:
        return self.node("QuantizeLinear", name, x, *self.grid_constants(grid))

    def dequantise(self, name: str, x: str, grid: Grid) -> str:
        self.grids[name] = grid
        return self.node("DequantizeLinear", name, x, *self.grid_constants(grid))

    def per_channel(self, name: str, values: Tensor, scale: Tensor, dtype: type) -> str:
        inputs = (
            self.constant(f"{name}.int", values.numpy(), dtype),
            self.constant(f"{name}.scale", scale.numpy()),
            self.constant(f"zeros{len(scale)}.{dtype.__name__}", [0] * len(scale), dtype),
        )
        return self.node("DequantizeLinear", name, *inputs, axis=0)

    def floats(self, path: str, layer: nn.Module, *fields: str) -> list[str]:
        tensors = {field: getattr(layer, field) for field in fields}
        return [
            self.constant(f"{path}.{field}", tensor.detach().numpy())
            for field, tensor in tensors.items()
            if tensor is not None
        ]

    def conv(self, name: str, path: str, conv: Conv, x: str) -> str:
        if conv.int8:
            weight, scale, bias = integer_weights(conv)
            bias_scale = scale * self.grids[x].scale
            parameters = [
                self.per_channel(f"{path}.weight", weight, scale, np.int8),
                self.per_channel(f"{path}.bias", (bias / bias_scale).round(), bias_scale, np.int32),
            ]
        else:
            parameters = self.floats(path, conv, "weight", "bias")
        shape = {
            "kernel_shape": conv.weight.shape[2:],
            "pads": [conv.padding] * 4,
            "dilations": [conv.dilation] * 2,
            "group": conv.groups,
        }
        y = self.node("Conv", name, x, *parameters, **shape)
        if conv.int8 or conv.norm is None:
            return y
        norm = self.floats(
            f"{path}.norm", conv.norm, "weight", "bias", "running_mean", "running_var"
        )
        return self.node("BatchNormalization", f"{name}.norm", y, *norm, epsilon=conv.norm.eps)

    def excitation(self, name: str, path: str, layer: Excitation, x: str) -> str:
        if layer.window is None:
            y = self.node("GlobalAveragePool", f"{name}.mean", x)
        else:
            side = [layer.window] * 2
            y = self.node("AveragePool", f"{name}.mean", x, kernel_shape=side, strides=side)
        squeeze = self.floats(f"{path}.squeeze", layer.squeeze, "weight", "bias")
        excite = self.floats(f"{path}.excite", layer.excite, "weight", "bias")
        y = self.node("Conv", f"{name}.squeeze", y, *squeeze, kernel_shape=[1, 1])
        y = self.node("Relu", f"{name}.relu", y)
        y = self.node("Conv", f"{name}.excite", y, *excite, kernel_shape=[1, 1])
        y = self.node("HardSigmoid", f"{name}.gate", y, alpha=0.2, beta=0.5)
        if layer.window is None:
            return y
        scales = self.constant("window", [1, 1, layer.window, layer.window])
        nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return self.node("Resize", name, y, "", scales, mode="nearest", **nearest)

    def layer(self, name: str, path: str, layer: nn.Module, x: str) -> str:
        if isinstance(layer, Conv):
            return self.conv(name, path, layer, x)
        if isinstance(layer, Excitation):
            return self.excitation(name, path, layer, x)
        if isinstance(layer, Quantise):
            return self.dequantise(name, self.quantise(f"{name}.uint8", x, layer.grid), layer.grid)
        if isinstance(layer, nn.PReLU):
            slope = self.constant(f"{path}.slope", layer.weight.view(-1, 1, 1).detach().numpy())
            return self.node("PRelu", name, x, slope)
        return x

    def function(self, name: str, function: Any, *args: Any) -> str:
        if function is torch.softmax:
            return self.node("Softmax", name, args[0], axis=args[1])
        if function is torch.cat:
            if args[0][0] in self.grids:
                self.grids[name] = self.grids[args[0][0]]
            return self.node("Concat", name, *args[0], axis=args[1])
        if function is operator.getitem:
            if args[0] in self.grids:
                self.grids[name] = self.grids[args[0]]
            channels = args[1][1]
            limits = (channels.start, channels.stop, 1)
            indices = [self.constant(f"index{i}", [i], np.int64) for i in limits]
            return self.node("Slice", name, args[0], *indices)
        return self.node(OPERATORS[function], name, *args)

    def expose(self, outputs: dict[str, str], int8: bool) -> list[onnx.NodeProto]:
        """The nodes that the outputs need, with those tensors renamed."""
        names = {f"{x}.uint8" if int8 else x: name for name, x in outputs.items()}
        needed, kept = set(names), []
        for name, node in reversed(self.nodes.items()):
            if name in needed:
                needed.update(node.input)
                for tensors in (node.input, node.output):
                    tensors[:] = [names.get(x, x) for x in tensors]
                kept.append(node)
        return kept[::-1]


@torch.no_grad()
def export(network: Network, path: Path) -> None:
    """The network must be on the CPU. It is left in evaluation mode."""
    writer = GraphWriter()
    values: dict[fx.Node, str] = {}
    outputs: dict[str, str] = {}
    for node in LayerTracer().trace(network.eval()).nodes:
        args: Any = fx.map_arg(node.args, lambda source: values[source])
        if node.op == "placeholder":
            values[node] = writer.dequantise("x", "input", FRONT_END) if network.int8 else "input"
        elif node.op == "call_module":
            layer = network.get_submodule(node.target)
            values[node] = writer.layer(node.name, node.target, layer, args[0])
        elif node.op == "call_function":
            values[node] = writer.function(node.name, node.target, *args)
        elif node.op == "call_method":
            assert node.target == "type_as"
            values[node] = args[0]
        else:
            outputs = args[0]

    def describe(name: str, channels: int) -> onnx.ValueInfoProto:
        kind = TensorProto.UINT8 if network.int8 else TensorProto.FLOAT
        return helper.make_tensor_value_info(name, kind, [1, channels, "height", "width"])

    samples = network(torch.zeros(1, network.inputs, 16, 16))
    graph = helper.make_graph(
        writer.expose(outputs, network.int8),
        "derain",
        [describe("input", network.inputs)],
        [describe(name, sample.shape[1]) for name, sample in samples.items()],
        list(writer.constants.values()),
    )
    model = helper.make_model(
        graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)]
    )
    helper.set_model_props(model, network.metadata)
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, path)
