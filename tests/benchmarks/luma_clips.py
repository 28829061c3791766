"""Clips as arrays of luma: reading them, putting a person in them, and filtering them."""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np


def read_luma(path: Path, most_frames: int = 400) -> np.ndarray:
    """Limited-range luma, cropped to the multiple of 8 that Motion needs."""
    filters = "scale=out_range=tv,format=yuv420p,crop=trunc(iw/8)*8:trunc(ih/8)*8:0:0"
    command = ["ffmpeg", "-v", "error", "-nostdin", "-i", f"file:{path}", "-vf", filters]
    command += f"-frames:v {most_frames} -fps_mode passthrough -f yuv4mpegpipe -".split()
    header, _, body = subprocess.check_output(command).partition(b"\n")
    width, height = (int(word[1:]) for word in header.split()[1:3])
    marker = len(b"FRAME\n")
    frames = np.frombuffer(body, np.uint8).reshape(-1, marker + width * height * 3 // 2)
    return frames[:, marker : marker + width * height].reshape(-1, height, width)


def loop(luma: np.ndarray, count: int, step: int = 1) -> np.ndarray:
    """Every `step`th frame, forwards and backwards in turn, so that the picture never jumps."""
    last = len(luma) - 1
    return luma[last - abs(np.arange(count) * step % (2 * last) - last)]


def dry_start(luma: np.ndarray, count: int) -> np.ndarray:
    """The first frames become the empty scene.

    Motion takes its first picture for the background, and for ten seconds reports whatever that
    held and has since gone.
    """
    result = luma.copy()
    result[:count] = np.median(luma[:: max(1, len(luma) // 15)], axis=0)
    return result


def run_gstreamer(luma: np.ndarray, fps: int, elements: str, *prefix: str) -> np.ndarray:
    """The frames after these elements. `prefix` is a command to start gst-launch with."""
    _, height, width = luma.shape
    with tempfile.TemporaryDirectory() as folder:
        luma.tofile(Path(folder, "in"))
        pipeline = (
            f"gst-launch-1.0 -q filesrc location=in blocksize={width * height} ! rawvideoparse"
            f" format=gray8 width={width} height={height} framerate={fps}/1 colorimetry=2:0:0:0"
            f" ! {elements} ! filesink location=out"
        )
        subprocess.run([*prefix, *pipeline.split()], cwd=folder, check=True, timeout=600)
        return np.fromfile(Path(folder, "out"), np.uint8).reshape(luma.shape)


@dataclass(frozen=True)
class Walker:
    """Walks to and fro at 1.4 m/s, taken to be 1.75 m tall."""

    height: int
    left: int
    right: int
    top: int
    fps: int

    @classmethod
    def where_darkest(cls, luma: np.ndarray, height: int, fps: int) -> "Walker":
        """There a person can be brighter than the scene, as rain is: the hard case."""
        _, rows, columns = luma.shape
        left, right = columns // 4, min(columns // 4 + 6 * height, 3 * columns // 4)
        tops = range(rows // 4, 3 * rows // 4, 4)
        top = min(tops, key=lambda top: luma[0, top : top + height, left:right].mean())
        return cls(height, left, right, top, fps)

    def centre(self, frame: int) -> tuple[float, float]:
        span = self.right - self.left
        walked = frame / self.fps * 0.8 * self.height
        return self.left + span - abs(walked % (2 * span) - span), self.top + self.height / 2

    def cover(self, frame: int, shape: tuple[int, ...]) -> np.ndarray:
        """The share of each pixel that the head, the trunk and two swinging legs cover."""
        rows, columns = np.ogrid[: shape[0], : shape[1]]
        x = (columns - self.centre(frame)[0]) / self.height
        y = (rows + 0.5 - self.top) / self.height
        swing = 0.35 * np.sin(2 * np.pi * frame / self.fps) * (y - 0.55)
        head = 0.08 - np.hypot(x, y - 0.08)
        trunk = np.minimum(0.15 - abs(x), 0.22 - abs(y - 0.37))
        legs = np.minimum(0.07 - abs(abs(x) - abs(swing) - 0.04), 0.23 - abs(y - 0.77))
        inside = np.maximum(np.maximum(head, trunk), legs)
        return np.clip(inside * self.height + 0.5, 0, 1)

    def walk_through(self, luma: np.ndarray, contrast: int = 80) -> np.ndarray:
        """Behind the rain: what outshines the clip's median is laid over the person again."""
        result = luma.copy()
        band = luma[:, : self.top + self.height + 1, : self.right + self.height]
        background = np.median(band[:: max(1, len(luma) // 15)], axis=0)
        shade = np.clip(background[self.top :, self.left :].mean() + contrast, 16, 235)
        for frame, picture in enumerate(band):
            person = np.minimum(shade + np.maximum(picture - background, 0), 235)
            cover = self.cover(frame, picture.shape)
            result[frame, : band.shape[1], : band.shape[2]] = np.rint(
                picture + cover * (person - picture)
            )
        return result

    def is_at(self, frame: int, x: int, y: int) -> bool:
        centre = self.centre(frame)
        return abs(x - centre[0]) <= self.height and abs(y - centre[1]) <= self.height
