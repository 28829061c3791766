"""The forms in which the other runtimes take a network: pruned, as floats, and as ncnn's files."""

import struct
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.utils import Extractor

QUANTISERS = ("QuantizeLinear", "DequantizeLinear")
NCNN_INT8_TAG = 0x000D4B38
NCNN_REQUANTISE = 100
NCNN_LAYERS: dict[str, tuple[str, dict[int, Any]]] = {
    "Add": ("BinaryOp", {0: 0}),
    "AveragePool": ("Pooling", {0: 1, 1: 16, 2: 16}),
    "Concat": ("Concat", {0: 0}),
    "GlobalAveragePool": ("Pooling", {0: 1, 4: 1}),
    "Mul": ("BinaryOp", {0: 2}),
    "Relu": ("ReLU", {}),
    "Resize": ("Interp", {0: 1, 1: 16.0, 2: 16.0}),
    "Softmax": ("Softmax", {0: 0, 1: 1}),
    "Sub": ("BinaryOp", {0: 1}),
}


def pruned(path: Path, output: str, width: int, height: int) -> onnx.ModelProto:
    """Only what the output needs, at a fixed size."""
    model = onnx.load(path)
    for port in (*model.graph.input, *model.graph.output):
        dims = port.type.tensor_type.shape.dim
        dims[2].dim_value, dims[3].dim_value = height, width
    model = Extractor(model).extract_model([model.graph.input[0].name], [output])
    return onnx.shape_inference.infer_shapes(model)


def constants_of(model: onnx.ModelProto) -> dict[str, np.ndarray]:
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}


def count_macs(model: onnx.ModelProto) -> int:
    """Of the convolutions as the file writes them."""
    shapes = {tensor.name: list(tensor.dims) for tensor in model.graph.initializer}
    for value in (*model.graph.value_info, *model.graph.output):
        shapes[value.name] = [dim.dim_value for dim in value.type.tensor_type.shape.dim]
    convs = [node for node in model.graph.node if node.op_type == "Conv"]
    return sum(int(np.prod(shapes[n.input[1]]) * np.prod(shapes[n.output[0]][2:])) for n in convs)


@dataclass
class FloatGraph:
    """A model with no rounding left in it, and what the rounding was."""

    model: onnx.ModelProto
    codes: dict[str, tuple[np.ndarray, np.ndarray]]  # scale and zero point, by tensor

    @staticmethod
    def of(source: onnx.ModelProto) -> "FloatGraph":
        constants, nodes = constants_of(source), []
        codes: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        aliases: dict[str, str] = {}
        for node in onnx.ModelProto.FromString(source.SerializeToString()).graph.node:
            node.input[:] = [aliases.get(name, name) for name in node.input]
            x, y = node.input[0], node.output[0]
            if node.op_type not in QUANTISERS:
                nodes.append(node)
                if node.op_type in ("Concat", "Slice") and x in codes:
                    codes[y] = codes[x]
            elif x in constants:
                codes[y] = (constants[node.input[1]], constants[node.input[2]])
                constants[y] = np.ascontiguousarray((constants[x].T * codes[y][0]).T, np.float32)
            else:
                aliases[y] = x
                codes[x] = (constants[node.input[1]], constants[node.input[2]])

        def port(value: onnx.ValueInfoProto) -> onnx.ValueInfoProto:
            shape = [dim.dim_value for dim in value.type.tensor_type.shape.dim]
            name = aliases.get(value.name, value.name)
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

        used = {name for node in nodes for name in node.input}
        graph = helper.make_graph(
            nodes,
            "floats",
            [port(source.graph.input[0])],
            [port(source.graph.output[0])],
            [numpy_helper.from_array(v, name) for name, v in constants.items() if name in used],
        )
        model = helper.make_model(
            graph, ir_version=source.ir_version, opset_imports=source.opset_import
        )
        return FloatGraph(model, codes)

    def decode(self, name: str, values: np.ndarray) -> np.ndarray:
        if values.dtype != np.uint8:
            return values
        scale, zero_point = self.codes[name]
        return (values.astype(np.float32) - zero_point) * scale


