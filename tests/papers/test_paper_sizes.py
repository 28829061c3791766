"""The papers' sizes on our engine, against PyTorch."""

import os
import subprocess

import cv2
import numpy as np
import pytest
import torch
from engine_runner import RUN_MODEL, from_planes, run_engine
from export import export
from networks import NETWORKS
from torch import nn

DERAIN = RUN_MODEL.parents[2] / "src/cli/derain"
OUTPUTS = {
    "full-paper": ["derained", "output"],
    "light-paper": ["attention", *(f"stage{n}" for n in range(1, 7))],
}


@torch.no_grad()
def random_network(name):
    """Nothing keeps a neutral first value, and the outputs move far from the input."""
    torch.manual_seed(1)
    network = NETWORKS[name]().eval()
    for key, values in network.state_dict().items():
        if key.endswith("head.weight"):
            values *= 5
        elif key.endswith(("running_var", "norm.weight", "prelu.weight")):
            values *= torch.empty_like(values).uniform_(0.5, 1.5)
        elif key.endswith(("running_mean", "bias")):
            values.normal_(0, 0.1)
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            # Drives some of the gates into each of their limits.
            layer.weight *= 5
    return network


@pytest.fixture(scope="module", params=OUTPUTS)
def model(request, tmp_path_factory):
    network = random_network(request.param)
    path = tmp_path_factory.mktemp("papers") / f"{request.param}.onnx"
    export(network, path)
    return network, path


@pytest.mark.parametrize(("name", "count"), [("full-paper", 5_221_766), ("light-paper", 121_868)])
def test_parameters(name, count):
    assert sum(weights.numel() for weights in NETWORKS[name]().parameters()) == count


@pytest.mark.parametrize(
    ("height", "width", "cpu"), [(1, 1, ""), (7, 13, "c"), (19, 35, "avx2"), (67, 41, "")]
)
def test_engine_matches_pytorch(model, height, width, cpu):
    network, path = model
    picture = torch.rand(3, height, width)
    with torch.no_grad():
        outputs = network(picture[None])
    assert list(outputs) == OUTPUTS[path.stem]
    for name, (wanted,) in outputs.items():
        planes = run_engine(path, name, picture.numpy(), cpu=cpu)
        assert (wanted - picture).abs().max() > 0.02
        assert np.abs(from_planes(planes, wanted.numpy()) - wanted.numpy()).max() < 1e-3, name


def test_a_photo_through_the_command(model, tmp_path):
    network, path = model
    rgb = np.random.default_rng(0).integers(0, 256, (33, 47, 3), np.uint8)
    cv2.imwrite(tmp_path / "in.png", rgb[..., ::-1])
    subprocess.run([DERAIN, "--model", path, "in.png", "out.png"], cwd=tmp_path, check=True)
    with torch.no_grad():
        outputs = network(torch.from_numpy(rgb).permute(2, 0, 1)[None] / 255)
    wanted = outputs[OUTPUTS[path.stem][-1]][0].permute(1, 2, 0).clamp(0, 1).numpy() * 255
    assert np.abs(cv2.imread(tmp_path / "out.png", cv2.IMREAD_COLOR_RGB) - wanted).max() < 0.8


@pytest.mark.slow
def test_drd_net_on_1080p_stays_under_2500_megabytes(tmp_path):
    export(random_network("full-paper"), tmp_path / "drd.onnx")
    picture = np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), np.uint8)
    cv2.imwrite(tmp_path / "in.png", picture)
    command = [DERAIN, "--model", *(tmp_path / x for x in ("drd.onnx", "in.png", "out.png"))]
    _, status, usage = os.wait4(os.posix_spawn(DERAIN, command, os.environ), 0)
    print(f"{usage.ru_maxrss * 1024 / 1e9:.2f} GB, {usage.ru_utime + usage.ru_stime:.0f} s of CPU")
    assert status == 0
    assert (cv2.imread(tmp_path / "out.png") != picture).mean() > 0.5
    assert usage.ru_maxrss * 1024 < 2.5e9
