"""Shows frames to the real Motion, one by one, and collects what it detects."""

import bisect
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np

# Two ways to find a person 20 pixels tall: by the size of a blob, or with Debian's despeckling too.
BLOBS = {"threshold": "40", "despeckle_filter": "l"}
DESPECKLED = {"threshold": "40", "despeckle_filter": "EedDl"}
PICTURE_NAME = "%s_%q_%K_%L_%i_%J"  # the time, then the centre and size of what moved
LEAD_IN_SECONDS = 3  # Motion detects nothing in its first two


@dataclass(frozen=True)
class Detection:
    frame: int
    x: int
    y: int
    width: int
    height: int


def start_motion(folder: Path, configuration: str) -> subprocess.Popen[bytes]:
    """Motion writes a picture to `folder` for each frame with motion, and opens no port."""
    (folder / "motion.conf").write_text(
        f"{configuration}\ntarget_dir {folder}\nlog_file {folder}/log\nwebcontrol_port 0\n"
        f"stream_port 0\nmovie_output off\npicture_output on\n"
        f"picture_filename {PICTURE_NAME}\n"
    )
    command = ["motion", "-n", "-c", str(folder / "motion.conf")]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


@dataclass(frozen=True)
class Film:
    pictures: list[bytes]
    width: int
    height: int


def encode(luma: np.ndarray) -> Film:
    """JPEG pictures at the best quality, with the values left in their range."""
    _, height, width = luma.shape
    command = f"ffmpeg -v error -f rawvideo -pix_fmt gray -s {width}x{height} -i - -qmin 1 -q:v 1"
    command += " -pix_fmt yuvj420p -f mjpeg -"
    done = subprocess.run(command.split(), input=luma.tobytes(), capture_output=True, check=True)
    pictures = [b"\xff\xd8" + picture for picture in done.stdout.split(b"\xff\xd8")[1:]]
    return Film(pictures, width, height)


def detect(film: Film, fps: int, settings: dict[str, str]) -> list[Detection]:
    """Plays the frames in real time. Those of the lead-in give no detections.

    Motion asks a snapshot camera for each picture in turn, so a busy machine makes it skip none.
    It examines about three a second and repeats its verdict for those between, so runs differ.
    """
    pictures = film.pictures
    served: list[float] = []

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            picture = pictures[min(len(served), len(pictures) - 1)]
            served.append(time.time())
            self.send_response(200)
            self.send_header("Content-type", "image/jpeg")
            self.send_header("Content-Length", str(len(picture)))
            self.end_headers()
            self.wfile.write(picture)

        def log_message(self, *_: object) -> None:
            pass

    with tempfile.TemporaryDirectory() as name, HTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        folder = Path(name)
        options = settings | {
            "netcam_url": f"mjpeg://127.0.0.1:{server.server_port}/",
            "width": str(film.width),
            "height": str(film.height),
            "framerate": str(fps),
            "noise_tune": "off",  # what it settles on differs from run to run
            "lightswitch_percent": "80",  # Motion may start with a blank for its background
        }
        motion = start_motion(folder, "\n".join(map(" ".join, options.items())))
        deadline = time.monotonic() + 60 + 10 * len(pictures) / fps
        while (
            len(served) <= len(pictures) and motion.poll() is None and time.monotonic() < deadline
        ):
            time.sleep(0.05)
        motion.kill()
        motion.wait()
        server.shutdown()
        if len(served) <= len(pictures):
            raise RuntimeError(f"Motion stopped early:\n{(folder / 'log').read_text()}")

        detections = {}
        for path in folder.glob("*.jpg"):
            frame = bisect.bisect(served, path.stat().st_mtime) - 1
            if LEAD_IN_SECONDS * fps <= frame < len(pictures):
                detections[path] = Detection(frame, *map(int, path.stem.split("_")[2:]))
        return sorted(detections.values(), key=lambda detection: detection.frame)
