"""Layers of rain: how much brighter each pixel of each frame gets."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from synthesis import camera, scenes
from synthesis.chance import Chance
from synthesis.footage import CODEC_NOISE, Footage


@dataclass(frozen=True)
class Drops:
    """The drops at one distance from the camera. Sizes are in pixels."""

    length: float
    blur: float  # the deviation across a streak
    shutter: float  # the share of a frame's fall that its streak shows; above 1, streaks overlap
    slant: float  # columns for each row
    scatter: float  # of the slant, from drop to drop
    cover: float  # the share of the picture under streaks
    brightness: float


def render(chance: Chance, drops: Drops, count: int, side: int) -> np.ndarray:
    """Each drop falls on from frame to frame, so that slow ones can be matched by mistake."""
    shrink = 1 if drops.blur < 1.3 else 2 if drops.blur < 3.5 else 4
    size, length, blur = side // shrink, drops.length / shrink, drops.blur / shrink
    speed = length / drops.shutter
    # Drops wrap around a larger stage. Its odd width keeps them from retracing their paths.
    margin = int(1.6 * length) + 2
    stage = np.array([[1.37 * size + 2 * margin * abs(drops.slant)], [size + 2 * margin]])
    area = (length + 2.5 * blur) * 2.5 * blur
    number = max(round(drops.cover * stage.prod() / area), 1)
    pace = chance.uniform(0.6, 1.4, number)
    start = chance.random((2, number)) * stage
    slant = drops.slant + drops.scatter * chance.standard_normal(number)
    times = np.arange(count)[:, None]
    y = start[1] + times * speed * pace
    x = start[0] + times * speed * pace * slant + (y // stage[1]) * chance.uniform(0, size, number)
    x, y = x % stage[0] - (stage[0] - size) / 2, y % stage[1] - margin
    brightness = chance.lognormal(0, chance.uniform(0.3, 0.8), number)

    # One sample in each row of each streak, shared between the two nearest columns.
    frame, drop = np.nonzero((y < size) & (y + length * pace > 0))
    rows = np.ceil(length * pace[drop]).astype(int)
    streak = np.repeat(np.arange(len(drop)), rows)
    step = (np.arange(len(streak)) - (np.cumsum(rows) - rows)[streak]).astype(np.float32)

    def each(values: np.ndarray) -> np.ndarray:
        return values.astype(np.float32)[streak]

    along = (step + 0.5) / each(rows)
    value = each(brightness[drop]) * np.minimum(
        np.minimum(along, 1 - along) * chance.uniform(2, 12), 1
    )
    # A falling drop oscillates, which beads its streak.
    beads = each(chance.uniform(2, 25, len(drop))) * along + each(chance.uniform(0, 7, len(drop)))
    value *= 1 + chance.uniform(0, 0.5) * np.sin(beads)
    column = np.clip(each(x[frame, drop]) + step * each(slant[drop]) + 2, 0, size + 2)
    row = np.clip(each(np.floor(y[frame, drop])) + step + 1, 0, size + 1)
    left = column.astype(np.int32)
    index = ((each(frame) * (size + 2) + row).astype(np.int32) * (size + 4)) + left
    right = value * (column - left.astype(np.float32))
    sheet = np.zeros(count * (size + 2) * (size + 4), np.float32)
    np.add.at(sheet, index, value - right)
    np.add.at(sheet, index + 1, right)

    frames = sheet.reshape(count, size + 2, size + 4)[:, 1:-1, 2:-2]
    tall: np.ndarray = cv2.GaussianBlur(frames.reshape(-1, size), (0, 0), blur)
    tall *= max(2.5 * blur, 1) * max(2.5 * blur / length, 1)
    if shrink > 1:
        tall = cv2.resize(tall, (side, count * side), interpolation=cv2.INTER_LINEAR)
    if drops.blur > 0.6 and chance.happens(0.4):
        tall = np.clip(2 * tall - 0.25, 0, chance.uniform(0.8, 2))  # a lens's blur has an edge
    return tall.reshape(count, side, side) * np.float32(drops.brightness)


def weather(chance: Chance) -> list[Drops]:
    """The main layer of drops, and perhaps a farther and a nearer one."""
    main = Drops(
        length=chance.log_uniform(9, 90),
        blur=chance.log_uniform(0.4, 2.2),
        shutter=chance.uniform(0.1, 1) if chance.happens(0.65) else chance.uniform(1, 2.5),
        slant=math.tan(np.clip(chance.normal(0, chance.pick((0.03, 0.12, 0.35, 0.35))), -0.9, 0.9)),
        scatter=chance.log_uniform(0.005, 0.12),
        cover=chance.log_uniform(0.008, 0.3),
        brightness=chance.log_uniform(7, 70),
    )
    kind = chance.random()
    if kind < 0.2:  # snow, or rain through a quick shutter
        blur = chance.log_uniform(0.5, 4)
        main = replace(
            main,
            length=blur * chance.log_uniform(2, 10),
            blur=blur,
            shutter=chance.log_uniform(0.12, 1.4),
            scatter=chance.log_uniform(0.03, 0.4),
            cover=chance.log_uniform(0.008, 0.2),
            brightness=chance.log_uniform(15, 110),
        )
    elif kind < 0.28:  # a flurry, so fine and slow that it looks like a moving surface
        main = replace(
            main,
            length=chance.log_uniform(2, 8),
            blur=chance.log_uniform(0.4, 1.1),
            shutter=chance.uniform(0.5, 1),
            scatter=chance.log_uniform(0.05, 0.4),
            cover=chance.log_uniform(0.15, 1.2),
            brightness=chance.log_uniform(12, 60),
        )
    elif kind < 0.42:  # a downpour
        main = replace(
            main,
            length=chance.log_uniform(20, 220),
            cover=chance.log_uniform(0.3, 1.8),
            brightness=chance.log_uniform(8, 40),
        )
    elif kind < 0.72:  # fine and sharp, as a quick lens shows it by day
        main = replace(
            main,
            length=chance.log_uniform(18, 70),
            blur=chance.log_uniform(0.35, 0.8),
            shutter=chance.uniform(0.1, 0.6),
            slant=main.slant * chance.pick((0.1, 0.6)),
            scatter=chance.log_uniform(0.003, 0.03),
            cover=chance.log_uniform(0.04, 0.25),
            brightness=chance.log_uniform(12, 45),
        )
    elif kind < 0.82:  # lit by a lamp, or by the camera's own infrared
        main = replace(
            main,
            length=chance.log_uniform(20, 200),
            blur=chance.log_uniform(1.2, 5),
            cover=chance.log_uniform(0.01, 0.2),
            brightness=chance.log_uniform(12, 130),
        )

    def at(nearness: float, cover: float, brightness: float) -> Drops:
        return replace(
            main,
            length=min(main.length * nearness, 300),
            blur=min(max(main.blur * nearness, 0.4), 10),
            cover=min(main.cover * cover, 1),
            brightness=main.brightness * brightness,
        )

    far = at(chance.uniform(0.35, 0.7), chance.uniform(0.5, 2.5), chance.uniform(0.25, 0.7))
    near = at(chance.log_uniform(1.6, 6), chance.uniform(0.1, 0.6), chance.uniform(0.4, 1.2))
    return [main] + [drops for drops in (far, near) if chance.happens(0.55)]


def patches(chance: Chance, side: int) -> np.ndarray:
    """Gusts, cones of light, and dark things against which alone the rain shows."""
    clouds = chance.clouds(side, 2 + chance.below(5)) * chance.log_uniform(0.5, 3)
    return np.clip(chance.uniform(0, 1) + clouds, 0, 1.5)


def splashes(chance: Chance, count: int, side: int) -> np.ndarray:
    """Glints where the drops land, on wet ground and on leaves."""
    specks = camera.noise(chance, (count, side, side)).reshape(-1, side)
    specks = cv2.blur(specks, (chance.pick((1, 2, 3, 5)), chance.pick((1, 2, 2))))
    specks = np.maximum(specks / specks.std() - chance.uniform(0.6, 2.2), 0)
    return specks.reshape(count, side, side) * patches(chance, side) * chance.log_uniform(5, 25)


def falling(chance: Chance, count: int, side: int) -> np.ndarray:
    layer = np.zeros((count, side, side), np.float32)
    patchy = chance.happens(0.35)
    for drops in weather(chance):
        streaks = render(chance, drops, count, side)
        layer += streaks * patches(chance, side) if patchy else streaks
    if chance.happens(0.08):  # drips from a roof, each string in its own place
        drips = Drops(
            length=chance.log_uniform(4, 30),
            blur=chance.log_uniform(0.5, 1.5),
            shutter=chance.uniform(0.3, 1),
            slant=0,
            scatter=0,
            cover=chance.uniform(0.15, 0.6),
            brightness=chance.log_uniform(15, 70),
        )
        strings = np.clip(2 * chance.clouds(side, side // 4)[0] - 1.5, 0, 1.5)
        layer += render(chance, drips, count, side) * strings
    if count > 1 and chance.happens(0.25):
        layer += splashes(chance, count, side)
    return layer


def refilmed(chance: Chance, footage: Footage, layer: np.ndarray) -> np.ndarray:
    """The layer as it comes out of a fixed camera's compressed recording."""
    scene = scenes.crop(chance, scenes.any_picture(chance, footage)[None], layer.shape[1], 1) * 0.7
    still = scene.astype(np.float32)
    frames = camera.through_h264(chance, camera.to_bytes(still + layer))
    change = frames - np.maximum(still, frames.min(0))
    return change * (change > CODEC_NOISE)


