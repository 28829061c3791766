"""Draws small things that move: balls, lumps, birds, people and lettering."""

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


def bird(chance: Chance, span: float, tone: float) -> Sprite:
    side = int(span) + 8
    centre, forward = np.full(2, side / 2), chance.heading(span)
    across = forward[::-1] * (1, -1)
    pace, phase = chance.uniform(1.2, 3), chance.uniform(0, 7)
    chord, blur = forward * chance.uniform(0.08, 0.2), span * chance.uniform(0.005, 0.025)
    shades = tone + chance.clouds(side, 4 + chance.below(6)) * chance.uniform(2, 18)

    def draw(time: int) -> tuple[np.ndarray, np.ndarray]:
        mask = np.zeros((side, side), np.uint8)
        stroke(mask, centre - 0.2 * forward, centre + 0.15 * forward, 0.12 * span)
        beat = phase + pace * time
        for way in (1, -1):
            tip = way * across * (0.3 + 0.17 * math.sin(beat)) + 0.2 * forward * math.cos(beat)
            wing = np.array([chord, 0.6 * tip + chord, tip, 0.5 * tip - chord, -chord])
            cv2.fillPoly(mask, [(centre + wing).astype(np.int32)], (255,))
        return shades, cv2.GaussianBlur(mask, (0, 0), blur + 0.4) / np.float32(255)

    return draw


def walker(chance: Chance, height: float, lit: bool = False) -> Sprite:
    side = int(height * 1.3) + 4
    pace, phase, swing = chance.uniform(0.2, 1.5), chance.uniform(0, 7), chance.uniform(0.1, 0.9)
    girth = height * chance.uniform(0.04, 0.15 if lit else 0.1)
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
