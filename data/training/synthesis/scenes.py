"""Dry clips: squares of the footage at many sizes, speeds and exposures."""

import cv2
import numpy as np

from synthesis.camera import to_bytes
from synthesis.chance import Chance
from synthesis.footage import Footage

FRAME_STEPS = (1, 1, 1, 1, 1, 1, 2, 2, 3, 4, 5, 6)


def crop(chance: Chance, frames: np.ndarray, side: int, zoom: float) -> np.ndarray:
    """A random square, resized by `zoom` or by as much more as it takes to fill `side`."""
    height, width = frames.shape[1:]
    span = min(round(side / zoom), height, width)
    y, x = chance.below(height - span + 1), chance.below(width - span + 1)
    squares = frames[:, y : y + span, x : x + span]
    if span == side:
        return squares
    # Cheap scalers alias, and no motion explains how their fine detail changes.
    method = cv2.INTER_AREA if span > 1.5 * side and chance.happens(0.5) else cv2.INTER_CUBIC
    return np.array([cv2.resize(square, (side, side), interpolation=method) for square in squares])


def lively_crop(chance: Chance, frames: np.ndarray, side: int, zoom: float) -> np.ndarray:
    """Most of a frame is easy, so favour the part where something happens."""
    seeds = [chance.below(2**62) for _ in range(chance.pick((1, 2, 4)))]
    best = max(seeds, key=lambda seed: cv2.norm(*crop(Chance(seed), frames[4:6], side, zoom)))
    return crop(Chance(best), frames, side, zoom)


def filmed(chance: Chance, footage: Footage, count: int, side: int) -> np.ndarray:
    video = chance.pick(footage.dry)
    step = min(chance.pick(FRAME_STEPS), len(video) // count)
    frames = video[chance.below(len(video) - step * (count - 1)) :: step][:count]
    zoom = 1 if chance.happens(0.4) else chance.log_uniform(0.33, 1.3)
    return lively_crop(chance, frames, side, zoom)[:: chance.pick((1, 1, -1))]


def any_picture(chance: Chance, footage: Footage) -> np.ndarray:
    if footage.photos and chance.happens(0.6):
        return chance.pick(footage.photos)
    video = chance.pick(footage.dry)
    return video[chance.below(len(video))]


def wetted(chance: Chance, picture: np.ndarray) -> np.ndarray:
    """Wet ground under a lamp: glints that look like snow, but belong to the scene."""
    size = picture.shape[::-1]
    grain = chance.log_uniform(1, 3) * np.array([chance.log_uniform(1, 3), 1])
    specks = chance.standard_normal((size / grain).astype(int)[::-1], np.float32)
    specks = cv2.resize(specks, size, interpolation=cv2.INTER_CUBIC) - chance.uniform(0.5, 1.8)
    lit = cv2.resize(np.clip(0.5 + chance.clouds(32, 8), 0, 1), size) * chance.log_uniform(30, 150)
    return to_bytes(picture * np.float32(chance.uniform(0.3, 1)) + lit * np.maximum(specks, 0))


def panned(chance: Chance, picture: np.ndarray, count: int, side: int) -> np.ndarray:
    """A picture seen by a camera that pans, shakes, turns and zooms."""
    pan, shake = chance.heading(chance.log_uniform(0.2, 20)), chance.log_uniform(0.05, 6)
    turn, growth = chance.normal(0, 0.3), chance.normal(0, 0.01)
    zoom = chance.log_uniform(0.45, 1.4)
    centre = chance.uniform(0.35, 0.65, 2) * picture.shape[::-1]
    frames = []
    for time in np.arange(count) - count / 2:
        matrix = cv2.getRotationMatrix2D(tuple(centre), turn * time, zoom * np.exp(growth * time))
        matrix[:, 2] += side / 2 - centre + pan * time + chance.normal(0, shake, 2)
        frames.append(
            cv2.warpAffine(picture, matrix, (side, side), None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
        )
    return np.array(frames)


def regrade(chance: Chance, frames: np.ndarray) -> np.ndarray:
    """Mirrors the frames and changes their tones, as floats."""
    if chance.happens(0.5):
        frames = frames[:, :, ::-1]
    if chance.happens(0.15):
        frames = frames.transpose(0, 2, 1)
    levels = np.arange(256, dtype=np.float32)
    if chance.happens(0.5):
        tones = np.clip((levels - 16) / 219, 0, 1)
        tones = (1 - tones if chance.happens(0.15) else tones) ** chance.log_uniform(0.6, 2)
        black = chance.pick((0, 16, 16, chance.uniform(16, 70)))
        levels = np.minimum(black + tones * chance.uniform(110, 270), 255).astype(np.float32)
    flat = cv2.LUT(np.ascontiguousarray(frames).reshape(-1, frames.shape[2]), levels)
    return flat.reshape(frames.shape)


def dry_clip(chance: Chance, footage: Footage, count: int, side: int) -> np.ndarray:
    kind = chance.random()
    if kind < 0.68:
        frames = filmed(chance, footage, count, side)
    elif kind < 0.86:
        picture = any_picture(chance, footage)
        if chance.happens(0.2):
            picture = wetted(chance, picture)
        frames = panned(chance, picture, count, side)
    else:
        frames = crop(chance, any_picture(chance, footage)[None], side, 1).repeat(count, 0)
    return regrade(chance, frames)
