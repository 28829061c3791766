"""Writes the models beside it, whose results the library's tests can work out exactly."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SCALE = 1 / 64


def save(
    name: str, kind: str, nodes: list[onnx.NodeProto], constants: dict[str, np.ndarray]
) -> None:
    element = TensorProto.FLOAT if kind == "rgb" else TensorProto.UINT8
    inputs, outputs = {"video": (68, 52), "luma": (16, 16), "rgb": (3, 3)}[kind]
    graph = helper.make_graph(
        nodes,
        name,
        [helper.make_tensor_value_info("input", element, [1, inputs, "height", "width"])],
        [helper.make_tensor_value_info("output", element, [1, outputs, "height", "width"])],
        [numpy_helper.from_array(value, key) for key, value in constants.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"derain.format": "1", "derain.input": kind})
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, Path(__file__).with_name(f"{name}.onnx"))


def save_constant(name: str, kind: str, inputs: int, channels: list[int]) -> None:
    """Each channel of the output has one value, whatever the input."""
    nodes = [
        helper.make_node("DequantizeLinear", ["input", "scale", "zero"], ["x"]),
        helper.make_node("DequantizeLinear", ["weights", "one", "zero8"], ["w"]),
        helper.make_node("DequantizeLinear", ["biases", "scale", "zero32"], ["b"]),
        helper.make_node("Conv", ["x", "w", "b"], ["y"], kernel_shape=[1, 1]),
        helper.make_node("QuantizeLinear", ["y", "scale", "zero"], ["output"]),
    ]
    constants = {
        "scale": np.array(SCALE, np.float32),
        "one": np.array(1, np.float32),
        "zero": np.array(128, np.uint8),
        "zero8": np.array(0, np.int8),
        "zero32": np.array(0, np.int32),
        "weights": np.zeros((len(channels), inputs, 1, 1), np.int8),
        "biases": np.array(channels, np.int32),
    }
    save(name, kind, nodes, constants)


def save_greedy() -> None:
    """A global mean makes the engine keep 512 channels of the whole picture: 2 kB a pixel."""
    nodes = [
        helper.make_node("Conv", ["input", "widen"], ["wide"], kernel_shape=[1, 1]),
        helper.make_node("GlobalAveragePool", ["wide"], ["mean"]),
        helper.make_node("Mul", ["wide", "mean"], ["scaled"]),
        helper.make_node("Conv", ["scaled", "narrow"], ["output"], kernel_shape=[1, 1]),
    ]
    widen = np.ones((512, 3, 1, 1), np.float32)
    save("greedy", "rgb", nodes, {"widen": widen, "narrow": widen.reshape(3, 512, 1, 1)})


def main() -> None:
    save_greedy()
    save_constant("references", "video", 68, [48] * 16 + [16] * 16 + [0] * 16 + [127] * 4)
    save_constant("darken", "luma", 16, [10] * 16)
    convolution = helper.make_node("Conv", ["input", "w"], ["output"], kernel_shape=[1, 1])
    save(
        "halve-red", "rgb", [convolution], {"w": np.diag(np.float32([0.5, 1, 1]))[..., None, None]}
    )


if __name__ == "__main__":
    main()
