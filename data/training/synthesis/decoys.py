"""Things that outshine the frames around them, as rain does, and that must stay."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from synthesis.chance import Chance

FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_PLAIN, cv2.FONT_HERSHEY_DUPLEX)
SUBPIXEL_BITS = 4
# The shade and the opacity of a small picture, in a given frame.
Sprite = Callable[[int], tuple[np.ndarray | float, np.ndarray]]


def shade(chance: Chance) -> float:
    """Dark things matter too: the gap between two of them is bright for one frame."""
    return chance.uniform(150, 250) if chance.happens(0.7) else chance.uniform(16, 150)


def stroke(mask: np.ndarray, start: np.ndarray, end: np.ndarray, width: float) -> None:
    x0, y0, x1, y1 = (round(value * 2**SUBPIXEL_BITS) for value in (*start, *end))
    cv2.line(mask, (x0, y0), (x1, y1), (255,), max(round(width), 1), cv2.LINE_AA, SUBPIXEL_BITS)


def ball(chance: Chance) -> Sprite:
    radius = chance.log_uniform(1.8, 14)
    y, x = (np.indices((int(2 * radius) + 5,) * 2, np.float32) - radius - 2) / radius
    opacity = np.clip((1 - np.hypot(x, y)) * radius / chance.uniform(0.8, 2) + 0.5, 0, 1)
    light = chance.heading(chance.uniform(0, 0.2))
    shades = chance.uniform(160, 250) * (1 + float(light[0]) * x + float(light[1]) * y)
    return lambda _: (shades, opacity)


def lump(chance: Chance) -> Sprite:
    side = round(chance.log_uniform(12, 110))
    y, x = np.indices((side, side), np.float32) * (2 / side) - 1
    outline = 0.7 - np.hypot(x, y * chance.uniform(1, 2.5)) + 0.15 * chance.clouds(side, 5)
    texture = chance.clouds(side, 3 + chance.below(side // 3)) * chance.uniform(3, 45)
    shades, opacity = shade(chance) + texture, np.clip(outline * side / 3, 0, 1)
    if chance.happens(0.35):  # beating wings
        opacity = cv2.GaussianBlur(opacity, (0, 0), side * chance.uniform(0.02, 0.07))
        turns = [cv2.getRotationMatrix2D((side / 2,) * 2, a, 1) for a in chance.normal(0, 40, 3)]
        return lambda time: (shades, cv2.warpAffine(opacity, turns[time % 3], (side, side)))
    return lambda _: (shades, opacity)


def walker(chance: Chance, height: float, lit: bool = False) -> Sprite:
    side = int(height * 1.3) + 4
    pace, phase, swing = chance.uniform(0.2, 1.5), chance.uniform(0, 7), chance.uniform(0.1, 0.9)
    girth = height * chance.uniform(0.04, 0.1)
    head, shoulder, hip = (np.array([side / 2, 2 + height * y]) for y in (0.1, 0.25, 0.55))
    shades = np.full((side, side), shade(chance), np.float32)
    shades[int(hip[1]) :] = shade(chance)
    if lit:
        shades = np.full_like(shades, chance.uniform(110, 235))
    elif chance.happens(0.6):  # most clothes are dark
        shades = 16 + (shades - 16) * np.float32(chance.uniform(0.1, 0.5))
    shades += chance.clouds(side, 8) * chance.uniform(0, 8 if lit else 25)

    def draw(time: int) -> tuple[np.ndarray, np.ndarray]:
        mask = np.zeros((side, side), np.uint8)
        stroke(mask, head, head, height * 0.15)
        stroke(mask, shoulder, hip, 2.2 * girth)
        angle = swing * math.sin(phase + pace * time)
        for joint, length, turn in ((hip, 0.45, angle), (shoulder, 0.35, 1.6 * angle)):
            for way in (turn, -turn):
                reach = height * length * np.array([math.sin(way), math.cos(way)])
                stroke(mask, joint, joint + reach, girth)
        return shades, mask / np.float32(255)

    return draw


def lettering(chance: Chance, changing: bool) -> Sprite:
    """A number plate, a caption or a clock."""
    font, size = chance.pick(FONTS), chance.log_uniform(0.35, 1.1)
    weight, style = chance.pick((1, 1, 2)), chance.pick((cv2.LINE_AA, cv2.LINE_8))
    text = "".join(chance.pick("0123456789:/-1ILTAEHKMNWX ") for _ in range(3 + chance.below(12)))
    (width, height), _ = cv2.getTextSize(text + "000", font, size, weight)
    ink, rate = shade(chance), chance.pick((1, 1, 33, 0.3)) * changing
    paper = (255 - ink) if chance.happens(0.5) else None

    def draw(time: int) -> tuple[np.ndarray | float, np.ndarray]:
        mask = np.zeros((height + 10, width + 6), np.uint8)
        line = f"{text}{int(107 + time * rate)}"
        cv2.putText(mask, line, (3, height + 4), font, size, (255,), weight, style)
        letters = mask / np.float32(255)
        if paper is None:
            return ink, letters
        return paper + (ink - paper) * letters, np.ones_like(letters)

    return draw


def paste(
    frame: np.ndarray,
    shades: np.ndarray | float,
    opacity: np.ndarray,
    centre: np.ndarray,
    smear: np.ndarray,
) -> None:
    """Draws a sprite as it looks after moving by `smear` with the shutter open."""
    size = np.array(opacity.shape[::-1])
    low = np.maximum(np.floor(centre - (size + abs(smear)) / 2), 0).astype(int)
    high = np.minimum(np.ceil(centre + (size + abs(smear)) / 2) + 1, len(frame)).astype(int)
    if (high <= low).any():
        return
    layers = np.dstack([shades * opacity, opacity]).astype(np.float32)
    steps = min(int(np.hypot(*smear) / 1.5) + 1, 12)
    total = np.zeros((*(high - low)[::-1], 2), np.float32)
    for step in range(steps):
        x, y = centre - size / 2 - low + smear * ((step + 0.5) / steps - 0.5)
        total += cv2.warpAffine(layers, np.array([[1, 0, x], [0, 1, y]]), total.shape[1::-1])
    area = frame[low[1] : high[1], low[0] : high[0]]
    area += (total[..., 0] - area * total[..., 1]) / steps


def fly(chance: Chance, frames: np.ndarray, sprite: Sprite, velocity: np.ndarray) -> None:
    middle = chance.uniform(0, frames.shape[1], 2)
    pull = chance.heading(chance.uniform(0, 0.06) * float(np.hypot(*velocity)))
    shutter = chance.pick((0, 0.1, 0.25, 0.5))
    for index, frame in enumerate(frames):
        time = index - len(frames) / 2
        paste(frame, *sprite(index), middle + (velocity + pull * time) * time, velocity * shutter)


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


def add_ripples(chance: Chance, frames: np.ndarray) -> None:
    """Water or leaves in the wind: a pattern that drifts as it changes, to bright and to dark."""
    side = frames.shape[1]
    grain = chance.log_uniform(1.5, 6)
    knots = (int(side / grain), max(int(side / grain / chance.log_uniform(0.8, 6)), 2))
    waves = chance.standard_normal((2, *knots), np.float32)
    pace = chance.uniform(0.3, 1.6) * chance.uniform(0.5, 1.5, knots).astype(np.float32)
    area = np.clip(1 + 2 * chance.clouds(side, 3), 0, 1) * chance.log_uniform(3, 25)
    drift, sparkle = chance.heading(chance.uniform(0, 4)), chance.uniform(0, 0.4)
    for time, frame in enumerate(frames):
        heights = waves[0] * np.cos(pace * time) + waves[1] * np.sin(pace * time)
        heights = cv2.resize(heights, (side, side), interpolation=cv2.INTER_CUBIC)
        heights = np.roll(heights, (drift * time).astype(int), (0, 1))
        frame += area * heights * (1 + sparkle * np.maximum(heights, 0))


def add_sign(chance: Chance, frames: np.ndarray) -> None:
    velocity = chance.heading(chance.log_uniform(1, 30)) * (1, 0.3)
    fly(chance, frames, lettering(chance, changing=False), velocity)


def add_row(chance: Chance, frames: np.ndarray) -> None:
    """Evenly spaced marks that pass by: fence posts, or the dashes of a lane."""
    side = frames.shape[1]
    along = chance.heading(1)
    spacing, width = chance.log_uniform(14, 130), chance.log_uniform(2, 11)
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
    """What looks most like a drop and matters most: small bright people and balls. Says where."""
    before = frames.copy()
    for _ in range(chance.pick((1, 1, 2))):
        if chance.happens(0.3):
            velocity = chance.heading(chance.log_uniform(4, 35)) * (1, 0.6)
            fly(chance, frames, ball(chance), velocity)
            continue
        height = chance.log_uniform(8, 32)
        speed = height * chance.log_uniform(0.02, 0.25) * chance.pick((1, -1))
        velocity = speed * np.array([1, chance.normal(0, 0.2)])
        fly(chance, frames, walker(chance, height, lit=True), velocity)
    return frames - before > 20


def add_overlay(chance: Chance, *versions: np.ndarray) -> None:
    """The camera's own clock or ticker, which no rain falls in front of."""
    sprite, start = lettering(chance, changing=True), chance.uniform(0, versions[0].shape[1], 2)
    scroll = np.array([chance.pick((0, 0, -chance.log_uniform(1, 12))), 0])
    for time in range(len(versions[0])):
        shades, opacity = sprite(time)
        for frames in versions:
            paste(frames[time], shades, opacity, start + scroll * time, np.zeros(2))
