"""ONNX Runtime, OpenVINO and ncnn, in every precision that may be their fastest."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from peer_graphs import FloatGraph, NcnnWriter

Inference = Callable[[], np.ndarray]

PRECISIONS = {
    "ONNX Runtime": ("int8", "float"),
    "OpenVINO": ("int8", "int8+bf16", "bf16", "float"),
    "ncnn": ("int8", "int8+bf16", "bf16", "fp16", "float"),
}


def onnx_runtime(model: onnx.ModelProto, x: np.ndarray, threads: int) -> Inference:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    feed = {model.graph.input[0].name: x[None]}
    return lambda: session.run(None, feed)[0][0]


def open_vino(model: onnx.ModelProto, x: np.ndarray, threads: int, precision: str) -> Inference:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # it would report usage
    import openvino

    core = openvino.Core()
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "bf16" if "bf16" in precision else "f32",
        "ENABLE_CPU_PINNING": threads > 1,
    }
    compiled = core.compile_model(core.read_model(model.SerializeToString()), "CPU", settings)
    request = compiled.create_infer_request()
    return lambda: request.infer(x[None], share_inputs=True, share_outputs=True)[0][0]


def ncnn_net(graph: FloatGraph, x: np.ndarray, threads: int, precision: str) -> Inference:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = threads
    net.opt.use_vulkan_compute = False
    net.opt.use_bf16_storage = net.opt.use_bf16_packed = "bf16" in precision
    half = precision in ("fp16", "int8")
    net.opt.use_fp16_storage = net.opt.use_fp16_packed = net.opt.use_fp16_arithmetic = half
    with tempfile.TemporaryDirectory() as folder:
        param, weights = Path(folder, "net.param"), Path(folder, "net.bin")
        NcnnWriter(graph, "int8" in precision).write(param, weights)
        if net.load_param(str(param)) or net.load_model(str(weights)):
            raise RuntimeError("ncnn refused the network")
    picture = ncnn.Mat(x).clone()
    source, result = graph.model.graph.input[0].name, graph.model.graph.output[0].name

    def infer() -> np.ndarray:
        with net.create_extractor() as extractor:
            extractor.input(source, picture)
            return np.array(extractor.extract(result)[1])

    return infer


def prepare(
    peer: str, precision: str, model: onnx.ModelProto, x: np.ndarray, threads: int
) -> Inference:
    """The input is converted here, so that only the network is timed."""
    graph = FloatGraph.of(model)
    if peer == "ncnn" or "int8" not in precision:
        model, x = graph.model, graph.decode(model.graph.input[0].name, x)
    if peer == "ncnn":
        return ncnn_net(graph, x, threads, precision)
    if peer == "OpenVINO":
        return open_vino(model, x, threads, precision)
    return onnx_runtime(model, x, threads)
