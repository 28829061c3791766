"""Water and leaves in the wind: they change as much as rain does, but to bright and to dark."""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np

from synthesis.chance import Chance


def waves(chance: Chance, side: int, grain: float) -> Iterator[np.ndarray]:
    """Heights with a deviation near 1, frame after frame: a pattern that drifts as it changes."""
    stage = side * 3 // 2
    knots = (int(stage / grain), max(int(stage / grain / chance.log_uniform(0.8, 6)), 2))
    phases = chance.standard_normal((2, *knots), np.float32)
    pace = chance.log_uniform(0.25, 1.6) * chance.uniform(0.5, 1.5, knots).astype(np.float32)
    drift = chance.heading(chance.uniform(0, 4))
    angle = chance.normal(0, chance.pick((3, 25)))
    view: np.ndarray = cv2.getRotationMatrix2D((stage / 2,) * 2, angle, 1)
    view[:, 2] -= (stage - side) / 2
    for time in itertools.count():
        heights = phases[0] * np.cos(pace * time) + phases[1] * np.sin(pace * time)
        heights = cv2.resize(heights, (stage, stage), interpolation=cv2.INTER_CUBIC)
        yield cv2.warpAffine(heights, view, (side, side), borderMode=cv2.BORDER_REFLECT)
        view[:, 2] += drift


def pond(chance: Chance, side: int) -> np.ndarray:
    return np.clip(1 + 2 * chance.clouds(side, 3), 0, 1)


def add_ripples(chance: Chance, frames: np.ndarray) -> None:
    side = frames.shape[1]
    area, sparkle = pond(chance, side) * chance.log_uniform(3, 25), chance.uniform(0, 0.4)
    for frame, heights in zip(
        frames, waves(chance, side, chance.log_uniform(1.5, 6)), strict=False
    ):
        frame += area * heights * (1 + sparkle * np.maximum(heights, 0))


def add_crests(chance: Chance, frames: np.ndarray) -> None:
    """Only the steepest faces of the waves mirror the sky."""
    side = frames.shape[1]
    area, sky = pond(chance, side), chance.log_uniform(15, 90)
    level, edge = chance.uniform(0.2, 1.5), chance.log_uniform(0.7, 4)
    for frame, heights in zip(frames, waves(chance, side, chance.log_uniform(2, 9)), strict=False):
        frame += area * sky * np.clip((heights - level) * edge, 0, 1)


def add_reflection(chance: Chance, frames: np.ndarray) -> None:
    """The scene as a moving surface mirrors it: its lights break up and join again."""
    side, grain = frames.shape[1], chance.log_uniform(3, 16)
    reach, lean = pond(chance, side) * grain * chance.log_uniform(0.2, 1.5), chance.normal(0, 0.5)
    y, x = np.indices((side, side), np.float32)
    for frame, heights in zip(frames, waves(chance, side, grain), strict=False):
        shift = reach * heights
        frame[:] = cv2.remap(
            frame, x + lean * shift, y + shift, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
        )


def add_water(chance: Chance, frames: np.ndarray) -> None:
    chance.pick((add_ripples, add_crests, add_reflection))(chance, frames)
