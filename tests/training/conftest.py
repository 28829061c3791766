import av
import numpy as np
import pytest
import torch
from synthesis.chance import Chance


@pytest.fixture(autouse=True)
def uncompiled():
    """Compiling takes minutes."""
    with torch.compiler.set_stance("force_eager"):
        yield


@pytest.fixture(scope="session")
def own_camera(tmp_path_factory):
    """A data folder with nothing but one dry video, which pans and shows each frame twice."""
    folder = tmp_path_factory.mktemp("camera")
    (folder / "dry").mkdir()
    scene = np.clip(120 + 35 * Chance(1).clouds(400, 50), 16, 235).astype(np.uint8)
    with av.open(folder / "dry/yard: 100%.mkv", "w") as file:
        stream = file.add_stream("ffv1", 25, width=240, height=160, pix_fmt="gray")
        for time in range(48):
            picture = np.ascontiguousarray(scene[40:200, time // 2 :][:, :240])
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray")))
        file.mux(stream.encode(None))
    return folder
