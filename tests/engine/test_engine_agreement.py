"""The engine against ONNX Runtime, within the bounds that gst-docs/model-format.md states."""

import os

import numpy as np
import onnx
import pytest
from engine_runner import (
    ROOT,
    WINDOW,
    from_planes,
    random_input,
    rounding_errors,
    run_engine,
    run_oracle,
)
from graph_builder import Builder, Picture, RandomGraph

SHIPPED = sorted((ROOT / "data/models").glob("*.onnx"))
SEEDS = range(int(os.environ.get("DERAIN_GRAPH_SEEDS", 30)))
SIZES = [(1, 1), (2, 35), (16, 16), (33, 17), (19, 48), (5, 275), (67, 83)]
ROUNDING_BOUND = 0.7  # of a code; perfect rounding gives 0.5
CPUS = ["c", "avx2", "avxvnni", "neon"]  # a cap that this CPU lacks gives plain C


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_each_layer_of_a_shipped_model_only_rounds(path, tmp_path):
    errors = rounding_errors(path, random_input(path, 21, 37), tmp_path / "probe.onnx")
    for name, error in errors.items():
        assert abs(error).max() <= ROUNDING_BOUND, name


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_a_whole_shipped_model_is_within_a_code_on_average(path):
    picture = random_input(path, 48, 64)
    for name, expected in run_oracle(onnx.load(path), picture).items():
        error = from_planes(run_engine(path, name, picture), expected) - expected.astype(float)
        assert abs(error).mean() < 1, name
        assert abs(error.mean()) < 0.1, name


def save_random_graph(seed, quantised, folder):
    graph = RandomGraph(seed, quantised)
    onnx.save(graph.model(*graph.outputs), path := folder / "random.onnx")
    return graph, path, random_input(path, *graph.pick(SIZES), seed)


def assert_skipping_and_threads_change_nothing(path, output, picture, like, folder):
    whole = from_planes(run_engine(path, output, picture, "--threads=1"), like)
    height, width = picture.shape[1:]
    wanted = np.random.default_rng(0).random((-(-height // WINDOW), -(-width // WINDOW))) < 0.3
    wanted.tofile(folder / "wanted")
    part = from_planes(run_engine(path, output, picture, f"--wanted={folder}/wanted"), like)
    mask = wanted.repeat(WINDOW, 0).repeat(WINDOW, 1)[:height, :width]
    assert np.array_equal(part[:, mask], whole[:, mask])


def assert_floats_agree(path, picture, folder):
    for name, expected in run_oracle(onnx.load(path), picture).items():
        for cpu in ["", "c", "avx2"]:
            ours = from_planes(run_engine(path, name, picture, cpu=cpu), expected)
            assert abs(ours - expected).max() <= 1e-4 * max(abs(expected).max(), 1), (name, cpu)
        assert_skipping_and_threads_change_nothing(path, name, picture, expected, folder)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_float_graph(seed, tmp_path):
    _, path, picture = save_random_graph(seed, False, tmp_path)
    assert_floats_agree(path, picture, tmp_path)


def assert_codes_agree(path, picture, tmp_path):
    model = onnx.load(path)
    codes = {node.output[0] for node in model.graph.node if node.op_type == "QuantizeLinear"}
    for name, error in rounding_errors(path, picture, tmp_path / "probe.onnx").items():
        assert abs(error).max() <= (ROUNDING_BOUND if name in codes else 1e-3), name
    for name, like in run_oracle(model, picture).items():
        assert_skipping_and_threads_change_nothing(path, name, picture, like, tmp_path)
        if codes:
            results = [
                from_planes(run_engine(path, name, picture, cpu=c), like) for c in ["", *CPUS]
            ]
            assert all(np.array_equal(result, results[0]) for result in results)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_quantised_graph(seed, tmp_path):
    _, path, picture = save_random_graph(seed, True, tmp_path)
    assert_codes_agree(path, picture, tmp_path)


@pytest.mark.parametrize("seed", SEEDS[:14])
def test_wide_quantised_3x3_convolutions(seed, tmp_path):
    """They run in strips: here from the input, side by side, with residuals and to the output."""
    graph = RandomGraph(seed, True)
    channels = graph.pick([24, 30, 40, 112, 116])
    Builder.__init__(graph, channels, onnx.TensorProto.UINT8)
    x = first = Picture(graph.node("DequantizeLinear", "input", *graph.code(np.uint8)), channels)
    for _ in range(3):
        source = graph.pick([x, first])
        y = graph.convolve(source, channels, [3, 3], [1, 1])
        if graph.chance(0.6):
            other = graph.pick([x, first, graph.round(graph.convolve(x, channels, [1, 1], [1, 1]))])
            y = Picture(graph.either_way("Add", other.name, y.name), channels)
        x = graph.round(graph.activate(y) if graph.chance(0.3) else y)
    x = graph.slice(x) if graph.chance(0.3) else x
    x = graph.convolve(x, channels, [3, 3], [1, 1])
    graph.node("QuantizeLinear", x.name, *graph.code(np.uint8))
    onnx.save(graph.model(), path := tmp_path / "wide.onnx")
    assert_codes_agree(path, random_input(path, *SIZES[seed % len(SIZES)], seed), tmp_path)


@pytest.mark.parametrize(("channels", "size"), [(32, (61, 81)), (37, (125, 23)), (64, (14, 177))])
def test_winograd_on_every_dilation_and_across_tiles(channels, size, tmp_path):
    graph = RandomGraph(0, False)
    Builder.__init__(graph, channels)
    x = graph.dccl(Picture("input", channels))
    for dilation in range(1, 6):
        x = graph.activate(graph.convolve(x, 30 + 4 * dilation, [3, 3], [dilation] * 2))
    onnx.save(graph.model(), path := tmp_path / "wide.onnx")
    assert_floats_agree(path, random_input(path, *size), tmp_path)
