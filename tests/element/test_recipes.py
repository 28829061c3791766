"""Runs the blocks of gst-docs/recipes.md, with servers on loopback in place of the devices."""

import os
import re
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import pytest
from luma_clips import read_luma
from motion_detector import start_motion

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "gst-docs/recipes.md").read_text()
DEMO = ROOT / "data/demo/rain.mp4"
WIDTH, HEIGHT, FPS = 640, 360, 15
PATIENCE = 90


def recipe(heading, replacements):
    """The first block under that heading."""
    section = PAGE.split(f"\n## {heading}\n")[1]
    block = re.search(r"```\w+\n(.*?)```", section, re.DOTALL)[1]
    for old, new in replacements.items():
        assert old in block
        block = block.replace(old, str(new))
    # A busy test machine must not lower the quality that is checked.
    return block.replace("! derain ", "! derain overload=wait ")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def children(process):
    return set(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split())


def streaks(luma):
    """Pixels a frame that outshine the frames before and after."""
    luma = luma.astype(np.int16)
    return (luma[1:-1] - np.maximum(luma[:-2], luma[2:]) > 12).sum() / (len(luma) - 2)


def assert_derained(seen, rain):
    sent = read_luma(rain)
    assert np.corrcoef(seen.mean(axis=0).ravel(), sent.mean(axis=0).ravel())[0, 1] > 0.9
    assert streaks(seen) < streaks(sent) / 3


@pytest.fixture(scope="module")
def rain(tmp_path_factory):
    """A corner of the demo clip with little but rain moving, as a camera would encode it."""
    path = tmp_path_factory.mktemp("camera") / "rain.h264"
    options = (
        f"-vf crop={WIDTH}:{HEIGHT}:640:0,setpts=N/{FPS}/TB -r {FPS} -preset ultrafast -crf 18"
    )
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", DEMO, *options.split(), "-g", "15", path], check=True
    )
    return path


