"""What users of motion detectors and of inference elements have run into, through the element."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from luma_clips import Walker, dry_start, run_gstreamer
from motion_detector import DESPECKLED, LEAD_IN_SECONDS, detect, encode

FPS = 5  # any faster, and Motion examines only some of the frames
FRAMES = (LEAD_IN_SECONDS + 4) * FPS
COUNTED = FRAMES - LEAD_IN_SECONDS * FPS
SHAPE = (240, 320)
PEOPLE = (10, 20, 30)  # pixels tall


def yard(frames=FRAMES, seed=0):
    """A dark, grey scene with a sensor's noise, as under infrared."""
    random = np.random.default_rng(seed)
    layers = (
        np.kron(random.normal(size=np.array(SHAPE) // n), np.ones((n, n))) for n in (4, 16, 40)
    )
    return 60 + 5 * sum(layers) + random.normal(0, 0.7, (frames, *SHAPE))


def rain(frames=FRAMES, count=40, radius=2.0, length=18):
    """Streaks lit by the camera's own lamp: wide, bright and blurred."""
    random = np.random.default_rng(1)
    layer = np.zeros((frames, *SHAPE), np.float32)
    rows, columns = (np.arange(n, dtype=np.float32) for n in SHAPE)
    for frame in layer:
        for y, x, brightness in random.uniform((0, 0, 50), (*SHAPE, 110), (count, 3)):
            near = abs(rows - y) < 2 * length
            down = rows[near, None] - y
            across = columns - x - 0.15 * down
            frame[near] += brightness * np.exp(-((across / radius) ** 2) - (down / length) ** 4)
    return layer


def exposed(light):
    return np.clip(np.rint(light), 16, 235).astype(np.uint8)


def derain(luma, properties="", *prefix):
    return run_gstreamer(luma, FPS, f"derain {properties}", *prefix)


def walker(height):
    return Walker(height, left=100, right=220, top=110, fps=FPS)


def settings_for(height):
    """Despeckling would wipe out the smallest person, rain or no rain."""
    return DESPECKLED if height >= 20 else {"threshold": "15", "despeckle_filter": "l"}


@pytest.fixture(scope="module")
def motion():
    """Motion's detections by case, without and with the element. They all run at once."""
    wet = exposed(yard() + rain())
    cases = {
        "rain": (wet, DESPECKLED),
        "dry": (walker(20).walk_through(exposed(yard())), DESPECKLED),
    }
    cases |= {height: (walker(height).walk_through(wet), settings_for(height)) for height in PEOPLE}
    cases = {name: (dry_start(luma, 2 * FPS), settings) for name, (luma, settings) in cases.items()}
    with ThreadPoolExecutor(2 * len(cases)) as pool:
        runs = {
            name: [
                pool.submit(detect, encode(clip), FPS, settings) for clip in (luma, derain(luma))
            ]
            for name, (luma, settings) in cases.items()
        }
    return {name: [run.result() for run in pair] for name, pair in runs.items()}


def sightings(detections, height):
    return sum(walker(height).is_at(d.frame, d.x, d.y) for d in detections)


def test_infrared_rain_stops_tripping_motion(motion):
    without, with_derain = motion["rain"]
    assert len(without) > 0.8 * COUNTED
    assert len(with_derain) <= 0.2 * len(without)


TAKEN_FOR_RAIN = pytest.mark.xfail(reason="at 5 fps light dims so small a person in some frames")


@pytest.mark.parametrize("height", [pytest.param(10, marks=TAKEN_FOR_RAIN), 20, 30])
def test_motion_finds_a_small_person_in_rain(motion, height):
    without, with_derain = (sightings(run, height) for run in motion[height])
    assert with_derain >= max(without, 0.8 * COUNTED)


@pytest.mark.parametrize(
    ("network", "height", "fps", "share"),
    [("light", 10, 15, 0.9), ("light", 14, 5, 0.75), ("light", 10, 5, 0.6), ("full", 10, 5, 0.85)],
)
def test_smallest_people_keep_their_contrast(network, height, fps, share):
    person = Walker(height, left=100, right=220, top=110, fps=fps)
    body = np.stack([person.cover(frame, SHAPE) > 0.5 for frame in range(FRAMES)])
    filtered = derain(person.walk_through(exposed(yard() + rain())), f"network={network}")
    dry = person.walk_through(exposed(yard()))
    assert (filtered - yard())[body].mean() > share * (dry - yard())[body].mean()


def test_dry_clip_keeps_its_motion_events(motion):
    without, with_derain = (sightings(run, 20) for run in motion["dry"])
    assert without > 0.8 * COUNTED
    assert with_derain >= without - 1


def test_dry_clip_is_almost_unchanged():
    dry = walker(30).walk_through(exposed(yard(30)))
    assert np.mean(np.square(derain(dry) - dry.astype(float))) < 255**2 / 10**5.5  # 55 dB


@pytest.mark.parametrize("change", ["lights on", "lights off", "day to night", "cut"])
def test_no_trace_of_earlier_frames(change):
    after = yard(4) + 40
    before = {
        "lights on": after * 0.6,
        "lights off": after * 1.5,
        "day to night": 220 - after * 1.5,
        "cut": yard(4, seed=5) + 30,
    }[change]
    layer = rain(8)
    wet = exposed(np.concatenate([before, after]) + layer)
    # Where no rain is, the frames at the change suffer no more than at the ends of two streams.
    apart = np.concatenate([derain(wet[:4]), derain(wet[4:])])
    harm = [np.abs(out - wet.astype(int))[3:][layer[3:] < 0.5] for out in (derain(wet), apart)]
    assert harm[0].mean() < harm[1].mean() + 0.05


def share_removed(layer):
    wet = exposed(yard(len(layer)) + layer)
    return (wet - derain(wet).astype(int))[2:-1][layer[2:-1] > 10].sum() / layer[2:-1][
        layer[2:-1] > 10
    ].sum()


def test_thin_streaks_go():
    assert share_removed(rain(10, radius=1.2)) > 0.8


def test_large_blurred_drops_fade():
    assert share_removed(rain(10, count=8, radius=6, length=10)) > 0.5


def test_small_fast_bright_thing_survives():
    light = yard(12) + rain(12)
    ball = np.zeros(light.shape, bool)
    rows, columns = np.ogrid[: SHAPE[0], : SHAPE[1]]
    for frame in range(len(ball)):
        ball[frame] = np.hypot(columns - 30 - 22 * frame, rows - 100 - 3 * frame) < 4.5
    light[ball] = 210
    assert derain(exposed(light))[ball].mean() > 195


def test_any_set_of_cpus_gives_the_same_frames():
    wet = exposed(yard(6) + rain(6))
    expected = derain(wet)
    assert not np.array_equal(expected, wet)
    cpus = sorted(os.sched_getaffinity(0))
    for allowed in (cpus[:1], cpus[1:] or cpus):
        taskset = ("taskset", "-c", ",".join(map(str, allowed)))
        assert np.array_equal(derain(wet, "n-threads=64", *taskset), expected)


@pytest.mark.parametrize(
    ("name", "flag"), [("avx2", "avx2"), ("avx512", "avx512_vnni"), ("neon", "asimd")]
)
def test_each_instruction_set_gives_the_frames_of_plain_c(name, flag):
    if flag not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this CPU has no {name}")
    wet = exposed(yard(4) + rain(4))
    wet[1:3, :64] = np.random.default_rng(0).choice([0, 255], (2, 64, SHAPE[1]))  # to saturate sums
    plain, simd = (derain(wet, "", "env", f"DERAIN_CPU={cpu}") for cpu in ("c", name))
    assert np.array_equal(simd, plain)