class NcnnWriter:
    """Writes what ncnnoptimize and ncnn2int8 would, which the ncnn wheel does not hold: batch norms
    folded, ReLUs fused and, in int8, one convolution handing int8 to the next."""

    def __init__(self, graph: FloatGraph, int8: bool) -> None:
        self.graph, self.int8 = graph, int8
        self.constants = constants_of(graph.model)
        self.readers: dict[str, list[onnx.NodeProto]] = {}
        for node in graph.model.graph.node:
            for name in node.input:
                self.readers.setdefault(name, []).append(node)
        self.lines: list[str] = []
        self.weights = bytearray()
        self.n_blobs = 0
        self.handed_out: Counter[str] = Counter()
        self.absorbed: set[str] = set()
        self.vectors = {
            node.output[0] for node in graph.model.graph.node if node.op_type == "GlobalAveragePool"
        }

    def layer(self, kind: str, inputs: list[str], output: str, settings: dict[int, Any]) -> None:
        """A blob has one reader, so each layer's is split among those that want it."""
        blobs = []
        for name in inputs:
            shared = len(self.readers[name]) > 1
            blobs.append(f"{name}#{self.handed_out[name]}" if shared else name)
            self.handed_out[name] += 1
        words = [kind, f"layer{len(self.lines)}", len(blobs), 1, *blobs, output]
        self.lines.append(" ".join(map(str, words + [f"{k}={v}" for k, v in settings.items()])))
        self.n_blobs += 1
        if (n := len(self.readers.get(output, []))) > 1:
            copies = " ".join(f"{output}#{i}" for i in range(n))
            self.lines.append(f"Split layer{len(self.lines)} 1 {n} {output} {copies}")
            self.n_blobs += n

    def floats(self, *arrays: Any) -> None:
        for array in arrays:
            self.weights += np.asarray(array, np.float32).tobytes()

    def only_reader(self, name: str, kind: str) -> onnx.NodeProto | None:
        readers = self.readers.get(name, [])
        return readers[0] if len(readers) == 1 and readers[0].op_type == kind else None

    def int8_scale(self, name: str) -> float:
        scale, zero_point = self.graph.codes[name]
        return 127 / float(scale * max(int(zero_point), 255 - int(zero_point)))

    def conv(self, node: onnx.NodeProto, attributes: dict[str, Any]) -> None:
        x, y, weight = node.input[0], node.output[0], self.constants[node.input[1]]
        bias = self.constants[node.input[2]] if len(node.input) > 2 else np.zeros(len(weight))
        if norm := self.only_reader(y, "BatchNormalization"):
            gain, offset, mean, variance = (self.constants[name] for name in norm.input[1:])
            factor = gain / np.sqrt(variance + norm.attribute[0].f)
            weight, bias = (weight.T * factor).T, (bias - mean) * factor + offset
            self.absorbed.add(y := norm.output[0])
        if relu := self.only_reader(y, "Relu"):
            self.absorbed.add(y := relu.output[0])
        groups = attributes.get("group", 1)
        settings = {
            0: len(weight),
            1: weight.shape[2],
            2: attributes.get("dilations", [1])[0],
            4: attributes.get("pads", [0])[0],
            5: 1,
            6: weight.size,
            9: int(relu is not None),
        }
        if self.int8 and node.input[1] in self.graph.codes:
            scales = 1 / self.graph.codes[node.input[1]][0]
            codes = (weight.T * scales).T.round().astype(np.int8).tobytes()
            self.weights += struct.pack("<I", NCNN_INT8_TAG) + codes + bytes(-len(codes) % 4)
            self.floats(bias, scales, self.int8_scale(x))
            settings[8] = 1
            if self.only_reader(y, "Conv"):
                settings[8] += NCNN_REQUANTISE
                self.floats(self.int8_scale(y))
        else:
            self.floats(0, weight, bias)
        if x in self.vectors:
            self.layer(
                "InnerProduct", [x], y, {0: len(weight), 1: 1, 2: weight.size, 9: settings[9]}
            )
            self.vectors.add(y)
        elif groups > 1:
            self.layer("ConvolutionDepthWise", [x], y, settings | {7: groups})
        else:
            self.layer("Convolution", [x], y, settings)

    def node(self, node: onnx.NodeProto) -> None:
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        given = [self.constants[name] for name in node.input if name in self.constants]
        pictures = [name for name in node.input if name and name not in self.constants]
        settings: dict[int, Any]
        match node.op_type:
            case "Conv":
                return self.conv(node, attributes)
            case "PRelu":
                self.floats(given[0])
                kind, settings = "PReLU", {0: given[0].size}
            case "Slice":
                start, end = given[0].item(), given[1].item()
                kind, settings = "Crop", {-23309: f"1,{start}", -23310: f"1,{end}", -23311: "1,0"}
            case "HardSigmoid":
                kind, settings = "HardSigmoid", {0: attributes["alpha"], 1: attributes["beta"]}
            case other:
                kind, settings = NCNN_LAYERS[other]
        return self.layer(kind, pictures, node.output[0], settings)

    def write(self, param: Path, weights: Path) -> None:
        graph = self.graph.model.graph
        self.layer("Input", [], graph.input[0].name, {})
        for node in graph.node:
            if node.output[0] not in self.absorbed:
                self.node(node)
        header = ["7767517", f"{len(self.lines)} {self.n_blobs}"]
        param.write_text("\n".join(header + self.lines) + "\n")
        weights.write_bytes(self.weights)
