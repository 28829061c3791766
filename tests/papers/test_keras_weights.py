import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import onnxruntime
import pytest
from export import export
from papers.keras_weights import import_keras

HERE = Path(__file__).parent
SMALL = HERE / "small-drd.hdf5"


def assert_matches_keras(weights, results, white, tmp_path):
    network, found_white = import_keras(weights)
    assert found_white == white
    export(network, tmp_path / "drd.onnx")
    keras = {
        name: x[..., ::-1].transpose(0, 3, 1, 2).copy() for name, x in np.load(results).items()
    }
    session = onnxruntime.InferenceSession(tmp_path / "drd.onnx")
    for name in ("derained", "output"):
        (found,) = session.run([name], {"input": keras["input"]})
        change = np.abs(keras[name] - keras["input"]).max()
        assert np.abs(found - keras[name]).max() < 1e-3 * change
    return network


@pytest.fixture
def copy(tmp_path):
    return Path(shutil.copy(SMALL, tmp_path / "copy.hdf5"))


def test_matches_keras(tmp_path):
    assert_matches_keras(SMALL, SMALL.with_suffix(".npz"), 255, tmp_path)


def test_finds_that_weights_are_for_pictures_in_0_to_1(copy, tmp_path):
    with h5py.File(copy, "r+") as file:
        for stem, head in (("conv2d", "conv2d_6"), ("conv2d_7", "conv2d_17")):
            file[f"model_weights/{stem}/{stem}/kernel:0"][...] *= 255
            for values in file[f"model_weights/{head}/{head}"].values():
                values[...] /= 255
    assert_matches_keras(copy, SMALL.with_suffix(".npz"), 1, tmp_path)


def test_layers_may_be_numbered_from_anywhere(copy, tmp_path):
    with h5py.File(copy, "r+") as file:
        layers = file["model_weights"]
        for name in [name for name in layers if name.startswith("conv2d")]:
            layers.move(name, f"conv2d_{95 + int(name.partition('_')[2] or 0)}")
    assert_matches_keras(copy, SMALL.with_suffix(".npz"), 255, tmp_path)


def test_a_stated_white_is_taken():
    found, stated = (import_keras(SMALL, white)[0].rain.stem.weight for white in (None, 1))
    assert found.allclose(stated * 255)


def swap(layers, first, second):
    for old, new in ((first, "spare"), (second, first), ("spare", second)):
        layers.move(old, new)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda layers: layers.pop("conv2d_3"), "17 conv2d layers, not 18"),
        (lambda layers: layers.move("dense", "lstm"), "no layer like lstm"),
        (lambda layers: swap(layers, "conv2d", "conv2d_1"), r"rain.stem needs a kernel of \[6, 3,"),
        (lambda layers: layers["conv2d/conv2d/bias:0"].__setitem__(0, np.nan), "not finite"),
        (lambda layers: layers.pop("conv2d/conv2d/bias:0"), "bias:0"),
        (lambda layers: layers.clear(), "no Keras 2 conv2d layer"),
    ],
)
def test_other_networks_are_refused(copy, spoil, message):
    with h5py.File(copy, "r+") as file:
        spoil(file["model_weights"])
    with pytest.raises(ValueError, match=f"copy.hdf5 does not hold.*{message}"):
        import_keras(copy)


@pytest.mark.parametrize("length", [0, 5, 100_000])
def test_a_cut_file_is_refused(copy, length):
    os.truncate(copy, length)
    with pytest.raises(ValueError, match="not a whole HDF5 file"):
        import_keras(copy)


@pytest.fixture(scope="module")
def keras_python():
    """TensorFlow wants another h5py than ours, so it gets an environment of its own."""
    install = '. scripts/setup.sh; install_python "$cache/keras" -r "$1" >&2; echo "$cache/keras"'
    command = ["bash", "-ec", install, "-", HERE / "keras-requirements.txt"]
    folder = subprocess.check_output(command, cwd=HERE.parents[1], text=True).strip()
    return Path(folder) / "bin/python"


@pytest.mark.slow
@pytest.mark.parametrize(("white", "options"), [(255, []), (1, ["--weights-only"])])
def test_paper_size_as_keras_writes_it(keras_python, tmp_path, white, options):
    script = [keras_python, HERE / "keras_drd.py", "drd", f"--white={white}", *options]
    subprocess.run(script, cwd=tmp_path, check=True)
    network = assert_matches_keras(tmp_path / "drd.hdf5", tmp_path / "drd.npz", white, tmp_path)
    assert sum(weights.numel() for weights in network.parameters()) == 5_221_766


def test_the_script(tmp_path):
    script = [sys.executable, HERE.parents[1] / "data/training/import_keras.py"]
    said = subprocess.check_output([*script, SMALL, tmp_path / "drd.onnx"], text=True)
    assert "0..255" in said
    export(import_keras(SMALL)[0], tmp_path / "wanted.onnx")
    assert (tmp_path / "drd.onnx").read_bytes() == (tmp_path / "wanted.onnx").read_bytes()
