"""What a camera adds: noise, changes of exposure, and compression."""

import av
import cv2
import numpy as np

from synthesis.chance import Chance
from synthesis.footage import luma


def to_bytes(frames: np.ndarray) -> np.ndarray:
    return (np.clip(frames, 0, 255) + np.float32(0.5)).astype(np.uint8)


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


def compress(chance: Chance, frames: np.ndarray) -> np.ndarray:
    """Through real H.264, at a quality between a dashcam's and a surveillance stream's."""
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