@pytest.fixture
def spawn():
    """Starts processes, each in a group of its own that ends with the test."""

    def end(process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    def start(*command, **options):
        process = subprocess.Popen(
            command, start_new_session=True, stdin=subprocess.DEVNULL, **options
        )
        stack.enter_context(process)
        stack.callback(end, process)
        return process

    with ExitStack() as stack:
        yield start


class Server:
    def __init__(self, spawn, mode, pipeline):
        program = Path(os.environ["DERAIN_BUILD_DIR"], "tests/element/rtsp-server")
        # The program may have been linked with another GStreamer's gst-rtsp-server.
        sink = subprocess.run(["gst-inspect-1.0", "--exists", "rtspclientsink"])
        if sink.returncode or not program.exists():
            pytest.skip("this GStreamer has no gst-rtsp-server")
        self.launch = lambda port: spawn(program, mode, port, pipeline, stdout=subprocess.PIPE)
        self.port = "0"
        self.start()
        self.url = f"rtsp://127.0.0.1:{self.port}/stream"

    def start(self):
        self.process = self.launch(self.port)
        self.port = str(int(self.process.stdout.readline()))


@pytest.fixture
def camera(spawn, rain, tmp_path):
    long = tmp_path / "long.mkv"
    looped = ["-r", str(FPS), "-i", "concat:" + "|".join([str(rain)] * 20)]
    subprocess.run(["ffmpeg", "-v", "error", *looped, "-c", "copy", long], check=True)
    payload = "rtph264pay name=pay0 config-interval=-1"
    return Server(spawn, "play", f"( filesrc location={long} ! matroskademux ! {payload} )")


@pytest.fixture
def relayed(spawn, camera):
    """The RTSP recipe, running between the camera and a relay, and the address to watch."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    rtp = "application/x-rtp,media=video,encoding-name=H264,clock-rate=90000"
    frames = "h264parse config-interval=-1 ! video/x-h264,stream-format=byte-stream,alignment=au"
    inlet = Server(
        spawn,
        "record",
        f"( rtph264depay name=depay0 ! {frames} ! rtph264pay"
        f" ! udpsink host=127.0.0.1 port={port} sync=false async=false )",
    )
    outlet = Server(
        spawn,
        "play",
        f"( udpsrc address=127.0.0.1 port={port} buffer-size=4000000 caps={rtp}"
        f" ! rtph264depay ! {frames} ! rtph264pay name=pay0 )",
    )
    addresses = {"rtsp://camera.local/stream": camera.url, "rtsp://localhost:8554/yard": inlet.url}
    return spawn("bash", "-c", recipe("RTSP in, RTSP out", addresses)), outlet.url


def watch(url, path, frames=15):
    command = f"ffmpeg -v fatal -y -rtsp_transport tcp -probesize 32 -i {url} -frames:v {frames}"
    wait_until(
        lambda: (
            not subprocess.run(
                [*command.split(), "-fps_mode", "passthrough", path], timeout=PATIENCE
            ).returncode
        )
    )
    return read_luma(path)


@pytest.mark.parametrize(
    ("heading", "size", "encoder"),
    [
        ("Webcam preview", (1280, 720), "jpegenc quality=95"),
        ("Webcam preview, uncompressed", (640, 480), "videoconvert"),
    ],
    ids=["mjpeg", "yuy2"],
)
def test_webcam_preview(heading, size, encoder, tmp_path):
    raw = tmp_path / "webcam.yuv"
    options = f"-vf crop={size[0]}:{size[1]} -frames:v 10 -f rawvideo".split()
    subprocess.run(["ffmpeg", "-v", "error", "-i", DEMO, *options, raw], check=True)
    webcam = (
        f"filesrc location={raw} ! rawvideoparse width={size[0]} height={size[1]} framerate=5/1"
        f" ! clocksync ! {encoder}"
    )
    window = "video/x-raw,format=I420 ! y4menc ! filesink sync=true location=window.y4m"
    script = recipe(heading, {"v4l2src": webcam, "autovideosink": window})
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, check=True, timeout=PATIENCE)

    shown = read_luma(tmp_path / "window.y4m")
    assert shown.shape == (10, size[1], size[0])
    before, after = np.split(shown[:, : size[1] // 3], 2, axis=2)
    assert streaks(after) < streaks(before) / 3


@pytest.mark.parametrize("outage", ["reboot", pytest.param("power cut", marks=pytest.mark.slow)])
def test_rtsp_in_and_out(outage, camera, relayed, rain, tmp_path):
    loop, url = relayed
    assert_derained(watch(url, tmp_path / "before.y4m"), rain)

    gone = camera.process
    if outage == "reboot":
        gone.kill()
    else:
        gone.send_signal(signal.SIGSTOP)  # its connection stays open
        first = children(loop)
        wait_until(lambda: not first & children(loop))
        gone.kill()
    gone.wait()
    time.sleep(1.5)  # the loop finds nobody at least once
    camera.start()
    assert_derained(watch(url, tmp_path / "after.y4m"), rain)


def test_in_front_of_motion(relayed, rain, tmp_path):
    _, url = relayed
    watch(url, tmp_path / "up.y4m", frames=1)
    configuration = recipe("In front of Motion", {"rtsp://localhost:8554/yard": url})
    # So that Motion saves every frame that it sees.
    with start_motion(tmp_path, configuration + "emulate_motion on\npicture_quality 95") as motion:
        try:
            wait_until(lambda: len(list(tmp_path.glob("*.jpg"))) > 45)
        finally:
            motion.kill()

    pictures = sorted(tmp_path.glob("*.jpg"))[-16:-1]
    (tmp_path / "seen.mjpeg").write_bytes(b"".join(path.read_bytes() for path in pictures))
    assert_derained(read_luma(tmp_path / "seen.mjpeg"), rain)


def test_go2rtc_exec(spawn, camera, rain, tmp_path):
    configuration = recipe("go2rtc and Frigate", {"rtsp://127.0.0.1:8554/yard ": camera.url + " "})
    command, *options = re.search(r"exec:(.*)", configuration)[1].split("#")
    stop = {key: int(value) for key, value in (option.split("=") for option in options)}

    for path in (tmp_path / "first.h264", tmp_path / "restarted.h264"):
        with path.open("wb") as output:
            process = spawn(*command.split(), stdout=output)
        wait_until(lambda path=path: path.read_bytes().count(b"\0\0\0\1\x09") > 10)
        process.send_signal(stop["killsignal"])
        assert process.wait(stop["killtimeout"]) == 0

        assert path.read_bytes().startswith(b"\0\0\0\1")
        decode = ["ffmpeg", "-v", "error", "-i", path, "-f", "null", "-"]
        assert subprocess.run(decode, capture_output=True, check=True).stderr == b""
        assert_derained(read_luma(path), rain)


def test_c_example(tmp_path):
    for name in ("examples", "data"):
        (tmp_path / name).symlink_to(ROOT / name)
    script = recipe("React to rain in C", {"cc ": "cc -Wall -Wextra -Werror "})
    output = subprocess.check_output(["bash", "-ec", script], cwd=tmp_path, text=True)
    assert re.fullmatch(r"0\.\d s: rain starts, level [01]\.\d\d\n", output)

    source = (ROOT / "examples/rain_alarm.c").read_text()
    excerpt = re.search(r"```c\n(.*?)```", PAGE, re.DOTALL)[1]
    assert " ".join(excerpt.split()) in " ".join(source.split())
