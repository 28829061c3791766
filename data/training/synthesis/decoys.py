"""Things that outshine the frames around them, as rain does, and that must stay."""

import math

import cv2
import numpy as np

from synthesis.chance import Chance
from synthesis.sprites import ball, bird, fly, lettering, lump, paste, shade, stroke, walker


def add_balls(chance: Chance, frames: np.ndarray) -> None:
    for _ in range(chance.pick((1, 1, 2))):
        fly(chance, frames, ball(chance), chance.heading(chance.log_uniform(3, 45)))


def add_lumps(chance: Chance, frames: np.ndarray) -> None:
    for _ in range(1 + chance.below(3)):
        fly(chance, frames, lump(chance), chance.heading(chance.log_uniform(2, 45)))


def add_walkers(chance: Chance, frames: np.ndarray) -> None:
    for _ in range(1 + chance.below(4)):
        velocity = chance.heading(chance.log_uniform(0.7, 22)) * (1, 0.4)
        fly(chance, frames, walker(chance, chance.log_uniform(10, 130)), velocity)


def add_crowd(chance: Chance, frames: np.ndarray) -> None:
    height = chance.log_uniform(14, 60)
    for _ in range(5 + chance.below(12)):
        velocity = chance.heading(height * chance.log_uniform(0.02, 0.25))
        fly(chance, frames, walker(chance, height * chance.uniform(0.8, 1.2)), velocity)


def add_birds(chance: Chance, frames: np.ndarray) -> None:
    """Hardly brighter than the ground, and never twice in one place or one shape."""
    for _ in range(1 + chance.below(3)):
        span = chance.log_uniform(30, 130)
        velocity = chance.heading(span * chance.uniform(0.15, 0.7))
        tone = min(float(frames[0].mean()) + chance.log_uniform(15, 110), 245)
        fly(chance, frames, bird(chance, span, tone), velocity)


def add_sign(chance: Chance, frames: np.ndarray) -> None:
    velocity = chance.heading(chance.log_uniform(1, 30)) * (1, 0.3)
    fly(chance, frames, lettering(chance, changing=False), velocity)


def add_row(chance: Chance, frames: np.ndarray) -> None:
    """Evenly spaced marks that pass by: fence posts, or the dashes of a lane."""
    side = frames.shape[1]
    along = chance.heading(1)
    spacing = chance.log_uniform(6, 130)
    width = min(chance.log_uniform(1.5, 11), spacing / 3)
    mark = along * spacing * chance.uniform(0.15, 0.5)
    if posts := chance.happens(0.5):
        along = np.array([1, chance.normal(0, 0.25)])
        mark = np.array([chance.normal(0, 0.05), 1]) * chance.log_uniform(10, 120)
    start, tone = chance.uniform(0, side, 2), shade(chance)
    speed = chance.log_uniform(3, 50) * chance.pick((1, -1))
    opacity = chance.uniform(0.2, 1) / 255
    for time, frame in enumerate(frames):
        mask = np.zeros(frame.shape, np.uint8)
        for distance in np.arange(-1.5 * side + speed * time % spacing, 1.5 * side, spacing):
            stroke(mask, start + along * distance, start + along * distance + mark, width)
        if posts:
            stroke(mask, start - along * side, start + along * side, width)
        frame += (tone - frame) * cv2.blur(mask, (3, 1)) * np.float32(opacity)


def add_arm(chance: Chance, frames: np.ndarray) -> None:
    """Something long that swings: a wiper, a racket or a branch."""
    side = frames.shape[1]
    pivot, length = chance.uniform(0, side, 2), chance.log_uniform(30, 400)
    width, tone = length * chance.uniform(0.04, 0.15), shade(chance)
    angle, turn = chance.uniform(0, 7), chance.uniform(-0.5, 0.5)
    blur = chance.pick((1, 3, 5))
    for frame in frames:
        mask = np.zeros(frame.shape, np.uint8)
        angle += turn
        stroke(mask, pivot, pivot + length * np.array([math.cos(angle), math.sin(angle)]), width)
        frame += (tone - frame) * cv2.blur(mask, (blur, blur)) / np.float32(255)


def add_lamp(chance: Chance, frames: np.ndarray) -> None:
    """A lamp that blinks, in a halo."""
    side = round(chance.log_uniform(14, 90))
    y, x = np.indices((side, side), np.float32) * (2 / side) - 1
    glow = np.minimum(np.exp(-7 * np.hypot(x, y)) * chance.uniform(2, 8), 1) * (np.hypot(x, y) < 1)
    centre = chance.uniform(0, frames.shape[1], 2)
    for frame in frames:
        paste(frame, 245, glow * chance.pick((0.15, 1)), centre, np.zeros(2))


DECOYS = (
    add_balls,
    add_balls,
    add_lumps,
    add_lumps,
    add_birds,
    add_walkers,
    add_crowd,
    add_sign,
    add_row,
    add_arm,
)


def add_decoys(chance: Chance, frames: np.ndarray) -> None:
    for _ in range(chance.pick((0, 0, 0, 1, 1, 2))):
        chance.pick(DECOYS)(chance, frames)
    if chance.happens(0.03):
        add_lamp(chance, frames)


def add_subjects(chance: Chance, frames: np.ndarray) -> np.ndarray:
    """What looks most like a drop and matters most: small bright people and balls. Returns the
    light that they add."""
    before = frames.copy()
    for _ in range(chance.pick((1, 3, 6))):
        if chance.happens(0.15):
            velocity = chance.heading(chance.log_uniform(4, 35)) * (1, 0.6)
            fly(chance, frames, ball(chance), velocity)
            continue
        height = chance.log_uniform(7, 22)
        speed = height * chance.uniform(0.05, 0.28) * chance.pick((1, -1))
        velocity = speed * np.array([1, chance.normal(0, 0.2)])
        fly(chance, frames, walker(chance, height, lit=True), velocity)
    return np.maximum(frames - before, 0)


def add_overlay(chance: Chance, *versions: np.ndarray) -> None:
    """The camera's own clock or ticker, which no rain falls in front of."""
    sprite, start = lettering(chance, changing=True), chance.uniform(0, versions[0].shape[1], 2)
    scroll = np.array([chance.pick((0, 0, -chance.log_uniform(1, 12))), 0])
    for time in range(len(versions[0])):
        shades, opacity = sprite(time)
        for frames in versions:
            paste(frames[time], shades, opacity, start + scroll * time, np.zeros(2))
