"""Whole examples for the two kinds of slim network: short runs of FRAMES frames each."""

import cv2
import numpy as np
from front_end import SMALLEST_CHANGE, Aligner, Sides, remembered

from synthesis import camera, decoys, rain, scenes, water
from synthesis.chance import Chance
from synthesis.footage import CODEC_NOISE, Footage

FRAMES = 8
DRY_VIDEOS = 0.14
GLITTER = 0.15  # of those: glints that should go in rain, but that are no sign of it
DRY_PHOTOS = 0.15
SIDES = (Sides.BOTH,) * 13 + (Sides.PAST,) * 6 + (Sides.SINGLE,)
SUBJECTS = 0.4
SUBJECT_CARE = 8  # times that of other fleeting things
SUBJECT_LIGHT = 20  # luma steps
LOST_SUBJECTS = 0.6  # start erased, or a network that has lost one would never take it back
FLEETING = 15  # luma steps above both neighbouring frames
Example = dict[str, np.ndarray]


def widen(mask: np.ndarray) -> np.ndarray:
    tall = mask.view(np.uint8).reshape(-1, mask.shape[2])
    return cv2.dilate(tall, np.ones((3, 3), np.uint8)).reshape(mask.shape).view(bool)


def rainy_clip(
    chance: Chance, footage: Footage, count: int, side: int, raining: bool
) -> tuple[np.ndarray, ...]:
    """What the camera gives, the same without its rain, and the light that subjects add."""
    dry = scenes.dry_clip(chance, footage, count, side)
    if chance.happens(0.02):
        cut = chance.below(count)
        dry[cut:] = scenes.dry_clip(chance, footage, count, side)[cut:]
    for _ in range(1 if raining else 2):
        decoys.add_decoys(chance, dry)
    if chance.happens(0.04 if raining else 0.45):
        water.add_water(chance, dry)
    subjects = np.zeros_like(dry)
    if chance.happens(SUBJECTS):
        subjects = decoys.add_subjects(chance, dry)
    if chance.happens(0.05):
        camera.smear(chance, dry)
    if chance.happens(0.35):
        camera.sharpen(chance, dry)
    if chance.happens(0.08):
        dry *= camera.exposures(chance, count)
    if chance.happens(0.3):
        dry += camera.noise(chance, dry.shape)
    if raining:
        wet = rain.lay_on(chance, dry, rain.rain_layer(chance, footage, count, side))
    else:
        wet = dry + (rain.splashes(chance, count, side) if chance.happens(GLITTER) else 0)
    if chance.happens(0.08):
        decoys.add_overlay(chance, dry, wet)
    dry, wet = camera.to_bytes(dry), camera.to_bytes(wet)
    if chance.happens(0.3):
        quality = 65 + chance.below(31)
        wet, dry = camera.through_jpeg(wet, quality), camera.through_jpeg(dry, quality)
    elif chance.happens(0.4):
        streaks = wet - dry > 1
        wet = camera.through_h264(chance, wet)
        # The codec's other errors are not ours to mend, but it smears a streak into the next frame.
        smeared = np.roll(streaks, 1, 0) & (wet.astype(np.int16) - dry > CODEC_NOISE)
        dry = np.where(widen(streaks) | smeared, dry, wet)
    return wet, dry, subjects


def video_example(chance: Chance, footage: Footage, aligner: Aligner, side: int) -> Example:
    """The first reference is aligned without its rain: training adds what the network left."""
    raining = not chance.happens(DRY_VIDEOS)
    wet, dry, subjects = rainy_clip(chance, footage, FRAMES + 2, side, raining)
    sides = chance.pick(SIDES)
    first = 2 if sides == Sides.PAST else 1
    far = {Sides.BOTH: 1, Sides.PAST: -2, Sides.SINGLE: -1}[sides]
    left = chance.uniform(0, 0.5)
    found, memory = [], dry[first - 1]
    for time in range(first, first + FRAMES):
        share = 1 if time == first else left
        previous = cv2.addWeighted(wet[time - 1], share, dry[time - 1], 1 - share, 0)
        other = previous if sides == Sides.SINGLE else wet[time + far]
        found.append(aligner.align(wet[time], (previous, other), (memory, other), sides))
        memory = dry[time]
        if sides != Sides.SINGLE:
            memory = remembered(memory.astype(np.int16), found[-1].aligned[0])
    around = np.maximum(np.roll(dry, 1, 0), np.roll(dry, -1, 0))
    added = wet.astype(np.int16) - dry
    fleeting = (dry.astype(np.int16) - around > FLEETING) & (added < SMALLEST_CHANGE)
    lost = subjects[first - 1] * chance.happens(LOST_SUBJECTS)
    shown = slice(first, first + FRAMES)
    return {
        "wet": wet[shown],
        "dry": dry[shown],
        "care": np.maximum(fleeting, (subjects > SUBJECT_LIGHT) * np.uint8(SUBJECT_CARE))[shown],
        "raining": np.full(FRAMES, raining),
        "aligned": np.array([each.aligned for each in found]),
        "context": np.array([each.features[-1] for each in found]),
        "flow": np.array([each.flow for each in found]),
        "rain_before": (added[first - 1] - lost).astype(np.int16),
    }


def photo_pair(chance: Chance, footage: Footage, side: int) -> tuple[np.ndarray, np.ndarray]:
    zoom = 1 if chance.happens(0.5) else chance.log_uniform(0.5, 1.3)
    dry = scenes.regrade(
        chance, scenes.crop(chance, scenes.any_picture(chance, footage)[None], side, zoom)
    )
    if chance.happens(0.1):
        decoys.add_decoys(chance, dry)
    if chance.happens(DRY_PHOTOS):
        return camera.to_bytes(dry[0]), camera.to_bytes(dry[0])
    if footage.photo_rain and chance.happens(0.6):
        zoom = 1 if chance.happens(0.7) else chance.log_uniform(0.8, 1.5)
        layer = scenes.crop(chance, chance.pick(footage.photo_rain)[None], side, zoom)
        layer = layer[:, :, :: chance.pick((1, -1))] * np.float32(chance.uniform(0.55, 1))
    elif footage.rendered_rain and chance.happens(0.3):
        layer = rain.rendered(chance, chance.pick(footage.rendered_rain), 1, side)
    else:
        layer = rain.falling(chance, 1, side)
    return camera.to_bytes(rain.lay_on(chance, dry, layer)[0]), camera.to_bytes(dry[0])


def photo_example(chance: Chance, footage: Footage, side: int) -> Example:
    wet, dry = zip(*(photo_pair(chance, footage, side) for _ in range(FRAMES)), strict=True)
    return {"wet": np.array(wet), "dry": np.array(dry)}
