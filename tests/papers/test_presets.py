import argparse
import re
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
import torch
import trainer
from networks import NETWORKS
from networks.drd import Drd, DrdSize
from papers import presets, recipes
from papers.pairs import Pair

ROOT = Path(__file__).parents[2]
RAIN_TRAIN_L = ROOT.parent / "shared/data/train/raintrainl"


@pytest.fixture
def train(tmp_path, monkeypatch, untrained_backbones):
    """Runs a preset on four small pairs. DRD-Net is cut down, for speed."""
    monkeypatch.setitem(NETWORKS, "full-paper", lambda: Drd("rgb", DrdSize(3, 8, 1, 8, 1)))
    random = np.random.default_rng(0)
    for number, side in enumerate((24, 24, 24, 11)):
        clean = cv2.resize(random.integers(0, 150, (3, 3, 3), np.uint8), (side, side))
        cv2.imwrite(tmp_path / f"norain-{number}.png", clean)
        clean[:, number::5] += 100
        cv2.imwrite(tmp_path / f"rain-{number}.png", clean)

    def run(name, steps, *arguments, output="run"):
        parser = argparse.ArgumentParser()
        presets.add_arguments(parser)
        parser.set_defaults(data=tmp_path, network=name.split(), output=tmp_path / output)
        parser.set_defaults(steps=steps, minutes=None, seed=None, start_from=None)
        options = parser.parse_args(["--batch=2", "--patch=12", "--backbone=resnet18", *arguments])
        presets.train(options, trainer.Extent(steps), torch.device("cpu"))
        return tmp_path / output / f"{name}.onnx"

    return run


def scores(said):
    return {name: float(psnr) for name, psnr in re.findall(r"^(\w+): (\S+) dB$", said, re.M)}


@pytest.mark.parametrize(
    ("name", "steps", "output"), [("full-paper", 100, "output"), ("light-paper", 20, "stage6")]
)
def test_learns(train, tmp_path, monkeypatch, capsys, name, steps, output):
    monkeypatch.setattr(recipes, "WARM_UP_STEPS", 50)
    model = onnx.load(train(name, steps, f"--test={tmp_path}"))
    psnr = scores(said := capsys.readouterr().out)
    assert "3 of 4 pairs" in said
    assert psnr[output] > psnr["input"] + 1
    assert {x.key: x.value for x in model.metadata_props}["derain.input"] == "rgb"


def test_a_resumed_run_ends_as_an_unbroken_one(train, monkeypatch):
    unbroken = train("full-paper", 6, output="unbroken")
    draw, calls = recipes.random_patches, []

    def interrupt_the_fourth(*arguments):
        calls.append(None)
        if len(calls) == 4:
            raise InterruptedError
        return draw(*arguments)

    monkeypatch.setattr(trainer, "SAVE_SECONDS", 0)
    monkeypatch.setattr(recipes, "random_patches", interrupt_the_fourth)
    with pytest.raises(InterruptedError):
        train("full-paper", 6)
    assert train("full-paper", 6).read_bytes() == unbroken.read_bytes()
    assert len(calls) == 7


@pytest.mark.parametrize(
    ("name", "argument", "message"),
    [
        ("full-paper", "--patch=25", "no picture has room"),
        ("full-paper", "--batch=0", "--batch must be"),
        ("light-paper", "--patch=10", "--patch 11 or more"),
        ("light-paper", "--backbone=vgg61", "vgg61"),
        ("light-paper", f"--backbone-weights={__file__}", "test_presets.py"),
        ("full-paper light", "--batch=1", "trains alone"),
    ],
)
def test_bad_options_are_refused(train, name, argument, message):
    with pytest.raises(ValueError, match=message):
        train(name, 1, argument)


def test_the_papers_schedules():
    picture = torch.empty(3, 321, 481)
    pairs = [Pair(picture, picture)] * 200
    drd, light = (recipes.RECIPES[name] for name in ("full-paper", "light-paper"))
    assert (drd.steps(pairs), light.steps(pairs)) == (120_000, 41_800)
    assert [drd.rate(epoch / 120) for epoch in (0, 5.9, 6, 120)] == [1e-2, 1e-2, 5e-3, 1e-5]
    assert [light.rate(epoch / 100) for epoch in (29, 30, 60, 90)] == [1e-2, 1e-3, 1e-4, 1e-5]


def test_drd_nets_loss():
    clean = torch.zeros(1, 3, 2, 2)
    outputs = {"derained": clean + 2, "output": clean + 3}
    assert recipes.drd_loss(outputs, clean, clean) == pytest.approx(9.4)


@pytest.mark.slow
@pytest.mark.skipif(not RAIN_TRAIN_L.is_dir(), reason="needs RainTrainL's backgrounds and layers")
@pytest.mark.parametrize(
    ("name", "steps", "output"), [("full-paper", 200, "output"), ("light-paper", 300, "stage6")]
)
def test_the_whole_network_learns_rain_train_l(tmp_path, name, steps, output):
    sets = {"train": [n for n in range(200) if n % 20], "test": range(40, 201, 40)}
    for folder, numbers in sets.items():
        (tmp_path / folder).mkdir()
        for number in numbers:
            clean = cv2.imread(RAIN_TRAIN_L / f"background/{number:03}.jpg")
            rain = cv2.imread(RAIN_TRAIN_L / f"layer/{number:03}.png")
            cv2.imwrite(tmp_path / folder / f"norain-{number}.png", clean)
            cv2.imwrite(tmp_path / folder / f"rain-{number}.png", cv2.add(clean, rain))
    options = f"train --network {name} --test test --steps {steps} --batch 4 --patch 24".split()
    command = [sys.executable, ROOT / "data/training", *options]
    print(said := subprocess.check_output(command, cwd=tmp_path, text=True))
    assert scores(said)[output] > scores(said)["input"] + 2
