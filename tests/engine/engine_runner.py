"""Runs a model on our engine, and on ONNX Runtime as the oracle. Pictures are [channel, y, x]."""

import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("DERAIN_BUILD_DIR", ROOT / "build"))
RUN_MODEL = BUILD / "tests/engine/run-model"
WINDOW = 16


class RefusalError(Exception):
    pass


def to_planes(picture: np.ndarray) -> bytes:
    if picture.dtype != np.uint8:
        return picture.tobytes()
    padded = np.pad(picture, [(0, -len(picture) % 4), (0, 0), (0, 0)])
    return padded.reshape(-1, 4, *picture.shape[1:]).transpose(0, 2, 3, 1).tobytes()


def from_planes(planes: bytes, like: np.ndarray) -> np.ndarray:
    channels, height, width = like.shape
    values = np.frombuffer(planes, like.dtype)
    if like.dtype == np.uint8:
        values = values.reshape(-1, height, width, 4).transpose(0, 3, 1, 2)
    return values.reshape(-1, height, width)[:channels]


def run_engine(path: Path, output: str, picture: np.ndarray, *options: str, cpu: str = "") -> bytes:
    _, height, width = picture.shape
    result = subprocess.run(
        [RUN_MODEL, path, output, f"--width={width}", f"--height={height}", *options],
        input=to_planes(picture),
        capture_output=True,
        env=os.environ | ({"DERAIN_CPU": cpu} if cpu else {}),
    )
    if result.returncode == 2:
        raise RefusalError(result.stderr.decode().strip())
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout


def allow_partial_windows(model: onnx.ModelProto, height: int, width: int) -> None:
    """Spells out what the engine does where the size is no multiple of the window."""
    crop = {"crop.starts": [0, 0], "crop.ends": [height, width], "crop.axes": [2, 3]}
    model.graph.initializer.extend(numpy_helper.from_array(np.int64(v), k) for k, v in crop.items())
    nodes = []
    for node in model.graph.node:
        nodes.append(node)
        if node.op_type == "AveragePool":
            pads = [0, 0, -height % WINDOW, -width % WINDOW]
            node.attribute.append(helper.make_attribute("pads", pads))
        elif node.op_type == "Resize":
            name = node.output[0]
            node.output[0] += ".whole"
            nodes.append(helper.make_node("Slice", [node.output[0], *crop], [name]))
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)


def run_oracle(path: Path, picture: np.ndarray) -> dict[str, np.ndarray]:
    """The graph as written: ONNX Runtime's own int8 kernels would saturate on some CPUs."""
    model = onnx.load(path)
    allow_partial_windows(model, *picture.shape[1:])
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    results = session.run(None, {session.get_inputs()[0].name: picture[None]})
    return {port.name: result[0] for port, result in zip(model.graph.output, results, strict=True)}


def random_input(path: Path, height: int, width: int, seed: int = 0) -> np.ndarray:
    tensor = onnx.load(path).graph.input[0].type.tensor_type
    shape = (tensor.shape.dim[1].dim_value, height, width)
    random = np.random.default_rng(seed)
    if tensor.elem_type == TensorProto.UINT8:
        return random.normal(128, 40, shape).clip(0, 255).astype(np.uint8)
    return random.random(shape, np.float32)
