"""Files outside the subset or past a limit are refused quickly, with the node and the cause."""

import subprocess

import numpy as np
import onnx
import pytest
from engine_runner import ROOT, RUN_MODEL
from graph_builder import Builder
from onnx import TensorProto

MIB = 2**20
KERNEL = np.ones((4, 4, 3, 3))
SAME = {"pads": [1] * 4}


def refusal(contents, folder, *options):
    """The message, after checking what the refusal cost."""
    if isinstance(contents, onnx.ModelProto):
        contents = contents.SerializeToString()
    (path := folder / "model.onnx").write_bytes(contents)
    command = [RUN_MODEL, path, "culprit", "--cost", *options]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    path.unlink()
    assert result.returncode == 2, result.stderr
    cpu_seconds, peak_bytes = map(float, result.stdout.split())
    if b"__asan_init" not in RUN_MODEL.read_bytes():
        assert cpu_seconds < 1
        assert peak_bytes < 200e6
    return result.stderr


@pytest.mark.parametrize(
    ("kind", "inputs", "attributes", "cause"),
    [
        ("Erf", [], {}, "this operator is unsupported"),
        ("Relu", [], {"domain": "com.example"}, 'domain "com.example"'),
        ("Relu", [], {"gain": 2}, 'attribute "gain"'),
        ("Add", ["nothing"], {}, '"nothing" is used but not defined'),
        ("Add", ["culprit"], {}, '"culprit" is used but not defined'),
        ("Add", [], {}, "input 2 is missing"),
        ("Add", [np.ones(4)], {}, "of shape [4, 1, 1]"),
        ("Mul", [np.inf], {}, "not finite"),
        ("Conv", [KERNEL], {"strides": [2, 2], **SAME}, "stride of 2"),
        ("Conv", [KERNEL], {}, "pads must keep the picture's size"),
        ("Conv", [KERNEL], {"dilations": [33, 33], "pads": [33] * 4}, "dilation of 33"),
        ("Conv", [KERNEL], {"group": 3, **SAME}, "do not fit an input of 4 channels"),
        ("Conv", [KERNEL * np.nan], SAME, "weight is not finite"),
        ("Conv", [KERNEL, np.ones(3)], SAME, "input 3 has 3 values, not 4"),
        ("Conv", [np.ones((4, 4, 2, 2))], {}, "kernel side of 2"),
        ("Conv", [np.ones((4, 4, 13, 13))], {"pads": [6] * 4}, "kernel side of 13"),
        ("Conv", [np.ones((513, 4, 1, 1))], {}, "513 channels are more than the limit of 512"),
        ("Conv", ["input"], {}, "input 2 must be a constant"),
        ("Softmax", [], {"axis": 3}, "axis 3 is unsupported"),
        ("Concat", ["input"], {"axis": 2}, "axis 2 is unsupported"),
        ("Slice", [[3], [3], [1]], {}, "the slice is empty"),
        ("AveragePool", [], {"kernel_shape": [2, 2]}, "kernel and stride of 16"),
        ("Resize", ["", [1, 1, 2, 2]], {}, "nearest-neighbour scaling of AveragePool's"),
        ("QuantizeLinear", [0], {}, "scale or the zero point is out of range"),
        ("QuantizeLinear", [np.ones(4)], {}, "one scale for all its channels"),
        ("DequantizeLinear", [1], {}, "quantized to uint8 or int8"),
    ],
)
def test_names_the_node_and_the_cause(kind, inputs, attributes, cause, tmp_path):
    graph = Builder()
    graph.node(kind, "input", *inputs, name="culprit", **attributes)
    message = refusal(graph.model(), tmp_path)
    assert message.startswith(f'node "culprit" ({kind}): ')
    assert cause in message


