"""Reads the data folder into memory, as limited-range luma."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

MAX_FRAMES = 150  # of one video
MAX_SIDE = 1280
MIN_FRAMES = 10
CODEC_NOISE = 3
MEDIAN_FRAMES = 9
FIXED_CAMERA_PREFIXES = ("fixed_", "snow_")


@dataclass
class Footage:
    """Videos are arrays of frame, row and column."""

    dry: list[np.ndarray]
    photos: list[np.ndarray]
    real_rain: list[np.ndarray]
    rendered_rain: list[np.ndarray]
    photo_rain: list[np.ndarray]


def luma(frame: av.VideoFrame) -> np.ndarray:
    # PyAV keeps the scaler, and a forked process would wait forever for its threads.
    plane: Any = frame.reformat(format="yuv420p", dst_color_range="MPEG", threads=1).planes[0]
    rows = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)
    return rows[: frame.height, : frame.width]


def read_video(path: Path) -> np.ndarray:
    """The first frames, without those that repeat the one before."""
    frames: list[np.ndarray] = []
    with path.open("rb") as file, av.open(file, "r") as container:
        for frame in islice(container.decode(video=0), MAX_FRAMES):
            picture = luma(frame)
            if (shrink := MAX_SIDE / max(picture.shape)) < 1:
                picture = cv2.resize(picture, None, None, shrink, shrink, cv2.INTER_AREA)
            if not frames or cv2.norm(picture, frames[-1], cv2.NORM_INF) > CODEC_NOISE:
                frames.append(picture.copy())
    return np.array(frames)


def read_grey(path: Path) -> np.ndarray:
    picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE)
    if picture is None:
        raise ValueError(f"{path} is not a picture")
    return picture


def read_photo(path: Path) -> np.ndarray:
    return cv2.convertScaleAbs(read_grey(path), alpha=219 / 255, beta=16)


def read_real_rain(path: Path) -> np.ndarray:
    """What outshines a fixed camera's background, where nothing else moves."""
    video = read_video(path)[: 8 * MEDIAN_FRAMES]
    layers = []
    for part in np.array_split(video, max(len(video) // MEDIAN_FRAMES, 1)):
        change = part.astype(np.float32) - np.sort(part, 0)[len(part) // 2]
        # Rain only brightens, while swaying leaves darken as much.
        brighter, darker = (
            cv2.blur(np.square(np.maximum(side, 0)).mean(0), (15, 15)) for side in (change, -change)
        )
        layers.append((change * ((change > CODEC_NOISE) & (brighter > 1.5 * darker))).astype("u1"))
    return np.concatenate(layers)


def load_footage(folder: Path) -> Footage:
    """Only `dry` is required."""

    def files(name: str) -> list[Path]:
        return sorted(path for path in folder.glob(f"{name}/[!.]*") if path.is_file())

    fixed = [path for path in files("rain") if path.name.startswith(FIXED_CAMERA_PREFIXES)]
    with ThreadPoolExecutor() as threads:
        parts = [
            threads.map(read_video, files("dry")),
            threads.map(read_photo, files("raintrainl/background")),
            threads.map(read_real_rain, fixed),
            threads.map(read_grey, files("streaks")),
            threads.map(read_grey, files("raintrainl/layer")),
        ]
        footage = Footage(*map(list, parts))
    footage.dry = [video for video in footage.dry if len(video) >= MIN_FRAMES]
    if not footage.dry:
        raise ValueError(
            f"{folder / 'dry'} holds no video of {MIN_FRAMES} different frames or more"
        )
    return footage
