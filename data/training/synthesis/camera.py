"""What a camera adds: shake, sharpening, noise, changes of exposure, and compression."""

import av
import cv2
import numpy as np

from synthesis.chance import Chance
from synthesis.footage import luma


def to_bytes(frames: np.ndarray) -> np.ndarray:
    return (np.clip(frames, 0, 255) + np.float32(0.5)).astype(np.uint8)


def smear(chance: Chance, frames: np.ndarray) -> None:
    """A jolted camera blurs some frames, so that the fine lights of a sharp one outshine them."""
    for frame in frames:
        if chance.happens(0.6):
            reach = chance.heading(chance.log_uniform(0.5, 5))
            x, y = (np.linspace(-reach, reach, 16) + 5.5).astype(int).T
            kernel = np.zeros((11, 11), np.float32)
            np.add.at(kernel, (y, x), 1 / len(x))
            frame[:] = cv2.filter2D(frame, -1, kernel)


def sharpen(chance: Chance, frames: np.ndarray) -> None:
    """It lifts just the detail that aliases, and that no motion explains."""
    amount = chance.uniform(0.4, 2)
    for frame in frames:
        frame += amount * (frame - cv2.GaussianBlur(frame, (3, 3), 0.7))


def noise(chance: Chance, shape: tuple[int, ...]) -> np.ndarray:
    """Each frame is another part of one sheet, since drawing numbers is slow."""
    count, side, _ = shape
    white = chance.standard_normal((side + 64, side + 64), np.float32)
    sheet: np.ndarray = cv2.GaussianBlur(white, (5, 5), chance.uniform(0.3, 1.1))
    sheet *= chance.log_uniform(0.4, 4) / sheet.std()
    return np.array(
        [sheet[y : y + side, x : x + side] for y, x in chance.integers(0, 64, (count, 2))]
    )


def exposures(chance: Chance, count: int) -> np.ndarray:
    """Each frame's gain: a step, a flash or a flicker."""
    times, when = np.arange(count), chance.below(count)
    step = 1 + chance.uniform(-0.3, 0.3) * (times >= when)
    flash = 1 + chance.uniform(-0.3, 0.4) * (times == when)
    flicker = 1 + chance.normal(0, chance.log_uniform(0.005, 0.05), count)
    return chance.pick((step, flash, flicker)).astype(np.float32)[:, None, None]


def through_jpeg(frames: np.ndarray, quality: int) -> np.ndarray:
    """As a webcam sends them."""
    options = (cv2.IMWRITE_JPEG_QUALITY, quality)
    files = (cv2.imencode(".jpg", frame, options)[1] for frame in frames)
    return np.array([cv2.imdecode(file, cv2.IMREAD_GRAYSCALE) for file in files])


def through_h264(chance: Chance, frames: np.ndarray) -> np.ndarray:
    """At a quality between a dashcam's and a surveillance stream's."""
    count, height, width = frames.shape
    encoder = av.CodecContext.create("libx264", "w")
    assert isinstance(encoder, av.VideoCodecContext)
    encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
    encoder.options = {
        "preset": "superfast",
        "qp": str(18 + chance.below(17)),
        "bf": chance.pick("002"),
        "threads": "1",
    }
    planes = np.concatenate([frames, np.full((count, height // 2, width), 128, np.uint8)], 1)
    packets = []
    for index, picture in enumerate(planes):
        frame = av.VideoFrame.from_ndarray(picture, format="yuv420p")
        frame.pts = index
        packets += encoder.encode(frame)
    packets += encoder.encode(None)
    decoder = av.CodecContext.create("h264", "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.thread_count = 1
    return np.array(
        [luma(frame) for packet in [*packets, None] for frame in decoder.decode(packet)]
    )