def small_model(**options):
    graph = Builder(**options)
    graph.node("Conv", "input", KERNEL, name="culprit", **SAME)
    return graph.model()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda m: setattr(m.opset_import[0], "version", 11), "opset 11"),
        (lambda m: m.graph.input.add(name="other"), 'second input, "other"'),
        (lambda m: m.graph.ClearField("output"), "needs an input and an output"),
        (lambda m: m.graph.node.append(m.graph.node[0]), "defined twice"),
        (lambda m: m.graph.initializer[0].dims.__setitem__(0, 2**40), "past the limit"),
        (lambda m: m.graph.initializer[0].dims.__setitem__(0, 5), "as many values as its shape"),
        (lambda m: setattr(m.graph.initializer[0], "data_location", 1), "external file"),
        (lambda m: setattr(m.graph.initializer[0], "data_type", TensorProto.FLOAT16), "type 10"),
        (lambda m: m.graph.node.extend([m.graph.node[0]] * 4096), "4097 nodes"),
        (lambda m: setattr(m.graph.node[0], "op_type", "\x1b[2J" + "é" * 999), "(?[2Jé"),
    ],
)
def test_refuses_a_spoilt_file(spoil, cause, tmp_path):
    spoil(model := small_model())
    assert cause in refusal(model, tmp_path)


def test_refuses_a_truncated_file(tmp_path):
    whole = (ROOT / "data/models/light.onnx").read_bytes()
    for length in (0, 1, 100, len(whole) // 2, len(whole) - 1):
        assert "truncated" in refusal(whole[:length], tmp_path)


def field(number, contents):
    length, varint = len(contents), bytearray()
    while length >= 128:
        varint.append(length % 128 + 128)
        length //= 128
    return bytes([number * 8 + 2, *varint, length]) + contents


def repeated_layer(kind, *arguments, channels=512, count=4000, **attributes):
    """One constant that many nodes share makes a small file stand for a huge network."""
    graph, x = Builder(channels), "input"
    shared = [graph.constant(argument) for argument in arguments]
    for _ in range(count):
        x = graph.node(kind, x, *shared, **attributes)
    graph.node("Erf" if kind == "Sigmoid" else "Relu", x, name="culprit")
    return graph.model()


def many_quantised_layers():
    graph = Builder(512, TensorProto.UINT8)
    code, x = (graph.constant(1), graph.constant(0, np.uint8)), "input"
    integers = graph.constant(np.full((512, 1, 11, 11), 127), np.int8)
    weights = graph.node("DequantizeLinear", integers, 1e-4)
    for _ in range(1300):
        y = graph.node(
            "Conv", graph.node("DequantizeLinear", x, *code), weights, group=512, pads=[5] * 4
        )
        x = graph.node("QuantizeLinear", y, *code)
    return graph.model()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: bytes(32 * MIB + 1), "limit of 32 MiB"),
        (lambda: b"\xff" * 31 * MIB, "not an ONNX file"),
        (lambda: field(7, field(1, b"") * 15 * MIB), "112 MiB"),
        (lambda: field(7, field(1, b"")) * 7 * MIB, "112 MiB"),
        (lambda: field(7, field(5, field(7, bytes(31 * MIB)))), "112 MiB"),
        (lambda: b"\x08\x01" * 15 * MIB, "112 MiB"),
        (lambda: repeated_layer("Conv", np.ones((512, 512, 5, 5)), pads=[2] * 4), "112 MiB"),
        (lambda: repeated_layer("Conv", np.ones((512, 512, 1, 1)), count=100), "112 MiB"),
        (lambda: repeated_layer("Conv", np.ones((512, 1, 1, 1)), group=512), "112 MiB"),
        (lambda: repeated_layer("Sigmoid"), "unsupported"),
        (many_quantised_layers, "112 MiB"),
    ],
)
def test_a_hostile_file_costs_little(make, cause, tmp_path):
    assert cause in refusal(make(), tmp_path)


def test_refuses_a_size_past_the_limits(tmp_path):
    assert "outside 1x1 to 8192x8192" in refusal(small_model(), tmp_path, "--width=8193")
    wide = repeated_layer("Conv", np.ones((64, 64, 3, 3)), channels=64, count=2, **SAME)
    assert "limit of 8 GiB" in refusal(wide, tmp_path, "--width=8192", "--height=8192")
