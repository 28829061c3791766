import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from networks import NETWORKS
from slim import SHIPPED

ROOT = Path(__file__).parents[2]


def train(*arguments):
    command = [sys.executable, ROOT / "data/training", *map(str, arguments)]
    environment = os.environ | {"TORCH_COMPILE_DISABLE": "1"}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)


def test_training_resumes_and_writes_a_model_that_plays(own_camera, build, tmp_path):
    options = [own_camera, "--build", build, "--output", tmp_path, "--seed", 1, "--device", "cpu"]
    runs = [train(*options, "--steps", steps) for steps in (1, 3)]
    assert [run.returncode for run in runs] == [0, 0], [run.stderr for run in runs]
    assert "step 3," in runs[1].stdout
    saved = torch.load(tmp_path / "light.resume.pt")
    assert saved["done"][0] == saved["optimisers"][1][0]["step"] == 3

    pipeline = f"videotestsrc num-buffers=3 ! derain model={tmp_path / 'light.onnx'} ! fakesink"
    subprocess.run(["gst-launch-1.0", "-q", *pipeline.split()], check=True)


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_model_is_its_checkpoint(name):
    network = NETWORKS[name]().eval()
    network.load_state_dict(torch.load(ROOT / f"data/training/checkpoints/{name}.pt"))
    cells = np.random.default_rng(1).integers(120, 140, (1, network.inputs, 32, 32), np.uint8)
    with torch.no_grad():
        output, expected = list(network((torch.from_numpy(cells) - 128.0) / 64).items())[1]

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(ROOT / f"data/models/{name}.onnx", options)
    (found,) = session.run([output], {"input": cells})
    assert np.abs(found - (expected.numpy() * 64 + 128)).mean() < 1.5
