import shutil

import pytest

pytest.register_assert_rewrite("footage")

from footage import SOUND, X264, ffmpeg, picture  # noqa: E402


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    path = tmp_path_factory.mktemp("footage") / "in.mp4"
    return ffmpeg(f"{picture()} {SOUND} {X264} -g 10", path)


@pytest.fixture
def clip(made_once, tmp_path):
    """A second of H.264 with B-frames and AAC sound, in an MP4 with its index last."""
    return shutil.copy(made_once, tmp_path / "in.mp4")