def recorded(chance: Chance, video: np.ndarray, count: int, side: int) -> np.ndarray:
    frames = video[(chance.below(len(video)) + np.arange(count)) % len(video)]
    if min(frames.shape[1:]) < side:
        frames = np.tile(frames, (1, 2, 1))
    layer = scenes.lively_crop(chance, frames, side, chance.log_uniform(0.7, 1.6))
    return layer * np.float32(chance.log_uniform(0.6, 2.2))


def rendered(chance: Chance, picture: np.ndarray, count: int, side: int) -> np.ndarray:
    """Other parts of one picture of streaks in each frame, so that they share a slant."""
    sheet, zoom = np.tile(picture, (2, 1)), chance.log_uniform(0.6, 1.8)
    layer = np.concatenate([scenes.crop(chance, sheet[None], side, zoom) for _ in range(count)])
    return layer * np.float32(chance.log_uniform(0.15, 0.9))


def rain_layer(chance: Chance, footage: Footage, count: int, side: int) -> np.ndarray:
    kind = chance.random()
    pictures = chance.pick((footage.rendered_rain, footage.photo_rain))
    if kind < 0.15 and footage.real_rain:
        layer = recorded(chance, chance.pick(footage.real_rain), count, side)
    elif kind < 0.23 and pictures:
        layer = rendered(chance, chance.pick(pictures), count, side)
    elif kind < 0.48:
        layer = refilmed(chance, footage, falling(chance, count, side))
    else:
        layer = falling(chance, count, side)
    # An even veil cannot be told from the scene, so it is no part of what must go.
    veil = np.percentile(layer[:, ::8, ::8], chance.uniform(2, 50))
    layer = np.maximum(layer - np.float32(veil), 0)
    layer = layer[:, :, :: chance.pick((1, -1))]
    if chance.happens(0.05):  # a phone held upright stores its frames on their side
        layer = layer.transpose(0, 2, 1)[:, :, :: chance.pick((1, -1))]
    return layer


def lay_on(chance: Chance, dry: np.ndarray, layer: np.ndarray) -> np.ndarray:
    white = chance.pick((235, 235, 255))
    if chance.happens(0.4):  # a drop shows the sky, so it stands out least against bright things
        layer = layer * np.clip((white - dry) / 150, 0, 1.3)
    return np.minimum(dry + layer, np.maximum(dry, white))
