"""Whole clips through gst-launch: the rain signal on real footage, and the memory of a stream."""

import json
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CHECK = ROOT.parent / "shared/data/check"


def rain_levels(clip):
    """The level in each message, of the clip's first 150 frames."""
    decode = ["ffmpeg", "-v", "error", "-nostdin", "-i", clip, "-frames:v", "150"]
    decode += ["-vf", "crop=trunc(iw/8)*8:trunc(ih/8)*8"]  # so that rows have no padding
    decode += ["-fps_mode", "passthrough", "-pix_fmt", "yuv420p"]
    decode += ["-c:v", "rawvideo", "-f", "matroska", "-"]
    pipeline = "gst-launch-1.0 -m fdsrc ! matroskademux ! derain post-messages=true ! fakesink"
    with subprocess.Popen(decode, stdout=subprocess.PIPE) as decoder:
        messages = subprocess.check_output(pipeline.split(), stdin=decoder.stdout, text=True)
    return [float(level) for level in re.findall(r"rain-level=\(double\)([^,]+)", messages)]


@pytest.mark.slow
@pytest.mark.skipif(not CHECK.exists(), reason="../shared/data/check is not here")
def test_rain_level_tells_dry_clips_from_rainy_ones():
    dry, rainy = (
        {clip.name: max(rain_levels(clip)) for clip in sorted((CHECK / weather).iterdir())}
        for weather in ("dry", "rain")
    )
    print(dry, rainy)
    assert max(dry.values()) < min(rainy.values())


def test_a_1080p_stream_needs_under_100_mb(build, tmp_path):
    raw = tmp_path / "rain.yuv"
    options = ["-vf", "scale=1920:1080", "-frames:v", "20", "-f", "rawvideo", raw]
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", ROOT / "data/demo/rain.mp4", *options], check=True
    )
    program = build / "tests/benchmarks/time-pipeline"
    pipeline = (
        f"filesrc location={raw.name} blocksize={1920 * 1080 * 3 // 2}"
        " ! rawvideoparse width=1920 height=1080 ! derain ! fakesink name=sink"
    )
    figures = json.loads(subprocess.check_output([program, *pipeline.split()], cwd=tmp_path))
    assert len(figures["arrivals"]) == 20
    assert figures["peak_bytes"] < 100e6
