"""Runs a model on our engine, and on ONNX Runtime as the oracle. Pictures are [channel, y, x]."""

import copy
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


def run_oracle(model: onnx.ModelProto, *pictures: np.ndarray) -> dict[str, np.ndarray]:
    """The graph as written: ONNX Runtime's own int8 kernels would saturate on some CPUs."""
    model = copy.deepcopy(model)
    allow_partial_windows(model, *pictures[0].shape[1:])
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    feed = {port.name: x[None] for port, x in zip(model.graph.input, pictures, strict=True)}
    results = session.run(None, feed)
    return {port.name: result[0] for port, result in zip(model.graph.output, results, strict=True)}


def rounding_errors(path: Path, picture: np.ndarray, scratch: Path) -> dict[str, np.ndarray]:
    """How far each output and quantised tensor is from the oracle's value before rounding.

    The oracle starts each layer from the engine's own codes. Otherwise one value that rounds the
    other way would move many after it, and hide a fault among them.
    """
    model = onnx.load(path)
    expected = run_oracle(model, picture)
    quantisers = [node for node in model.graph.node if node.op_type == "QuantizeLinear"]
    codes = [node.output[0] for node in quantisers]
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    zero_points = [numpy_helper.to_array(constants[node.input[2]]) for node in quantisers]
    model.graph.output.extend(onnx.ValueInfoProto(name=x) for x in codes if x not in expected)
    expected = run_oracle(model, picture)

    probe = onnx.load(path)
    probe.graph.initializer.append(numpy_helper.from_array(np.float32(1), "probe.scale"))
    probe.graph.node.add(op_type="DequantizeLinear", input=["", "probe.scale"], output=["probe"])
    probe.graph.output.add(name="probe")
    ours = {}
    for name, like in expected.items():
        if like.dtype == np.int8:  # which the engine gives out only as floats
            probe.graph.node[-1].input[0] = name
            onnx.save(probe, scratch)
            planes = run_engine(scratch, "probe", picture)
            ours[name] = from_planes(planes, like.astype(np.float32)).astype(np.int8)
        else:
            exposed = copy.deepcopy(model)
            exposed.graph.ClearField("output")
            exposed.graph.output.add(name=name)
            onnx.save(exposed, scratch)
            source = scratch if name in codes else path
            ours[name] = from_planes(run_engine(source, name, picture), like)

    for node, name in zip(quantisers, codes, strict=True):
        node.output[0] = f"{name}.oracle"
        node.op_type = "Div"
        del node.input[2]
        kind = helper.np_dtype_to_tensor_dtype(ours[name].dtype)
        model.graph.input.append(helper.make_tensor_value_info(name, kind, None))
    model.graph.ClearField("output")
    model.graph.output.extend(
        onnx.ValueInfoProto(name=f"{name}.oracle" if name in codes else name) for name in ours
    )
    results = run_oracle(model, picture, *(ours[name] for name in codes))
    theirs = dict(zip(ours, results.values(), strict=True))
    for name, zero_point in zip(codes, zero_points, strict=True):
        limits = np.iinfo(zero_point.dtype)
        theirs[name] = (theirs[name] + zero_point).clip(limits.min, limits.max)
    return {name: ours[name] - theirs[name] for name in ours}


def random_input(path: Path, height: int, width: int, seed: int = 0) -> np.ndarray:
    tensor = onnx.load(path).graph.input[0].type.tensor_type
    shape = (tensor.shape.dim[1].dim_value, height, width)
    random = np.random.default_rng(seed)
    if tensor.elem_type == TensorProto.UINT8:
        return random.normal(128, 40, shape).clip(0, 255).astype(np.uint8)
    return random.random(shape, np.float32)
